"""Bit slicing: 64 samples, or 64 cells, to a word. Bit k of word w is item `64 * w + k`."""

from typing import Any

import numpy as np
from numba import extending, njit, types

WORD_BITS = 64

intrinsic: Any = extending.intrinsic
"""Untyped, since numba's stubs count the typing context among a call's arguments."""


def pack(bits: np.ndarray, multiple: int = 1) -> np.ndarray:
    """Pack the last axis into uint64 words, padded with zeros to a `multiple` of words."""
    octets = np.packbits(bits, axis=-1, bitorder="little")
    n_words = -(-bits.shape[-1] // (WORD_BITS * multiple)) * multiple
    words = np.zeros((*bits.shape[:-1], n_words), np.uint64)
    words.view(np.uint8)[..., : octets.shape[-1]] = octets
    return words


def unpack(words: np.ndarray, count: int) -> np.ndarray:
    """The first `count` bits along the last axis, as uint8."""
    octets = np.ascontiguousarray(words).view(np.uint8)
    return np.unpackbits(octets, axis=-1, count=count, bitorder="little")


def transpose(rows: np.ndarray, multiple: int = 1) -> np.ndarray:
    """Transpose a packed bit matrix: (n, w) words give (64 * w, n / 64 up to a `multiple`)."""
    n_words = -(-len(rows) // (WORD_BITS * multiple)) * multiple
    columns = np.zeros((WORD_BITS * rows.shape[1], n_words), np.uint64)
    transpose_into(np.ascontiguousarray(rows), columns, np.empty(WORD_BITS * 16, np.uint64))
    return columns


def slice_samples(bits: np.ndarray, multiple: int = 1) -> np.ndarray:
    """From (samples, features) bits to a row of words for each feature."""
    return transpose(pack(bits), multiple)[: bits.shape[1]]


@intrinsic
def popcount(typing_context: Any, word: Any) -> Any:
    """How many bits of a word are 1, as an int64. For compiled code only."""
    return types.int64(types.uint64), lambda _, builder, __, args: builder.ctpop(args[0])


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """Position of a word's lowest 1, or 64 if it has none. For compiled code only."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.cttz(args[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


@njit(cache=True, nogil=True)
def rule_masks(rule: int) -> tuple[np.uint64, ...]:
    """A Wolfram rule's eight bits, each spread over a word. Take this out of inner loops."""
    return (
        np.uint64(-(rule & 1)),
        np.uint64(-(rule >> 1 & 1)),
        np.uint64(-(rule >> 2 & 1)),
        np.uint64(-(rule >> 3 & 1)),
        np.uint64(-(rule >> 4 & 1)),
        np.uint64(-(rule >> 5 & 1)),
        np.uint64(-(rule >> 6 & 1)),
        np.uint64(-(rule >> 7 & 1)),
    )


@njit(nogil=True)  # Not cached by itself: its index would name every caller's operand types.
def apply_rule(masks: Any, left: Any, centre: Any, right: Any) -> Any:
    """64 cells at once: bit `4 * left + 2 * centre + right` of the rule behind `rule_masks`."""
    low = masks[0] ^ (right & (masks[0] ^ masks[1]))
    low ^= centre & (low ^ masks[2] ^ (right & (masks[2] ^ masks[3])))
    high = masks[4] ^ (right & (masks[4] ^ masks[5]))
    high ^= centre & (high ^ masks[6] ^ (right & (masks[6] ^ masks[7])))
    return low ^ (left & (low ^ high))


@njit(cache=True, nogil=True)
def transpose_into(rows: np.ndarray, columns: np.ndarray, tile: np.ndarray) -> None:
    """`transpose` without allocation; `tile` is scratch space of 1,024 words.

    Sixteen 64 x 64 squares lie side by side in the tile, so that each swap is a vector operation.
    """
    n_rows, width = rows.shape
    n_words = (n_rows + 63) // 64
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


@njit(cache=True, nogil=True)
def _swap_quarters(tile: np.ndarray, size: np.int64, mask: np.uint64) -> None:
    """Exchange the off-diagonal quarters of every square of `2 * size` bits."""
    for start in range(0, 1024, 32 * size):
        upper, lower = tile[start:], tile[start + 16 * size :]
        for k in range(16 * size):
            moved = ((upper[k] >> np.uint64(size)) ^ lower[k]) & mask
            lower[k] ^= moved
            upper[k] ^= moved << np.uint64(size)
