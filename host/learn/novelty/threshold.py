"""Sets the threshold of a novelty on samples that the distance was not fitted to."""

from collections.abc import Callable
from math import floor
from typing import NamedTuple

import numpy as np
import pandas as pd

from cellfab.capacity import Capacity
from cellfab.host.kernels.threads import in_threads
from cellfab.host.learn.dependence import copies_of
from cellfab.host.learn.progress import progress

_ALARMS = 30
"""Held-out samples above the threshold that pin their share down to about a fifth of itself."""
_FEWEST_ROWS, _MOST_ROWS, _ROWS_A_CLASS = 3000, 30_000, 50
_SMALL_SET = 200
"""Below this there are ten folds instead of five, since every sample left out shows."""
_STRETCH_ROWS, _MOST_STRETCHES = 20, 20
_TAIL = 8
"""The fewest distances that describe the upper tail."""


class Request(NamedTuple):
    """What an estimator asks of a novelty."""

    share: float
    """The share of new normal samples that it should reject."""
    capacity: Capacity | None
    rng: np.random.Generator
    verbose: bool


def working_rows(labels: np.ndarray, share: float) -> np.ndarray:
    """Evenly spaced rows of each class, in order, that are enough to learn a novelty from."""
    wanted = np.clip(_ALARMS / share, _FEWEST_ROWS, _MOST_ROWS)
    kept = np.maximum(wanted / len(labels), _ROWS_A_CLASS / np.bincount(labels)[labels]).clip(max=1)
    turns = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    return np.flatnonzero(np.floor((turns + 1) * kept) > np.floor(turns * kept))


def cross_fitted_threshold(
    distances: Callable[[np.ndarray], np.ndarray],
    samples: np.ndarray,
    labels: np.ndarray,
    request: Request,
) -> int:
    """The distance that about the requested share of new normal samples exceed.

    `distances(held)` must fit to the samples outside that mask, and measure those within it.
    """
    folds = _folds(samples, labels)
    masks = [folds == fold for fold in np.unique(folds)]
    with progress("Setting the threshold", len(masks), verbose=request.verbose) as advance:

        def measure(held: np.ndarray) -> np.ndarray:
            measured = distances(held)
            advance()
            return measured

        return floor(upper_quantile(np.concatenate(in_threads(measure, masks)), request.share))


def upper_quantile(values: np.ndarray, share: float) -> float:
    """The value that a further draw exceeds with the probability `share`.

    Where too few values lie beyond it, the tail is taken to be exponential.
    """
    ordered, n = np.sort(values)[::-1].astype(float), len(values)
    rank, tail = share * (n + 1), min(_TAIL, n // 2)
    if rank > tail:
        return float(np.interp(rank, np.arange(1, n + 1), ordered))
    excess = (ordered[:tail] - ordered[tail]).sum()
    return float(ordered[tail] + excess * (((tail + 1) / rank) ** (1 / tail) - 1))


def _folds(samples: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """A fold for each sample, of which at least two occur.

    Each class is cut into stretches that go to the folds in turn, because neighbours in a recording
    are alike. A copy goes with the first of its kind, unless it is so common that new data has it.
    """
    n_folds, sizes = 10 if len(labels) < _SMALL_SET else 5, np.bincount(labels)[labels]
    turns = pd.Series(labels).groupby(labels).cumcount().to_numpy()
    n_stretches = np.clip(sizes // _STRETCH_ROWS // n_folds * n_folds, n_folds, _MOST_STRETCHES)
    folds = (turns * n_stretches // sizes + labels) % n_folds
    if (copies := copies_of(samples, labels)) is None:
        return folds
    _, firsts, codes, counts = np.unique(copies, True, True, True)
    is_common = counts > max(5 * np.median(counts), len(labels) / 50)
    together = np.where(is_common[codes], folds, folds[firsts][codes])
    return together if np.ptp(together) else folds
