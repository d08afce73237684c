"""Readouts, which turn a circuit's features into a score for each class."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from cellfab.model.base import Part, Tally, require_in


@dataclass(frozen=True, eq=False)
class Comparator(Part, tag="comparator"):
    """Compares the output bits with a pattern for each class, shape (classes, outputs).

    With `hits` the outputs that are 1 where the pattern is too, a tally's score is `hits` for
    Jaccard, and `2 * hits - pattern weight` for Hamming.
    """

    patterns: np.ndarray
    measure: Literal["hamming", "jaccard"]

    def __post_init__(self) -> None:
        self._keep_integers("patterns", range(2), (None, None))
        object.__setattr__(self, "patterns", self.patterns.astype(bool))
        require_in("measure", self.measure, ("hamming", "jaccard"))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.patterns.shape

    @property
    def pattern_weights(self) -> np.ndarray:
        return self.patterns.sum(axis=1)

    def similarity(self, tally: Tally) -> np.ndarray:
        """The number of agreeing bits (Hamming), or the Jaccard ratio with 0/0 taken as 0."""
        fired = tally.fired[..., None]
        if self.measure == "hamming":
            return tally.scores + self.shape[1] - fired
        return tally.scores / np.maximum(fired + self.pattern_weights - tally.scores, 1)


@dataclass(frozen=True, eq=False)
class Linear(Part, tag="linear"):
    """`score = weights @ features + bias`, with signed weights of 4 or 8 bits."""

    weights: np.ndarray
    bias: np.ndarray
    bits: int

    def __post_init__(self) -> None:
        require_in("bits", self.bits, (4, 8))
        limit = 2 ** (self.bits - 1)
        self._keep_integers("weights", range(-limit, limit), (None, None))
        object.__setattr__(self, "weights", self.weights.astype(np.int8))
        self._keep_integers("bias", range(-(2**31), 2**31), (len(self.weights),))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.weights.shape

    def similarity(self, tally: Tally) -> np.ndarray:
        return tally.scores


Readout = Comparator | Linear
