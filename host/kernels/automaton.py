"""Elementary cellular automata. Sixteen rows advance at once, each in one bit of int16 words."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.rules import TERMS, TRUTH_TABLES, apply_rule
from cellfab.host.kernels.simd import LANES
from cellfab.model.base import require_in
from cellfab.sim.golden.automaton import checked_cells

IDENTITY = 204
"""The rule that keeps every cell as it is."""
SLICES = 16
"""Automata that share a word, one in each bit."""


def equivalent_rules(rule: int) -> tuple[int, ...]:
    """The rule, its mirror image, its complement and both together; sorted, without repeats."""
    require_in("rule", rule, range(256))
    table = TRUTH_TABLES[rule]
    mirrored = table[[0, 4, 2, 6, 1, 5, 3, 7]]
    tables = np.array([table, mirrored, 1 - table[::-1], 1 - mirrored[::-1]])
    return tuple(sorted(set((tables @ 2 ** np.arange(8)).tolist())))


RULE_CLASSES = {rules[0]: rules for rules in map(equivalent_rules, range(256))}
"""The 88 classes of equivalent rules, keyed by the lowest rule of each."""


def evolve(
    cells: ArrayLike,
    rule: int,
    steps: int,
    *,
    distance: int = 1,
    edges: Literal["ring", "zero"] = "ring",
    history: bool = False,
) -> np.ndarray:
    """Advance rows of cells (last axis) by `steps` generations, and return the last as uint8.

    Rules have Wolfram's numbering, and the neighbours of cell t are t - distance and t + distance.
    With `history`, return generations 0 to `steps` along a new axis before the last.
    """
    state = checked_cells(cells, rule, steps, distance, edges)
    rows = np.ascontiguousarray(state.reshape(-1, state.shape[-1]))
    kept = np.empty((len(rows), steps + 1 if history else 0, rows.shape[1]), np.uint8)
    advance(rows, rule, steps, kept, distance=distance, ring=edges == "ring")
    if history:
        return kept.reshape(*state.shape[:-1], *kept.shape[1:])
    return rows.reshape(state.shape)


def advance(
    rows: np.ndarray,
    rule: int,
    steps: int,
    kept: np.ndarray,
    *,
    distance: int = 1,
    ring: bool = True,
) -> None:
    """Advance uint8 rows in place, without checking them.

    The last generations are written to `kept`, of shape (rows, generations, cells).
    """
    offset = reach(int(distance), rows.shape[1], ring)
    _advance(rows, TERMS[rule], int(steps), offset, ring, kept)


def reach(distance: int, length: int, ring: bool) -> int:
    """A distance of at most the row's length that finds the same neighbours."""
    return distance % length if ring else min(distance, length)


@kernel(inner=True)
def step(
    cells: np.ndarray,
    following: np.ndarray,
    begin: int,
    end: int,
    offset: int,
    ring: bool,
    terms: np.ndarray,
) -> None:
    """Write the next generation of `cells[begin:end]` to the same words of `following`.

    Neighbours lie `offset` words away, and that many words beyond each end are overwritten.
    Bit k of `terms` is the rule of the automaton in bit k of the words.
    """
    for k in range(offset):
        before, after = np.uintp(begin - offset + k), np.uintp(end + k)
        cells[before] = cells[np.uintp(end - offset + k)] if ring else 0
        cells[after] = cells[np.uintp(begin + k)] if ring else 0
    left, right = cells[begin - offset :], cells[begin + offset :]
    apply_rule(terms, left, cells[begin:], right, following[begin:end])


@kernel(inner=True)
def _unslice(words: np.ndarray, bit: int, row: np.ndarray) -> None:
    for t in range(len(row)):
        row[t] = (words[t] >> (bit & 15)) & 1


@kernel(allocates=True)
def _advance(
    rows: np.ndarray, terms: np.ndarray, steps: int, offset: int, ring: bool, kept: np.ndarray
) -> None:
    length, first_kept = rows.shape[1], steps + 1 - kept.shape[1]
    cells = np.empty(length + 2 * offset + LANES, np.int16)
    following = np.empty(len(cells), np.int16)
    for first in range(0, len(rows), SLICES):
        n_slices = min(SLICES, len(rows) - first)
        words = cells[offset:]
        for t in range(length):
            words[t] = 0
        for bit in range(n_slices):
            row = rows[first + bit]
            for t in range(length):
                words[t] |= row[t] << (bit & 15)
        for generation in range(steps + 1):
            if generation:
                step(cells, following, offset, offset + length, offset, ring, terms)
                cells, following = following, cells
            if generation >= first_kept:
                for bit in range(n_slices):
                    _unslice(cells[offset:], bit, kept[first + bit, generation - first_kept])
        for bit in range(n_slices):
            _unslice(cells[offset:], bit, rows[first + bit])
