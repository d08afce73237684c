"""Which settings each solver takes, and which values."""

from numbers import Real
from typing import Any

import numpy as np

from cellfab.host.learn.checks import check_n_jobs
from cellfab.model.base import require_in

_COUNT = range(1, 2**31)
_ALLOWED: dict[str, range | tuple[Any, ...]] = {
    "n_cells": range(2, 2**20),
    "layers": range(1, 1025),
    "skip_connections": (True, False),
    "similarity": ("hamming", "jaccard"),
    "rule": range(256),
    "bias": (True, False),
    "n_thresholds": range(1, 1025),
    "cells_per_vote": range(1, 41),
    "sweeps": _COUNT,
    "batch_size": range(1, 12_001),
    "fitness": ("count", "margin"),
    "population": range(2, 2**20),
    "generations": _COUNT,
    "max_luts": _COUNT,
}
_INTERVALS = {"step": (0.001, 5), "margin": (0, 20), "mutation_rate": (0, 1)}
_ONLY_FOR = {
    "ga": ("rule", "fitness", "population", "generations", "mutation_rate"),
    "rewire": ("cells_per_vote", "step", "margin", "sweeps", "batch_size", "max_luts"),
}
_SIZED_BY_BUDGET = (
    "n_cells",
    "layers",
    "cells_per_vote",
    "step",
    "margin",
    "sweeps",
    "batch_size",
    "similarity",
)


def check_settings(settings: dict[str, Any]) -> None:
    """Raise a ValueError that names a setting which is out of range or would be ignored."""
    given = {name: value for name, value in settings.items() if value is not None}
    require_in("solver", settings["solver"], tuple(_ONLY_FOR))
    require_in("coding", settings["coding"], ("thresholds", "bits"))
    require_in("shifts", settings["shifts"], range(9))
    for name, value in given.items():
        if name in _ALLOWED:
            require_in(name, value, _ALLOWED[name])
        elif name in _INTERVALS:
            low, high = _INTERVALS[name]
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name} must be a number from {low} to {high}, got {value!r}")
    if isinstance(patterns := given.get("patterns", "block"), str):
        require_in("patterns", patterns, ("block", "random"))
    check_n_jobs(settings["n_jobs"])

    for solver, names in _ONLY_FOR.items():
        for name in names:
            if name in given and solver != settings["solver"]:
                raise ValueError(f"{name} is a setting of solver={solver!r}: unset it, or use that")
    if settings["solver"] == "rewire":
        _check_rewire(given)
    if settings["coding"] == "bits":
        _refuse_both(given, "coding", "n_thresholds")


def _check_rewire(given: dict[str, Any]) -> None:
    fixed: dict[str, Any] = {"patterns": "block", "skip_connections": True, "bias": True}
    for name, value in fixed.items():
        if not np.array_equal(given.get(name, value), value):
            raise ValueError(
                f"solver='rewire' needs {name}={value!r}: unset it, or use solver='ga'"
            )
    require_in("layers, with solver='rewire',", given.get("layers", 1), range(1, 5))
    _refuse_both(given, "layers", "cells_per_vote")
    for name in _SIZED_BY_BUDGET:
        _refuse_both(given, "max_luts", name)


def _refuse_both(given: dict[str, Any], first: str, second: str) -> None:
    if first in given and second in given:
        raise ValueError(f"{first}={given[first]!r} decides {second} too: unset one of them")
