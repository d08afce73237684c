"""Chooses the input bits that cells may read: thresholds on columns, or the columns' own bits."""

import numpy as np

from cellfab.host.inference.input_bits import Encoder, Inputs
from cellfab.host.kernels.bits import pack
from cellfab.host.learn.thresholds import spread_thresholds
from cellfab.model import THRESHOLD, Scaling

_FIT_ROWS = 16_384
_BITS_PER_COLUMN = 8


def choose_inputs(
    X: np.ndarray,
    y: np.ndarray,
    scaling: Scaling,
    rng: np.random.Generator,
    *,
    coding: str,
    per_column: int,
    limit: int,
) -> Inputs:
    """Choose up to `limit` inputs, shuffled so that any block of them is representative."""
    rows = np.sort(rng.permutation(len(X))[:_FIT_ROWS])
    X, y = X[rows], y[rows]
    if scaling.is_bit.all():
        columns = np.arange(X.shape[1])
        inputs = Inputs(columns, np.zeros_like(columns), np.full_like(columns, THRESHOLD))
    else:
        samples = scaling(X)
        inputs = raw_bits(samples) if coding == "bits" else thresholds(samples, per_column)
    if not len(inputs.columns):
        return Inputs(np.zeros(1, int), np.zeros(1, int), np.full(1, THRESHOLD))
    if len(inputs.columns) > limit:
        relevance = _relevance(Encoder(scaling, inputs)(X), y)
        inputs = inputs.take(np.argsort(-relevance, kind="stable")[:limit])
    return inputs.take(rng.permutation(len(inputs.columns)))


def thresholds(samples: np.ndarray, per_column: int) -> Inputs:
    """Up to `per_column` thresholds for each column of int16 samples."""
    cuts = [spread_thresholds(column, per_column) for column in np.ascontiguousarray(samples.T)]
    columns = np.repeat(np.arange(len(cuts)), list(map(len, cuts)))
    return Inputs(columns, np.concatenate(cuts), np.full(len(columns), THRESHOLD))


def raw_bits(samples: np.ndarray) -> Inputs:
    """The highest eight bits of each column that vary and do not merely repeat its sign bit."""
    varies = np.bitwise_or.reduce(samples ^ samples[0]).view(np.uint16)
    apart = np.bitwise_or.reduce(samples ^ samples >> 15).view(np.uint16) | 0x8000
    useful = (varies & apart)[:, None] >> np.arange(15, -1, -1) & 1
    columns, from_top = np.nonzero(useful & (useful.cumsum(axis=1) <= _BITS_PER_COLUMN))
    return Inputs(columns, np.zeros_like(columns), 15 - from_top)


def _relevance(nodes: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The variance of each bit-sliced input that the classes explain."""
    classes = pack(np.unique(y)[:, None] == y)
    sizes = np.bitwise_count(classes).sum(axis=1)
    ones = np.column_stack([np.bitwise_count(nodes & members).sum(axis=1) for members in classes])
    return (ones**2 / sizes).sum(axis=1) - ones.sum(axis=1) ** 2 / len(y)
