"""Elementary cellular automata, bit-sliced: each bit of an int16 belongs to a row of its own."""

from typing import Literal

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from cellfab.host.kernels.simd import WIDTH, load, splat, store
from cellfab.model.base import require_in
from cellfab.sim.golden.automaton import checked_cells

IDENTITY = 204
"""The rule that keeps every cell as it is."""
SLICES = 16
"""Bits in a word of cells."""

_TABLES = (np.arange(256)[:, None] >> np.arange(8)) & 1
_SUBSETS = (np.arange(8)[:, None] & ~np.arange(8)) == 0
TERMS = _TABLES @ _SUBSETS % 2
"""Each rule as an XOR of products: term 4 * l + 2 * c + r has the neighbours whose bit is set."""


def equivalent_rules(rule: int) -> tuple[int, ...]:
    """The rule, its mirror image, its complement and both together; sorted, without repeats."""
    require_in("rule", rule, range(256))
    table = _TABLES[rule]
    mirrored = table[[0, 4, 2, 6, 1, 5, 3, 7]]
    tables = np.array([table, mirrored, 1 - table[::-1], 1 - mirrored[::-1]])
    return tuple(sorted(set((tables @ 2 ** np.arange(8)).tolist())))


RULE_CLASSES = {rules[0]: rules for rules in map(equivalent_rules, range(256))}
"""The 88 equivalence classes, each under its lowest rule."""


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
    """Step uint8 rows in place. `kept` (rows, generations, cells) gets the last generations."""
    terms = -TERMS[rule].astype(np.int16)
    _advance(rows, terms, int(steps), reach(int(distance), rows.shape[1], ring), ring, kept)


def reach(distance: int, length: int, ring: bool) -> int:
    """A distance of at most the row's length that finds the same neighbours."""
    return distance % length if ring else min(distance, length)


@njit(cache=True, nogil=True)
def step(
    cells: np.ndarray,
    following: np.ndarray,
    begin: int,
    end: int,
    offset: int,
    ring: bool,
    terms: np.ndarray,
) -> None:
    """One generation of `cells[begin:end]`, whose neighbours lie `offset` words away.

    Bit k of `terms` is the rule of slice k. The words beyond both ends are overwritten.
    """
    for k in range(offset):
        before, after = np.uintp(begin - offset + k), np.uintp(end + k)
        cells[before] = cells[np.uintp(end - offset + k)] if ring else 0
        cells[after] = cells[np.uintp(begin + k)] if ring else 0
    t0, t1, t2, t3 = splat(terms[0]), splat(terms[1]), splat(terms[2]), splat(terms[3])
    t4, t5, t6, t7 = splat(terms[4]), splat(terms[5]), splat(terms[6]), splat(terms[7])
    for at in range(begin, end, WIDTH):
        left, centre, right = load(cells, at - offset), load(cells, at), load(cells, at + offset)
        without_left = t0 ^ (t1 & right) ^ (centre & (t2 ^ (t3 & right)))
        with_left = t4 ^ (t5 & right) ^ (centre & (t6 ^ (t7 & right)))
        store(following, at, without_left ^ (left & with_left))


@njit(cache=True, nogil=True)
def _unslice(words: np.ndarray, bit: int, row: np.ndarray) -> None:
    for t in range(len(row)):
        row[t] = (words[t] >> (bit & 15)) & 1


@njit(cache=True, nogil=True)
def _advance(
    rows: np.ndarray, terms: np.ndarray, steps: int, offset: int, ring: bool, kept: np.ndarray
) -> None:
    length, first_kept = rows.shape[1], steps + 1 - kept.shape[1]
    cells = np.empty(length + 2 * offset + WIDTH, np.int16)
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
