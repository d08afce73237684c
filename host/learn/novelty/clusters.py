"""Finds the prototypes of normal samples, by k-means within each class."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.cluster import kmeans_plusplus

_ITERATIONS = 8
_ROWS_A_CLUSTER = 4
_ROWS_A_LINE = 200
"""The rows that a cluster needs in one column. That falls with the square of the columns."""
_RARITY = 0.1
"""What a cluster that is e times rarer adds to a distance, as a share of the usual distance."""


def most_clusters(labels: np.ndarray, n_columns: int) -> int:
    """The clusters that a table can support. In few columns, more would trace its strays."""
    return max(len(labels) * n_columns**2 // _ROWS_A_LINE, 2 * len(np.unique(labels)), 4)


def clusters(
    points: np.ndarray, labels: np.ndarray, count: int, seed: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return up to `count` centres, each one's handicap, and each point's centre.

    A handicap is a share of the usual distance. It makes less of the surroundings of a small
    cluster normal. Classes share the centres by the root of their sizes, so that a rare class is
    not taken for strays.
    """
    present, sizes = np.unique(labels, return_counts=True)
    if len(present) > count:
        return clusters(points, np.zeros_like(labels), count, seed)
    bounds = np.rint(np.cumsum(np.sqrt(sizes)) / np.sqrt(sizes).sum() * (count - len(present)))
    counts = np.minimum(1 + np.diff(bounds, prepend=0), -(-sizes // _ROWS_A_CLUSTER)).astype(int)
    centres: list[np.ndarray] = []
    handicaps, nearest = [], np.empty(len(points), int)
    for label, wanted in zip(present, counts, strict=True):
        own, members = _k_means(points[labels == label], wanted, seed)
        nearest[labels == label] = members + len(centres)
        centres += list(own)
        handicaps += list(_RARITY * np.log(np.bincount(members).max() / np.bincount(members)))
    return np.array(centres), np.array(handicaps), nearest


def _k_means(points: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Lloyd's iterations, which drop empty clusters. scikit-learn's vary with the threads."""
    seeds = points[:: -(-len(points) // (16 * count))]
    centres = kmeans_plusplus(seeds, count, random_state=seed, n_local_trials=1)[0]
    for _ in range(_ITERATIONS):
        members = (points @ centres.T - np.square(centres).sum(axis=1) / 2).argmax(axis=1)
        members = (np.cumsum(np.bincount(members) > 0) - 1)[members]
        shares = (1 / np.bincount(members))[members].astype(points.dtype)
        centres = csr_array((shares, (members, np.arange(len(points))))) @ points
    return centres, members
