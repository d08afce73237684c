"""Collects the words of a program, and an estimate of its running time."""

import numpy as np
from numpy.typing import ArrayLike

from cellfab.bitfields import Signed, countdown, join, to_words
from cellfab.capacity import LANES
from cellfab.program.words import HEAD, INSTRUCTION, LANE_GAP_CLOCKS, OFFSET, Op

INSTRUCTION_CLOCKS = 10
"""About how long an instruction takes to fetch and to finish, apart from its words."""


class Assembler:
    """A program so far. `address` is that of its next word, and `clocks` its running time."""

    def __init__(self) -> None:
        self.address = 0
        self.clocks = 0
        self._pieces: list[np.ndarray | dict[str, ArrayLike]] = []

    def words(self) -> np.ndarray:
        """Returns the program.

        Instructions are packed only now, so that a caller can first refuse a program that is too
        long for their address fields, with a better message.
        """
        return np.concatenate(
            [to_words(INSTRUCTION, **p) if isinstance(p, dict) else p for p in self._pieces]
        )

    def data(self, words: np.ndarray) -> None:
        self._pieces.append(words)
        self.address += len(words)

    def instruction(self, op: Op, **fields: ArrayLike) -> None:
        self._pieces.append({"op": op, **fields})
        self.address += 1
        self.clocks += INSTRUCTION_CLOCKS

    def end(self, **head: int) -> None:
        """Adds the END, with these fields of HEAD."""
        self.data(to_words(HEAD, op=Op.END, **head))
        self.clocks += INSTRUCTION_CLOCKS

    def run(self, op: Op, words: np.ndarray, **fields: ArrayLike) -> None:
        """Adds an instruction that takes one of `words` a clock, unless there are none."""
        if len(words):
            self.instruction(op, words=countdown(len(words)), **fields)
            self.data(words)
            self.clocks += len(words)

    def start_scores(self, offsets: np.ndarray, *, first_class: int = 0, factor: int = 0) -> None:
        """Adds a SUM that sets scores to their offsets plus the lanes times `factor`."""
        self.run(
            Op.SUM,
            to_words(OFFSET, offset=offsets),
            starts=True,
            factor=factor,
            **class_fields(first_class, len(offsets)),
        )

    def add_lanes(self, *, first_class: int, n_classes: int, factor: int) -> None:
        """Adds a SUM that adds the lanes times `factor` to the scores."""
        self.instruction(Op.SUM, factor=factor, **class_fields(first_class, n_classes))
        self.clocks += n_classes

    def weigh_lanes(self, weights: np.ndarray) -> None:
        """Adds a SUM that adds `lanes @ weights` to the scores."""
        n_classes = weights.shape[1]
        self.instruction(Op.SUM, weighs=True, last_lane=LANES - 1, **class_fields(0, n_classes))
        self.data(byte_words(weights))
        self.clocks += LANES * (n_classes + LANE_GAP_CLOCKS)


def class_fields(first_class: int, n_classes: int) -> dict[str, int]:
    return {"first_class": first_class, "classes": countdown(n_classes)}


def byte_words(values: np.ndarray) -> np.ndarray:
    """Returns the values as signed bytes, eight to a word."""
    return join(np.pad(values.ravel(), (0, -values.size % 8)).reshape(-1, 8), Signed(8))


def require_fit(what: str, needed: int, available: int, hint: str) -> None:
    """Raises a ValueError that says what overflows, by how much, and what to do about it."""
    if needed > available:
        raise ValueError(
            f"the model does not fit the board: it needs {needed:,} {what}, "
            f"{needed - available:,} more than the board's {available:,}; {hint}"
        )
