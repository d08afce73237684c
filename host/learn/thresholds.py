"""Places thresholds in the gaps between a column's distinct values."""

import numpy as np


def quantile_thresholds(column: np.ndarray, count: int) -> np.ndarray:
    """Up to `count` float thresholds that cut a column into equally full bins. NaN is left out."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if np.isin(values, (0, 1)).all():
        return np.array([0.5])
    if len(values) == 1:
        return values
    ranks = np.arange(1, count + 1) * counts.sum() / (count + 1)
    return _choose(values[:-1] / 2 + values[1:] / 2, counts[:-1], ranks)


def spread_thresholds(column: np.ndarray, count: int, even: float = 0.25) -> np.ndarray:
    """Up to `count` thresholds for a column of integers.

    They follow the quantiles, except that the share `even` is spaced evenly to reach the tails.
    """
    values, counts = np.unique(column, return_counts=True)
    values = values.astype(np.int64)
    # A value that most samples share, such as a blank pixel, takes no more than its share.
    counts = np.minimum(counts, (len(column) - counts.max()) / count + 1)
    mass, width = counts[:-1] + counts[1:], np.diff(values)
    weights = (1 - even) * mass / mass.sum() + even * width / width.sum()
    return _choose((values[:-1] + values[1:] - 1) // 2, weights, (np.arange(count) + 0.5) / count)


def _choose(gaps: np.ndarray, weights: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The gaps at which the running sum of their weights reaches each target; all, if few."""
    if len(gaps) <= len(targets):
        return gaps
    return np.unique(gaps.take(np.searchsorted(weights.cumsum(), targets), mode="clip"))
