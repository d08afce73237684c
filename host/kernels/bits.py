"""Packs bits into uint64 words, and transposes them. Bit k of word w is item `64 * w + k`.

Data is *bit-sliced* when each feature has a row of words that holds one bit of every sample, so
that a logic instruction serves many samples. Rows are padded with zeros to whole vectors.
"""

from typing import Any

import numpy as np
from numba import types

from cellfab.host.kernels import simd
from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.simd import LANES, VECTOR_BITS, VECTOR_WORDS


def words_for(n_bits: int) -> int:
    """The number of words in a packed row of so many bits, with its padding."""
    return -(-n_bits // VECTOR_BITS) * VECTOR_WORDS


def pack(bits: np.ndarray) -> np.ndarray:
    """Pack each row of a matrix into words. Any value but zero is a 1."""
    octets = np.ascontiguousarray(bits if bits.itemsize == 1 else bits != 0).view(np.uint8)
    words = np.zeros((len(bits), words_for(bits.shape[1])), np.uint64)
    _pack(octets, words.view(np.uint16))
    return words


def unpack(words: np.ndarray, count: int) -> np.ndarray:
    """The first `count` bits of each packed row, as uint8."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little")


def transpose(rows: np.ndarray) -> np.ndarray:
    """Transpose a matrix of packed bits: shape (n, w) gives (64 * w, `words_for(n)`)."""
    columns = np.zeros((64 * rows.shape[1], words_for(len(rows))), np.uint64)
    transpose_into(np.ascontiguousarray(rows), columns)
    return columns


@simd.intrinsic
def popcount(typing: Any, word: Any) -> Any:
    """The number of ones in a word, as an int64. Only kernels can call this."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@kernel(inner=True)
def copy_columns(source: np.ndarray, first: int, target: np.ndarray) -> int:
    """Copy each row's words from `first` on, as many as `target` holds, and return their number."""
    width, target_width = source.shape[1], target.shape[1]
    n_words = min(target_width, width - first)
    for row in range(len(source)):
        for word in range(0, n_words, VECTOR_WORDS):
            vector = simd.load(source, row * width + first + word)
            simd.store(target, row * target_width + word, vector)
    return n_words


@kernel
def _pack(octets: np.ndarray, flags: np.ndarray) -> None:
    width = octets.shape[1]
    n_vectors = width // LANES
    for row in range(len(octets)):
        for vector in range(n_vectors):
            flags[row, vector] = simd.to_flags(simd.load(octets, row * width + vector * LANES))
        for column in range(n_vectors * LANES, width):
            flags[row, n_vectors] |= (octets[row, column] != 0) << column % LANES


@kernel
def transpose_into(rows: np.ndarray, columns: np.ndarray) -> None:
    """Like `transpose`, but into `columns`.

    Sixteen 64 x 64 squares lie side by side in a tile, so that each swap is a vector operation.
    """
    n_rows, width = rows.shape
    n_words, tile = (n_rows + 63) // 64, simd.on_stack(1024, np.uint64)
    for word in range(0, n_words, 4):
        n_down = min(4, n_words - word)
        for first in range(0, width, 4):
            n_across = min(4, width - first)
            for row in range(64 * n_down):
                at = np.uint64(16 * (row & 63) + (row >> 6))
                source = np.uint64(64 * word + row)
                for k in range(4):
                    inside = k < n_across and 64 * word + row < n_rows
                    value = rows[source, np.uint64(first + k)] if inside else np.uint64(0)
                    tile[at + np.uint64(4 * k)] = value
            _swap_quarters(tile, np.int64(32), np.uint64(0x00000000FFFFFFFF))
            _swap_quarters(tile, np.int64(16), np.uint64(0x0000FFFF0000FFFF))
            _swap_quarters(tile, np.int64(8), np.uint64(0x00FF00FF00FF00FF))
            _swap_quarters(tile, np.int64(4), np.uint64(0x0F0F0F0F0F0F0F0F))
            _swap_quarters(tile, np.int64(2), np.uint64(0x3333333333333333))
            _swap_quarters(tile, np.int64(1), np.uint64(0x5555555555555555))
            for column in range(64 * n_across):
                at = np.uint64(16 * (column & 63) + 4 * (column >> 6))
                target = np.uint64(64 * first + column)
                for k in range(4):
                    if k < n_down:
                        columns[target, np.uint64(word + k)] = tile[at + np.uint64(k)]


@kernel(inner=True)
def _swap_quarters(tile: np.ndarray, size: np.int64, mask: np.uint64) -> None:
    """Exchange the off-diagonal quarters of every square of `2 * size` bits."""
    for start in range(0, 1024, 32 * size):
        upper, lower = tile[start:], tile[start + 16 * size :]
        for k in range(16 * size):
            moved = ((upper[k] >> np.uint64(size)) ^ lower[k]) & mask
            lower[k] ^= moved
            upper[k] ^= moved << np.uint64(size)
