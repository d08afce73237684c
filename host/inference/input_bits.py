"""From users' columns to bit-sliced input nodes."""

from typing import NamedTuple

import numpy as np

from cellfab.host.kernels.bits import transpose
from cellfab.host.kernels.lanes import BITS, LANES, WORDS, kernel, load, signs
from cellfab.model import THRESHOLD, Network, Scaling
from cellfab.model.scaling import Kind


class Inputs(NamedTuple):
    """The first three fields of a `Network`."""

    columns: np.ndarray
    thresholds: np.ndarray
    bits: np.ndarray

    @classmethod
    def of(cls, network: Network) -> "Inputs":
        return cls(network.columns, network.thresholds, network.bits)

    def take(self, indices: np.ndarray) -> "Inputs":
        return Inputs(*(field[indices] for field in self))

    def on_bits(self, words: np.ndarray) -> np.ndarray:
        """The inputs' words, given the words of columns that hold 0 or 1."""
        compares = self.bits == THRESHOLD
        at_zero = compares & (self.thresholds < 0)
        at_one = np.where(compares, self.thresholds < 1, self.bits == 0)
        nodes = words.take(self.columns, axis=0)
        nodes[at_zero], nodes[~at_one] = ~np.uint64(0), 0
        return nodes


class Encoder:
    """Turns a block of rows into a row of words for each input, padded to whole vectors."""

    def __init__(self, scaling: Scaling, inputs: Inputs) -> None:
        self._inputs = inputs
        self._used, self._position = np.unique(inputs.columns, return_inverse=True)
        kind = scaling.kind[self._used]
        self._all_bits = bool((kind == Kind.BIT).all())
        self._unscaled = bool((kind <= Kind.INTEGER).all())
        self._is_bit = scaling.is_bit
        self._fill = scaling.fill > 0.5
        if not self._all_bits:
            ranked = np.isin(np.flatnonzero(scaling.kind == Kind.RANK), self._used)
            offset, gain, fill = (
                field[self._used] for field in (scaling.offset, scaling.gain, scaling.fill)
            )
            self._scaling = Scaling(kind, offset, gain, fill, scaling.knots[ranked])
        self.block_rows = int(np.clip(2**20 // len(scaling.kind) // BITS, 1, 16)) * BITS
        """As many rows as keep a block's temporaries in the cache."""

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self._all_bits:
            words = np.empty((X.shape[1], -(-len(X) // BITS) * WORDS), np.uint64)
            bits = np.ascontiguousarray(self._bits(X)).view(np.uint8)
            _slice_bytes(bits, np.empty((8, X.shape[1]), np.uint8), words)
            return self._inputs.on_bits(words)
        if self._unscaled and np.can_cast(X.dtype, np.int16):
            samples, columns, is_bit = X, self._used, self._is_bit[self._used]
        else:
            samples, columns = self._scaling(X[:, self._used]), np.arange(len(self._used))
            is_bit = self._scaling.is_bit
        nodes = np.empty((len(self._position), -(-len(X) // BITS) * WORDS), np.uint64)
        _compare(
            np.ascontiguousarray(samples, np.int16),
            columns,
            is_bit,
            self._position,
            self._inputs.thresholds,
            self._inputs.bits,
            np.zeros((len(columns), BITS + LANES), np.int16),
            nodes.view(np.uint16),
        )
        return nodes

    def _bits(self, X: np.ndarray) -> np.ndarray:
        if X.dtype.kind in "bu":
            return X if X.itemsize == 1 else X > 0
        if X.dtype.kind == "f" and (missing := np.isnan(X)).any():
            return np.where(missing, self._fill, X > 0.5)
        return X > (0.5 if X.dtype.kind == "f" else 0)


class PackedEncoder:
    """The same for rows of bits as `np.packbits` leaves them, first column in the highest bit."""

    block_rows = 16 * BITS

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs._replace(columns=inputs.columns ^ 7)

    def __call__(self, octets: np.ndarray) -> np.ndarray:
        words = np.zeros((len(octets), -(-octets.shape[1] // 8)), np.uint64)
        words.view(np.uint8)[:, : octets.shape[1]] = octets
        return self._inputs.on_bits(transpose(words, WORDS))


@kernel
def _slice_bytes(bits: np.ndarray, octets: np.ndarray, words: np.ndarray) -> None:
    """`slice_samples` in one pass: eight rows make a row of bytes, and eight of those, words."""
    n_rows, n_columns = bits.shape
    for word in range(words.shape[1]):
        for octet in range(8):
            merged, first = octets[octet], 64 * word + 8 * octet
            for column in range(n_columns):
                merged[column] = 0
            for row in range(first, min(first + 8, n_rows)):
                source, flag = bits[row], np.uint8(1 << (row & 7))
                for column in range(n_columns):
                    merged[column] |= flag if source[column] else np.uint8(0)
        for column in range(n_columns):
            joined = np.uint64(0)
            for octet in range(8):
                joined |= np.uint64(octets[octet, column]) << np.uint64(8 * octet)
            words[column, word] = joined


@kernel
def _compare(
    samples: np.ndarray,
    columns: np.ndarray,
    is_bit: np.ndarray,
    position: np.ndarray,
    thresholds: np.ndarray,
    bits: np.ndarray,
    tile: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """Transpose 256 samples at a time into the tile, and compare sixteen to an instruction."""
    for start in range(0, len(samples), BITS):
        count = min(BITS, len(samples) - start)
        for first in range(0, count, LANES):
            for used in range(len(columns)):
                column = np.uint64(columns[used])
                for row in range(first, min(first + LANES, count)):
                    tile[used, np.uint64(row)] = samples[np.uint64(start + row), column]
        for node in range(len(position)):
            used, threshold, bit = position[node], thresholds[node], bits[node]
            for first in range(0, BITS, LANES):
                values = load(tile, used * tile.shape[1] + first)
                if is_bit[used]:
                    values = (values > 0) & 1
                flags = values > threshold if bit < 0 else values >> bit & 1 > 0
                nodes[node, np.uint64((start + first) // LANES)] = signs(flags)
