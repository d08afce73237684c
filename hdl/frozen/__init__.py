"""Frozen circuits: a model as pure logic that gives one result a clock.

`compiler` makes the netlist, which `verilog` writes as text and `component` as Amaranth. `core`
puts that behind an engine. FrozenModel loads on first use, so an export imports no Amaranth.
"""

from importlib import import_module
from typing import Any

from cellfab.hdl.frozen.compiler.circuit import Circuit

__all__ = ["Circuit", "FrozenModel"]


def __getattr__(name: str) -> Any:
    if name != "FrozenModel":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.component").FrozenModel
