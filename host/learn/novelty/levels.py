"""Cuts the columns of a table into levels, so that Hamming distance measures L1 distance."""

import numpy as np

from cellfab.host.learn.novelty.clusters import clusters

_FINEST_STEP = 0.06
"""Between two thresholds, in standard deviations."""
_PILOT_ROWS, _PILOT_CLUSTERS = 1000, 48
_WIDEST_RANGE = 24
"""A column's range counts as at most this many standard deviations."""


def even_thresholds(rows: np.ndarray, n_bits: int) -> list[np.ndarray]:
    """Up to `n_bits` thresholds in all, closer together in a column that varies less in a cluster.

    They reach half a range beyond the rows, if there are enough. A wide step between two distinct
    values holds several thresholds, which weigh it.
    """
    low, high = rows.min(axis=0).astype(float), rows.max(axis=0).astype(float)
    if not (varies := low < high).any():
        return [low[:1], *np.empty((len(low) - 1, 0))]
    ranges = np.where(varies, high - low, 1)
    points = (rows - low) / ranges
    spreads = np.maximum(points.std(axis=0), 1 / _WIDEST_RANGE)
    pilot = points[:: -(-len(rows) // _PILOT_ROWS)] / spreads
    centres, _, nearest = clusters(pilot, np.zeros(len(pilot), int), _PILOT_CLUSTERS, seed=0)
    residuals = (pilot - centres[nearest]).std(axis=0)
    residuals += 0.3 * residuals[varies].mean() + 1e-9
    spreads *= residuals / residuals[varies].mean()
    beyond = np.clip(n_bits / varies.sum() / 16 - 0.5, 0, 0.5) * ((low != 0) | (high != 1))
    widths = varies * (1 + 2 * beyond) / spreads
    step = max(widths.sum() / n_bits, _FINEST_STEP)
    counts = np.diff(np.rint(np.cumsum(widths) / step), prepend=0).astype(int)
    return [
        low[k] + ranges[k] * ((1 + 2 * beyond[k]) * (np.arange(n) + 0.5) / max(n, 1) - beyond[k])
        for k, n in enumerate(counts)
    ]
