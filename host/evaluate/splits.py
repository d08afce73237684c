"""Divides samples into those to train on and those to measure on."""

import warnings
from dataclasses import dataclass
from numbers import Integral
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.model_selection import StratifiedKFold, check_cv

if TYPE_CHECKING:
    from cellfab.host.data import Dataset

Fold = tuple[np.ndarray, np.ndarray]
"""Indices to train on, and indices to validate on."""

MOST_HELD_OUT = 20_000
"""More held-out samples would add nothing to the measurement."""
_USUAL_FOLDS = 5


@dataclass(frozen=True)
class Splitter:
    """Makes stratified splits of samples with the class indices `y`.

    Windows of a recording, which have `starts` and a `length`, are held out in consecutive runs,
    and a window that shares a row with a held-out one is not trained on.
    """

    y: np.ndarray
    seed: int
    starts: np.ndarray | None = None
    length: int = 0

    @classmethod
    def of(cls, data: "Dataset", seed: int) -> Self:
        from cellfab.host.data.labels import distinct_labels

        assert data.y is not None
        return cls(distinct_labels(data.y)[1], seed, data.starts, data.schema.shape[-1])

    def hold_out(self, share: float) -> Fold:
        """One split, in which each class gives up its share but stays in training."""
        share, order = min(share, MOST_HELD_OUT / len(self.y)), np.arange(len(self.y))
        if self.starts is None:
            order = np.random.default_rng(self.seed).permutation(order)
        order = order[np.argsort(self.y[order], kind="stable")]
        train, held = [], []
        for members in np.split(order, np.cumsum(np.bincount(self.y))[:-1]):
            kept, aside = np.split(members, [max(1, len(members) - round(share * len(members)))])
            kept = self._apart(kept, aside)
            train.append(kept if len(kept) else members)
            held.append(aside if len(kept) else aside[:0])
        return np.sort(np.concatenate(train)), np.sort(np.concatenate(held))

    def folds(self, count: int | None, *, enough: int) -> list[Fold]:
        """So many folds. By default five, or the first of them that hold out `enough` samples."""
        largest = int(np.unique(self.y, return_counts=True)[1].max(initial=0))
        n_folds = max(2, min(_USUAL_FOLDS, largest)) if count is None else count
        if not 2 <= n_folds <= largest:
            raise ValueError(
                f"cannot make {n_folds} folds: give from 2 up to the size of the largest class, "
                f"which is {largest}"
            )
        seed = self.seed if self.starts is None else None
        splitter = StratifiedKFold(n_folds, shuffle=seed is not None, random_state=seed)
        with warnings.catch_warnings(action="ignore"):  # A rare class may be absent from a fold.
            folds = [(self._apart(*fold), fold[1]) for fold in splitter.split(self.y, self.y)]
        if self.starts is not None and any(len(set(self.y[train])) < 2 for train, _ in folds):
            raise ValueError(
                "too few windows to keep the folds apart: record more, or lower --window"
            )
        return folds[: -(-enough // len(folds[0][1]))] if count is None else folds

    def _apart(self, train: np.ndarray, held: np.ndarray) -> np.ndarray:
        """The training samples that share no row with a held-out one."""
        if self.starts is None:
            return train
        taken, starts = np.sort(self.starts[held]), self.starts[train]
        before = np.searchsorted(taken, starts - self.length, side="right")
        return train[before == np.searchsorted(taken, starts + self.length)]


def folds_of(cv: Any, X: ArrayLike, y: np.ndarray, *, seed: int, enough: int) -> list[Fold]:
    """The folds for a `cv` that is None, a number, a `Splitter`, or what scikit-learn takes."""
    if isinstance(cv, Splitter):
        return cv.folds(None, enough=enough)
    if cv is None or isinstance(cv, Integral):
        return Splitter(y, seed).folds(None if cv is None else int(cv), enough=enough)
    splits = check_cv(cv, y, classifier=True).split(X, y)
    if not (folds := [(np.asarray(train), np.asarray(held)) for train, held in splits]):
        raise ValueError("cv gives no folds: pass a number, a splitter or a list of index pairs")
    return folds
