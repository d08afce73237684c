"""The record of how a model was trained. Nothing here changes an answer."""

from dataclasses import dataclass
from types import NoneType
from typing import Any

from cellfab.capacity import Capacity
from cellfab.model.base import POSITIVE, Part, require_in

ESTIMATORS = {
    "corpse-classifier": "CorpseClassifier",
    "corpse-detector": "CorpseDetector",
    "corpse-regressor": "CorpseRegressor",
    "reservoir-detector": "ReservoirDetector",
    "reservoir-regressor": "ReservoirRegressor",
    "reservoir-classifier": "ReservoirClassifier",
    "sequence-reservoir": "SequenceReservoir",
}
"""Each estimator's tag in a model file, and its name in `cellfab`."""


@dataclass(frozen=True)
class BoardSpec(Part, tag="board"):
    """A user's own board as data, since opening a model file must not import the user's code.

    `sizes` holds the fields of its `Capacity`.
    """

    name: str
    sizes: dict[str, int]
    clock_hz: int

    def __post_init__(self) -> None:
        self._require_type("name", str)
        self._keep_integers("clock_hz", POSITIVE, ())
        Capacity(**self.sizes)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, eq=False)
class Training(Part, tag="training"):
    """The estimator's tag and parameters, its training curves, and any ablation that was run."""

    estimator: str
    settings: dict[str, Any]
    history: dict[str, list[float]]
    ablation: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        require_in("estimator", self.estimator, tuple(ESTIMATORS))
        self._require_type("settings", dict)
        self._require_type("history", dict)
        self._require_type("ablation", dict, NoneType)
        if isinstance(board := self.settings.get("board"), str) and ":" in board:
            # A name of the form module:Class would be imported by the next fit.
            object.__setattr__(self, "settings", self.settings | {"board": None})

    def __str__(self) -> str:
        given = (f"{name}={value!r}" for name, value in self.settings.items() if value is not None)
        return " ".join(f"{ESTIMATORS[self.estimator]}({', '.join(given)})".split())
