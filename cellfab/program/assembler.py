"""Collects the words of a program, and an estimate of its running time."""

import numpy as np
from numpy.typing import ArrayLike

from cellfab.bitfields import countdown, to_words
from cellfab.capacity import LANES
from cellfab.program.words import INSTRUCTION, OFFSET, Op

_INSTRUCTION_CLOCKS = 10
LANE_GAP_CLOCKS = 3
"""A pause after each weighed lane, so that a score is written before it is read again."""


class Assembler:
    def __init__(self) -> None:
        self.address = 0
        self.clocks = 0
        self._pieces: list[np.ndarray] = []

    def words(self) -> np.ndarray:
        return np.concatenate(self._pieces)

    def data(self, words: np.ndarray) -> None:
        self._pieces.append(words)
        self.address += len(words)

    def instruction(self, op: Op, **fields: ArrayLike) -> None:
        self.data(to_words(INSTRUCTION, op=op, **fields))
        self.clocks += _INSTRUCTION_CLOCKS

    def run(self, op: Op, words: np.ndarray, **fields: ArrayLike) -> None:
        """An instruction that takes one of `words` a clock."""
        if len(words):
            self.instruction(op, words=countdown(len(words)), **fields)
            self.data(words)
            self.clocks += len(words)

    def start_scores(self, offsets: np.ndarray, *, first_class: int = 0, factor: int = 0) -> None:
        """Set scores to their offsets plus the lanes times `factor`."""
        self.run(
            Op.SUM,
            to_words(OFFSET, offset=offsets),
            starts=True,
            factor=factor,
            **class_fields(first_class, len(offsets)),
        )

    def add_lanes(self, *, first_class: int, n_classes: int, factor: int) -> None:
        self.instruction(Op.SUM, factor=factor, **class_fields(first_class, n_classes))
        self.clocks += n_classes

    def weigh_lanes(self, weights: np.ndarray) -> None:
        """Add `lanes @ weights` to the scores."""
        n_classes = weights.shape[1]
        self.instruction(Op.SUM, weighs=True, last_lane=LANES - 1, **class_fields(0, n_classes))
        self.data(byte_words(weights))
        self.clocks += LANES * (n_classes + LANE_GAP_CLOCKS)


def class_fields(first_class: int, n_classes: int) -> dict[str, int]:
    return {"first_class": first_class, "classes": countdown(n_classes)}


def byte_words(values: np.ndarray) -> np.ndarray:
    """Signed bytes, eight to a word."""
    flat = values.astype(np.int8).ravel()
    return np.pad(flat, (0, -len(flat) % 8)).view("<u8")


def require_fit(what: str, needed: int, available: int, cure: str) -> None:
    if needed > available:
        raise ValueError(
            f"the model does not fit the board: it needs {needed:,} {what}, "
            f"{needed - available:,} more than the board's {available:,}; {cure}"
        )
