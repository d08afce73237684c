"""The two bit-sliced steps that training and prediction share: running a cell, and counting."""

import numpy as np

from cellfab.host.kernels.bits import apply_rule, rule_masks
from cellfab.host.kernels.lanes import LANES, WORDS, filled, inner, load, store

MAX_ROWS = 2**15 - 1
"""The most rows that `count_rows` can add in its int16 lanes."""


@inner
def run_cell(rule: int, a: np.ndarray, b: np.ndarray, c: np.ndarray, out: np.ndarray) -> None:
    """Fill `out`, whose length is a multiple of four words, with the rule of a, b and c."""
    masks = rule_masks(rule)
    for word in range(0, len(out), WORDS):
        store(out, word, apply_rule(masks, load(a, word), load(b, word), load(c, word)))


@inner
def run_cells(sources: np.ndarray, rules: np.ndarray, nodes: np.ndarray) -> None:
    """Fill the last rows of `nodes`, one for each cell, from the rows before them."""
    first = len(nodes) - len(rules)
    for cell in range(len(rules)):
        a, b, c = sources[cell, 0], sources[cell, 1], sources[cell, 2]
        run_cell(rules[cell], nodes[a], nodes[b], nodes[c], nodes[first + cell])


@inner
def place(bit: int) -> int:
    """Where `count_rows` puts the count for a bit, and the reverse."""
    return (bit & ~255) | (bit & 15) << 4 | (bit >> 4 & 15)


@inner
def count_rows(matrix: np.ndarray, rows: np.ndarray, word: int, counts: np.ndarray) -> None:
    """For each of the 256 bits from `word` on, how many of these rows of the matrix have it set.

    Fifteen rows at a time are added in 4-bit counters, 64 of them to an instruction.
    """
    width = matrix.shape[1]
    for vector in range(16):
        store(counts, LANES * vector, filled(0))
    for start in range(0, len(rows), 15):
        first = second = third = fourth = filled(0)
        for row in range(start, min(start + 15, len(rows))):
            bits = load(matrix, rows[np.uint64(row)] * width + word)
            first += bits & 0x1111
            second += bits >> 1 & 0x1111
            third += bits >> 2 & 0x1111
            fourth += bits >> 3 & 0x1111
        for shift in range(0, 16, 4):
            at = LANES * shift
            store(counts, at, load(counts, at) + (first >> shift & 15))
            store(counts, at + 16, load(counts, at + 16) + (second >> shift & 15))
            store(counts, at + 32, load(counts, at + 32) + (third >> shift & 15))
            store(counts, at + 48, load(counts, at + 48) + (fourth >> shift & 15))
