"""Chooses the samples on which probabilities are calibrated, which a model must not have seen.

A large set can spare some: the *reserve*, which the model never trains on. A small set cannot, so
up to three more models are trained, each without one fold.
"""

from itertools import pairwise

import numpy as np
import pandas as pd

from cellfab.host.learn.calibration import ranks_of_copies

N_FOLDS = 3
_ENOUGH = 750
"""Held-out samples that pin an accuracy down to about two points."""


def reserve_size(n_samples: int) -> float:
    """One in 50 of the samples past the first 10,000, and at most 1,000."""
    return min(max(n_samples - 10_000, 0) / 50, 1000)


def hold_out(y: np.ndarray, ids: np.ndarray, rng: np.random.Generator) -> list[np.ndarray]:
    """Masks of the reserve, and then of as many folds as make up enough samples.

    Each takes its share of every class, but never a whole class. Equal `ids` mark copies.
    """
    ranks, sizes = ranks_of_copies(y, pd.factorize(ids)[0], rng)
    places = (ranks + 0.5) / sizes

    def between(low: float, high: float) -> np.ndarray:
        held = (low <= places) & (places < high)
        return held & np.isin(y, y[~held])

    reserve = reserve_size(len(y)) / len(y)
    masks = [between(0, reserve)]
    for low, high in pairwise(np.linspace(reserve, 1, N_FOLDS + 1)):
        if np.sum(masks) < _ENOUGH and (fold := between(low, high)).any():
            masks.append(fold)
    return masks
