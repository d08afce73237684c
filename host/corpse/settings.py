"""Which settings each solver takes, and which values."""

from typing import Any

import numpy as np

from cellfab.host.learn.settings import Interval, Setting
from cellfab.model.base import POSITIVE, require_in

_GA, _REWIRE = ("ga",), ("rewire",)
SETTINGS = {
    "solver": Setting(("ga", "rewire")),
    "coding": Setting(("thresholds", "bits")),
    "shifts": Setting(range(9)),
    "n_cells": Setting(range(2, 2**20)),
    "layers": Setting(range(1, 1025)),
    "skip_connections": Setting((True, False)),
    "bias": Setting((True, False)),
    "similarity": Setting(("hamming", "jaccard")),
    "n_thresholds": Setting(range(1, 1025)),
    "rule": Setting(range(256), _GA),
    "fitness": Setting(("count", "margin"), _GA),
    "population": Setting(range(2, 2**20), _GA),
    "generations": Setting(POSITIVE, _GA),
    "mutation_rate": Setting(Interval(0, 1), _GA),
    "cells_per_vote": Setting(range(1, 41), _REWIRE),
    "step": Setting(Interval(0.001, 5), _REWIRE),
    "margin": Setting(Interval(0, 20), _REWIRE),
    "sweeps": Setting(POSITIVE, _REWIRE),
    "batch_size": Setting(range(1, 12_001), _REWIRE),
    "max_luts": Setting(POSITIVE, _REWIRE),
}
_FIXED_BY_REWIRE: dict[str, Any] = {"patterns": "block", "skip_connections": True, "bias": True}
_SET_BY_MAX_LUTS = "n_cells layers cells_per_vote step margin sweeps batch_size similarity"


def check_combinations(given: dict[str, Any]) -> None:
    """Refuse settings that contradict each other. `given` holds those that are not None."""
    if isinstance(patterns := given.get("patterns", "block"), str):
        require_in("patterns", patterns, ("block", "random"))
    if given["coding"] == "bits":
        _refuse_both(given, "coding", "n_thresholds")
    if "unknown" in given and given.get("similarity") == "jaccard":
        raise ValueError("similarity='jaccard' can only rank classes: unset it, or unset unknown")
    if "unknown" in given and "max_luts" in given:
        raise ValueError("max_luts cannot bound the prototypes of unknown: unset one of them")
    if given["solver"] != "rewire":
        return
    for name, value in _FIXED_BY_REWIRE.items():
        if not np.array_equal(given.get(name, value), value):
            raise ValueError(
                f"solver='rewire' needs {name}={value!r}: unset it, or use solver='ga'"
            )
    require_in("layers, with solver='rewire',", given.get("layers", 1), range(1, 5))
    _refuse_both(given, "layers", "cells_per_vote")
    for name in _SET_BY_MAX_LUTS.split():
        _refuse_both(given, "max_luts", name)


def _refuse_both(given: dict[str, Any], first: str, second: str) -> None:
    if first in given and second in given:
        raise ValueError(f"{first}={given[first]!r} decides {second} too: unset one of them")
