"""Counts the ones in each column of a matrix of packed bits.

The 256 counts of a vector come out in *count order*: bit k of lane j is at `16 * k + j`, where its
own position is `16 * j + k`. Callers reorder only what they must, as it costs as much as counting.
"""

import numpy as np

from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.simd import LANES, VECTOR_BITS, convert, load, splat, store

MAX_ROWS = 2**15 - 1
"""The most rows that `count_rows` can add into int16 counts."""


@kernel(inner=True)
def count_position(bit: int) -> int:
    """The position of a bit in count order. This is its own inverse."""
    return (bit & ~255) | (bit & 15) << 4 | (bit >> 4 & 15)


def reordered(values: np.ndarray) -> np.ndarray:
    """A view with the last axis as (vectors, 16, 16), moved into count order or out of it."""
    return values.reshape(*values.shape[:-1], values.shape[-1] // VECTOR_BITS, 16, 16).mT


@kernel(inner=True)
def count_rows(matrix: np.ndarray, rows: np.ndarray, start: int, counts: np.ndarray) -> None:
    """For each bit of the vector at column `start`, count the given `rows` that have it set.

    Fifteen rows at a time are added in 4-bit counters, 64 of them to an instruction.
    """
    width = matrix.shape[1]
    for at in range(0, VECTOR_BITS, LANES):
        store(counts, at, 0)
    for first in range(0, len(rows), 15):
        n0 = n1 = n2 = n3 = splat(np.int16(0))
        for row in range(first, min(first + 15, len(rows))):
            bits = load(matrix, rows[np.uint64(row)] * width + start)
            n0, n1 = n0 + (bits & 0x1111), n1 + (bits >> 1 & 0x1111)
            n2, n3 = n2 + (bits >> 2 & 0x1111), n3 + (bits >> 3 & 0x1111)
        for shift in range(0, 16, 4):
            at = LANES * shift
            for nibbles in (n0, n1, n2, n3):
                store(counts, at, load(counts, at) + convert(nibbles >> shift & 15, counts.dtype))
                at += LANES
