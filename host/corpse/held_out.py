"""Chooses the samples on which probabilities are calibrated, which a model must not have seen.

A large set can spare some: the *reserve*, which the model never trains on. A small set cannot, so
up to three more models are trained, each without one fold.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from cellfab.host.kernels.bits import pack
from cellfab.host.learn.calibration import ranks_in_class
from cellfab.host.learn.training_data import row_hashes

N_FOLDS = 3
_ENOUGH = 750
"""Held-out samples that pin an accuracy down to about two points."""
_PROBE_ROWS = 1024


def reserve_size(n_samples: int) -> float:
    """One in 50 of the samples past the first 10,000, and at most 1,000."""
    return min(max(n_samples - 10_000, 0) / 50, 1000)


def hold_out(
    X: np.ndarray, y: np.ndarray, rng: np.random.Generator, *, bits: bool
) -> list[np.ndarray]:
    """Masks of the reserve, and then of as many folds as make up enough samples.

    Each takes its share of every class, but never a whole class. `bits` says that X is 0s and 1s.
    """
    groups = _copies(X, rng, bits=bits)
    _, firsts = np.unique(groups, return_index=True)
    classes = y[firsts]
    places = ((ranks_in_class(classes, rng) + 0.5) / np.bincount(classes)[classes])[groups]

    def between(low: float, high: float) -> np.ndarray:
        held = (low <= places) & (places < high)
        return held & np.isin(y, y[~held])

    reserve = reserve_size(len(y)) / len(y)
    masks = [between(0, reserve)]
    for low, high in pairwise(np.linspace(reserve, 1, N_FOLDS + 1)):
        if np.sum(masks) < _ENOUGH and (fold := between(low, high)).any():
            masks.append(fold)
    return masks


def _copies(X: np.ndarray, rng: np.random.Generator, *, bits: bool) -> np.ndarray:
    """Number the rows so that copies, which must stay on one side, share a number.

    Where rows repeat even with each column shuffled, the columns have so few values that new
    samples will repeat them too. Such rows are not copies.
    """
    groups, distinct = pd.factorize(row_hashes(pack(X).view(np.uint16) if bits else X))
    if len(distinct) < len(X):
        shuffled = rng.permuted(X[rng.permutation(len(X))[:_PROBE_ROWS]], axis=0)
        if 2 * len(np.unique(row_hashes(shuffled))) <= len(shuffled):
            return np.arange(len(X))
    return groups
