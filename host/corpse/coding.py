"""The input bits that a solver may choose from: thresholds on columns, or the columns' own bits."""

from typing import Any

import numpy as np

from cellfab.capacity import Capacity
from cellfab.host.corpse.encoder import Inputs
from cellfab.model import THRESHOLD, Scaling

FIT_ROWS = 20_000
"""Enough rows to place thresholds by."""


def choose_inputs(
    X: np.ndarray,
    y: np.ndarray,
    scaling: Scaling,
    given: dict[str, Any],
    capacity: Capacity | None,
    rng: np.random.Generator,
) -> Inputs:
    """Candidate inputs in random order, so that any stretch of them is a fair sample."""
    rows = rng.permutation(len(X))[:FIT_ROWS]
    samples = scaling(X[rows])
    per_column = given.get("n_thresholds", max(1, min(64, 1024 // X.shape[1])))
    if given["coding"] == "bits":
        inputs = raw_bits(samples, 8)
    else:
        inputs = thresholds(samples, y[rows], per_column)
    if not len(inputs.columns):
        return Inputs(*np.array([[0], [0], [THRESHOLD]]))
    return inputs.take(rng.permutation(len(inputs.columns)))


def thresholds(samples: np.ndarray, y: np.ndarray, per_column: int) -> Inputs:
    """Up to `per_column` thresholds for each column of int16 samples."""
    cuts = []
    for column in np.sort(np.ascontiguousarray(samples.T), axis=1).astype(np.int32):
        low = column[((np.arange(per_column) + 0.5) / per_column * len(column)).astype(int)]
        low = np.unique(np.minimum(low, column[-1] - 1))
        low = low[low >= column[0]]
        above = np.searchsorted(column, low, "right")
        cuts.append(np.unique((column[above - 1] + column[above]) // 2))
    columns = np.repeat(np.arange(len(cuts)), list(map(len, cuts)))
    return Inputs(columns, np.concatenate(cuts).astype(np.int64), np.full(len(columns), THRESHOLD))


def raw_bits(samples: np.ndarray, per_column: int) -> Inputs:
    """The highest `per_column` bits of each column that vary and are no copy of its sign."""
    varies = np.bitwise_or.reduce(samples ^ samples[0]).view(np.uint16)
    apart = np.bitwise_or.reduce(samples ^ samples >> 15).view(np.uint16) | 0x8000
    useful = (varies & apart)[:, None] >> np.arange(15, -1, -1) & 1
    columns, from_top = np.nonzero(useful & (useful.cumsum(axis=1) <= per_column))
    return Inputs(columns, np.zeros_like(columns), 15 - from_top)
