"""Turns users' columns into a network's input nodes, bit-sliced."""

from typing import NamedTuple

import numpy as np

from cellfab.host.kernels.bits import pack, transpose, words_for
from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.simd import LANES, VECTOR_BITS, load, to_flags
from cellfab.model import THRESHOLD, Network, Scaling
from cellfab.model.scaling import Kind


class Inputs(NamedTuple):
    """A network's input nodes: the first three fields of a `Network`."""

    columns: np.ndarray
    thresholds: np.ndarray
    bits: np.ndarray

    @classmethod
    def of(cls, network: Network) -> "Inputs":
        return cls(network.columns, network.thresholds, network.bits)

    def take(self, indices: np.ndarray) -> "Inputs":
        return Inputs(*(field[indices] for field in self))

    def on_bits(self, words: np.ndarray) -> np.ndarray:
        """Compute the bit-sliced inputs from bit-sliced columns that hold only 0 or 1."""
        compares = self.bits == THRESHOLD
        at_zero = compares & (self.thresholds < 0)
        at_one = np.where(compares, self.thresholds < 1, self.bits == 0)
        nodes = words.take(self.columns, axis=0)
        nodes[at_zero], nodes[~at_one] = ~np.uint64(0), 0
        return nodes


class Encoder:
    """Scales a block of users' rows, and returns a row of packed bits for each input node."""

    def __init__(self, scaling: Scaling, inputs: Inputs) -> None:
        self._inputs, self._fill = inputs, scaling.fill > 0.5
        self._used, positions = np.unique(inputs.columns, return_inverse=True)
        self._of_used = inputs._replace(columns=positions)
        kind = scaling.kind[self._used]
        self._is_bit, self._unscaled = kind == Kind.BIT, (kind <= Kind.INTEGER).all()
        self._all_bits = self._is_bit.all()
        if not self._all_bits:
            ranked = np.isin(np.flatnonzero(scaling.kind == Kind.RANK), self._used)
            maps = {name: getattr(scaling, name)[self._used] for name in ("offset", "gain", "fill")}
            self._scaling = Scaling(kind, knots=scaling.knots[ranked], **maps)
        self.block_rows = min(max(2**20 // len(scaling.kind) // VECTOR_BITS, 1), 16) * VECTOR_BITS
        """The most rows for which a block's temporary arrays stay in the cache."""

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if self._all_bits:
            return self._inputs.on_bits(transpose(pack(self._bits(X))))
        columns = self._used
        if not (self._unscaled and np.can_cast(X.dtype, np.int16)):
            X, columns = self._scaling(X[:, columns]), np.arange(len(columns))
        samples = np.ascontiguousarray(X, np.int16)
        tile = np.zeros((len(columns), VECTOR_BITS + LANES), np.int16)
        nodes = np.empty((len(self._inputs.columns), words_for(len(X))), np.uint64)
        _compare(samples, columns, self._is_bit, self._of_used, tile, nodes.view(np.uint16))
        return nodes

    def _bits(self, X: np.ndarray) -> np.ndarray:
        if X.dtype.kind in "bu":
            return X if X.itemsize == 1 else X > 0
        if X.dtype.kind == "f" and (missing := np.isnan(X)).any():
            return np.where(missing, self._fill, X > 0.5)
        return X > (0.5 if X.dtype.kind == "f" else 0)


class PackedEncoder:
    """An `Encoder` for rows from `np.packbits`, which puts the first column in the highest bit."""

    block_rows = 16 * VECTOR_BITS

    def __init__(self, inputs: Inputs) -> None:
        self._inputs = inputs._replace(columns=inputs.columns ^ 7)

    def __call__(self, octets: np.ndarray) -> np.ndarray:
        words = np.zeros((len(octets), -(-octets.shape[1] // 8)), np.uint64)
        words.view(np.uint8)[:, : octets.shape[1]] = octets
        return self._inputs.on_bits(transpose(words))


@kernel
def _compare(
    samples: np.ndarray,
    columns: np.ndarray,
    is_bit: np.ndarray,
    inputs: Inputs,
    tile: np.ndarray,
    nodes: np.ndarray,
) -> None:
    """Fill `nodes` for inputs whose columns are indices into `columns`.

    Samples are transposed into `tile`, 256 at a time, and compared 16 to an instruction.
    """
    for start in range(0, len(samples), VECTOR_BITS):
        count = min(VECTOR_BITS, len(samples) - start)
        for first in range(0, count, LANES):
            for used in range(len(columns)):
                column = np.uint64(columns[used])
                for row in range(first, min(first + LANES, count)):
                    tile[used, np.uint64(row)] = samples[np.uint64(start + row), column]
        for node in range(len(nodes)):
            used, threshold, bit = inputs.columns[node], inputs.thresholds[node], inputs.bits[node]
            for first in range(0, VECTOR_BITS, LANES):
                values = load(tile, used * tile.shape[1] + first)
                if is_bit[used]:
                    values = (values > 0) & 1
                flags = values > threshold if bit < 0 else values >> bit & 1 > 0
                nodes[node, np.uint64((start + first) // LANES)] = to_flags(flags)
