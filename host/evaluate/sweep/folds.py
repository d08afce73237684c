"""The splits on which every setting is measured."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, check_cv

Fold = tuple[np.ndarray, np.ndarray]
"""Indices to train on, and to validate on."""

_USUAL_FOLDS = 5
_ENOUGH_HELD_OUT = 10_000
"""Enough to measure accuracy within half a point, so by default no further fold is trained."""


def make_folds(cv: Any, X: Any, y: np.ndarray, seed: int, *, shuffle: bool = True) -> list[Fold]:
    """Stratified folds, or those of a scikit-learn splitter or a list."""
    if cv is not None and not isinstance(cv, Integral):
        splits = check_cv(cv, y, classifier=True).split(X, y)
        return [(np.asarray(train), np.asarray(held)) for train, held in splits]
    largest = int(np.unique(y, return_counts=True)[1].max(initial=0))
    count = max(2, min(_USUAL_FOLDS, largest)) if cv is None else int(cv)
    if not 2 <= count <= largest:
        raise ValueError(
            f"cannot make {count} folds: give from 2 up to the size of the largest class, "
            f"which is {largest}"
        )
    splitter = StratifiedKFold(count, shuffle=shuffle, random_state=seed if shuffle else None)
    with warnings.catch_warnings(action="ignore"):  # A rare class may be absent from a fold.
        folds = list(splitter.split(y, y))
    return folds[: -(-_ENOUGH_HELD_OUT // len(folds[0][1]))] if cv is None else folds


def window_folds(cv: int | None, y: np.ndarray, starts: np.ndarray, length: int) -> list[Fold]:
    """Folds of consecutive windows, with no training window that shares a row with a held one."""
    folds = []
    for train, held in make_folds(cv, y, y, seed=0, shuffle=False):
        taken = np.sort(starts[held])
        before = np.searchsorted(taken, starts[train] - length, side="right")
        apart = train[before == np.searchsorted(taken, starts[train] + length)]
        if len(np.unique(y[apart])) < 2:
            raise ValueError(
                "too few windows to keep the folds apart: record more, or lower --window"
            )
        folds.append((apart, held))
    return folds
