"""A ring's features and scores, for bits of shape (sequences, time, inputs) or (n, inputs)."""

import numpy as np

from cellfab.host.kernels import sparse
from cellfab.host.kernels.automaton import advance
from cellfab.host.kernels.threads import blocks
from cellfab.model import Linear, Ring

_BLOCK_FEATURES = 2**24


def ring_features(ring: Ring, bits: np.ndarray) -> np.ndarray:
    """The golden model's features, in the layout of `bits` with features in place of inputs."""
    inputs = bits.astype(np.uint8).reshape(len(bits), -1, bits.shape[-1])
    first, last = ring.span.tolist()
    cells = np.zeros((len(inputs), ring.size), np.uint8)
    features = np.empty((*inputs.shape[:2], ring.n_features), np.uint8)
    kept = np.empty((len(inputs), last + 1 - first, ring.size), np.uint8)
    for time in range(inputs.shape[1]):
        before = cells[:, ring.cell_map] if ring.injection == "xor" else 0
        cells[:, ring.cell_map] = before ^ inputs[:, time, :, None]
        advance(cells, ring.rule, last, kept)
        features[:, time] = kept.reshape(len(inputs), -1)
        if last < ring.steps:
            advance(cells, ring.rule, ring.steps - last, kept[:, :0].copy())
    return features.reshape(*bits.shape[:-1], -1)


def ring_scores(ring: Ring, readout: Linear, bits: np.ndarray) -> np.ndarray:
    """The golden model's scores, in the layout of `bits` with outputs in place of inputs."""
    n_outputs, n_steps = len(readout.bias), bits[0].size // bits.shape[-1]
    weights = np.zeros((ring.n_features + 7, sparse.whole_vectors(n_outputs)), np.int8)
    weights[: ring.n_features, :n_outputs] = readout.weights.T
    sums = np.zeros((*bits.shape[:-1], weights.shape[1]), np.int32)
    for rows in blocks(len(bits), max(1, _BLOCK_FEATURES // (n_steps * ring.n_features))):
        features = ring_features(ring, bits[rows]).reshape(-1, ring.n_features)
        packed = np.packbits(features, axis=1, bitorder="little")
        sparse.add_scores(packed, weights, sums[rows].reshape(len(packed), -1))
    return sums[..., :n_outputs] + readout.bias
