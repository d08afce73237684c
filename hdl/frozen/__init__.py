"""Frozen circuits: a model as pure logic that gives one result a clock."""

from cellfab.hdl.frozen.circuit import Circuit
from cellfab.hdl.frozen.component import FrozenModel

__all__ = ["Circuit", "FrozenModel"]
