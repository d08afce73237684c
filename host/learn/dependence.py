"""Finds samples that are not independent of each other: copies, and neighbours in a recording."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from cellfab.host.kernels.bits import pack
from cellfab.host.learn.training_data import row_hashes
from cellfab.model.arrays import Batch

_PROBED_ROWS, _PROBED_COLUMNS = 4000, 256
_USUAL_FACTOR, _USUAL_SHARE = 10, 0.05
"""A usual sample has so many times its class's mean copies, and is such a share of the class."""
_FAR_LAG = 8
"""In a sorted table, rows this far apart are still about as alike as neighbours."""


def copy_ids(X: Batch, y: np.ndarray, *, bits: bool = False) -> np.ndarray:
    """A code for each sample that its copies share. `bits` says that X is a table of 0s and 1s.

    Equal samples do not count as copies where new data would repeat them too: if the columns have
    so few values that rows meet by chance, or if one sample is usual in its class, as at rest.
    """
    hashes = row_hashes(pack(np.asarray(X)).view(np.uint16) if bits else X)
    _, firsts, codes, counts = np.unique(hashes, True, True, True)
    if len(counts) == len(codes):
        return codes
    distinct = _values(X, _spread(firsts, _PROBED_ROWS), n_columns=None)
    chances = [np.square(np.unique(c, return_counts=True)[1] / len(c)).sum() for c in distinct.T]
    if len(counts) * np.prod(chances) >= 0.5:
        return np.arange(len(codes))
    sizes = np.bincount(y)[y]
    # Oversampling repeats all of a class's samples about as often, and rest repeats only one.
    typical = pd.Series(counts[codes]).groupby(y).transform(lambda c: len(c) / (1 / c).sum())
    stands_out = counts[codes] > np.maximum(_USUAL_FACTOR * typical, _USUAL_SHARE * sizes)
    is_usual = stands_out | (2 * counts[codes] > sizes)
    return np.where(is_usual, len(counts) + np.arange(len(codes)), codes)


def copies_of(X: Batch, y: np.ndarray) -> np.ndarray | None:
    """The `copy_ids`, or None if no sample is a copy."""
    ids = copy_ids(X, y)
    return ids if len(np.unique(ids)) < len(ids) else None


def neighbours_are_alike(X: Batch, y: np.ndarray, targets: np.ndarray | None = None) -> bool:
    """Whether, in some column, consecutive samples of a class are closer than others of it.

    A table that is sorted by its label, a column or a regressor's `targets` does not count.
    """
    firsts = _spread(np.flatnonzero(y[1:] == y[:-1]), _PROBED_ROWS)
    if len(firsts) < 20:
        return False
    steps = _values(X, firsts + 1) - _values(X, firsts)
    n_columns = steps.shape[1]
    if targets is not None:
        steps = np.column_stack([steps, targets[firsts + 1] - targets[firsts]])
    is_sorted = (steps > 0).any(axis=0) != (steps < 0).any(axis=0)
    # A few steps one way are also what a rare or a categorical column shows.
    if (is_sorted & (np.count_nonzero(steps, axis=0) >= 10)).any():
        others = np.minimum(firsts + _FAR_LAG, len(y) - 1)
        others = np.where(y[others] == y[firsts], others, firsts + 1)
    else:
        others = np.empty_like(firsts)
        shuffled = np.random.default_rng(0).permutation(firsts)
        others[np.argsort(y[firsts], kind="stable")] = shuffled[
            np.argsort(y[shuffled], kind="stable")
        ]
    values = _values(X, np.concatenate([firsts, firsts + 1, others]))[:, ~is_sorted[:n_columns]]
    own, near, far = np.split(rankdata(values, axis=0), 3)
    near_gap, far_gap = (np.square(own - each).mean(axis=0) for each in (near, far))
    # One minus this ratio estimates the autocorrelation, whose noise is 1 / sqrt(pairs).
    return bool((near_gap < (1 - np.clip(4 / len(firsts) ** 0.5, 0.3, 0.75)) * far_gap).any())


def _spread(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[:: max(1, -(-len(rows) // most))]


def _values(X: Batch, rows: np.ndarray, n_columns: int | None = _PROBED_COLUMNS) -> np.ndarray:
    """Some of the values of some samples, as floats. Of listed series, the steps that all have."""
    if isinstance(X, np.ndarray):
        values = X[rows].reshape(len(rows), -1)
    else:
        shortest = min(series.shape[1] for series in X)
        values = np.array([X[row][:, :shortest].ravel() for row in rows.tolist()])
    columns = _spread(np.arange(values.shape[1]), n_columns or values.shape[1])
    return np.nan_to_num(values[:, columns].astype(float))
