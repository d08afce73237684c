"""Checks the X, y and weights of a call to `fit`."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_array, column_or_1d

from cellfab.host.kernels.threads import blocks
from cellfab.model import Conversion, FrontEnd, arrays
from cellfab.model.arrays import Batch

_SMALL_SET = 20_000
"""Above this the order of the rows hardly matters, and a sorted copy is not worth its memory."""
_HASHED_VALUES = 2**16
"""Values hashed at a time, so that the temporaries stay in the cache."""


@dataclass(frozen=True)
class RawInput:
    """Training samples laid out as a conversion takes them, and what a front end keeps of them."""

    X: Batch
    shape: tuple[int, ...]
    names: tuple[str, ...]
    binarize: float | None
    source: FrontEnd | None = None
    """For sound, the front end whose bands X holds. The finished model takes it as its own."""

    @classmethod
    def of(cls, X: Any, *, binarize: float | None, as_series: bool = False) -> Self:
        """Samples become flat rows or, with `as_series`, arrays of shape (axes, time)."""
        batch: Batch
        if as_series and arrays.is_ragged(X):
            batch = arrays.as_series_list(X)
            n_axes, length = len(batch[0]), max(series.shape[1] for series in batch)
            shape: tuple[int, ...] = (n_axes, length) if n_axes > 1 else (length,)
        else:
            values = arrays.as_numbers(X)
            shape = values.shape[1:]
            batch = values.reshape(len(values), -1, *shape[-1:] * as_series)
        level = None if binarize is None else float(binarize)
        return cls(arrays.binarized(batch, level), shape, arrays.column_names(X), level)

    def as_images(self, image_shape: Any) -> Self:
        """The same samples under a stated shape, which they must have as they are or flattened."""
        stated = np.asarray(image_shape)
        is_valid = stated.shape == (2,) and stated.dtype.kind in "iu" and stated.min() > 0
        if not is_valid or self.shape not in (tuple(stated), (stated.prod(),)):
            raise ValueError(
                f"image_shape={image_shape!r} must be the (height, width) of samples of shape "
                f"{self.shape}"
            )
        return replace(self, shape=tuple(stated.tolist()))

    def take(self, rows: np.ndarray) -> Self:
        X = self.X[rows] if isinstance(self.X, np.ndarray) else [self.X[k] for k in rows.tolist()]
        return replace(self, X=X)

    def front_end(self, conversion: Conversion) -> FrontEnd:
        return FrontEnd(conversion, self.shape, self.names, binarize=self.binarize)


def class_indices(y: Any, n_samples: int) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each sample's index into them."""
    if y is None:
        raise ValueError("a classifier requires y to be passed, but the target y is None")
    if (missing := np.flatnonzero(pd.isna(np.asarray(y, object)))).size:
        raise ValueError(f"y is missing (NaN) in row {missing[0]}: label that row or drop it")
    y = column_or_1d(y, warn=True)
    if len(y) != n_samples:
        raise ValueError(f"X has {n_samples:,} samples and y has {len(y):,}: give a label for each")
    check_classification_targets(y)
    labels, indices = np.unique(y, return_inverse=True)
    if len(labels) < 2:
        raise ValueError(
            f"the labels hold only one class, {labels.tolist()[0]!r}: "
            "add samples of another, or choose another label column"
        )
    return labels, indices


def weighted_rows(
    raw: RawInput, y: Any, *, class_weight: Any, sample_weight: Any
) -> tuple[RawInput, np.ndarray, np.ndarray, np.ndarray | None]:
    """The samples to train on, the labels, each sample's class index, and weights of mean 1.

    The weights are None if they are all equal. `_arranged` says which samples are kept.
    """
    labels, indices = class_indices(y, len(raw.X))
    raw, rows, weights = _arranged(raw, indices, sample_weight)
    labels, indices = class_indices(labels[indices[rows]], len(rows))
    if class_weight is not None:
        weights = weights * class_weights(class_weight, labels, indices, weights)[indices]
    return raw, labels, indices, weights / weights.mean() if np.ptp(weights) else None


def weighted_targets(
    raw: RawInput, y: Any, sample_weight: Any
) -> tuple[RawInput, np.ndarray, np.ndarray]:
    """The samples to train a regressor on, their `target_values`, and weights of mean 1."""
    values = target_values(y, len(raw.X))
    raw, rows, weights = _arranged(raw, values, sample_weight)
    return raw, target_values(values[rows], len(rows)), weights / weights.mean()


def _arranged(
    raw: RawInput, y: np.ndarray, sample_weight: Any
) -> tuple[RawInput, np.ndarray, np.ndarray]:
    """The samples to train on, their rows among the given ones, and their weights.

    A sample of weight 0 is dropped. In a small set, a whole weight repeats its sample and the
    samples are sorted by content, so that the model is the same for weights as for copies, and in
    any order of the rows.
    """
    weights = checked_weights(sample_weight, len(y))
    rows = np.flatnonzero(weights)
    if weights.sum() <= _SMALL_SET and (weights % 1 == 0).all():
        rows, weights = np.repeat(rows, weights[rows].astype(int)), np.ones(len(weights))
    if len(rows) <= _SMALL_SET:
        keys = weights[rows], *np.atleast_2d(y[rows].T), row_hashes(raw.X)[rows]
        rows = rows[np.lexsort(keys)]
    elif len(rows) == len(y):
        return raw, rows, weights
    return raw.take(rows), rows, weights[rows]


def rows_in_order(raw: RawInput, y: Any, sample_weight: Any) -> tuple[Batch, np.ndarray]:
    """The samples that `weighted_rows` keeps, once each and as given, and their class indices."""
    rows = np.flatnonzero(checked_weights(sample_weight, len(raw.X)))
    indices = np.unique(np.ravel(y)[rows], return_inverse=True)[1]
    return raw.X if len(rows) == len(raw.X) else raw.take(rows).X, indices


def checked_weights(sample_weight: Any, n_samples: int) -> np.ndarray:
    """A finite weight from 0 up for each sample, of which at least one is positive."""
    weights = np.asarray(1 if sample_weight is None else sample_weight, float)
    if weights.shape not in ((), (n_samples,)):
        raise ValueError(f"sample_weight must have shape ({n_samples},), got {weights.shape}")
    if not (np.isfinite(weights).all() and (weights >= 0).all()):
        raise ValueError("sample_weight must hold finite numbers from 0 up")
    if not weights.any():
        raise ValueError("every weight in sample_weight is zero: give some sample a positive one")
    return np.broadcast_to(weights, n_samples)


def row_hashes(X: Batch) -> np.ndarray:
    """A 64-bit hash of each sample's values, whatever their type. Trailing NaN does not count."""
    if not isinstance(X, np.ndarray):
        return np.array([row_hashes(series[None])[0] for series in X])
    # Time comes first, so that a value keeps its factor when a series is padded.
    shape = X.shape[:0:-1]
    factors = np.random.default_rng(0).integers(2**64, size=shape, dtype=np.uint64).T | np.uint64(1)
    hashes = np.empty(len(X), np.uint64)
    for rows in blocks(len(X), max(1, _HASHED_VALUES // factors.size)):
        values = X[rows] + np.float64(0)  # The sum also turns -0.0 into 0.0.
        words = values.view(np.uint64)
        terms = ((words ^ words >> np.uint64(32)) + np.uint64(1)) * factors * ~np.isnan(values)
        hashes[rows] = terms.reshape(len(terms), -1).sum(axis=1)
    return hashes


def class_weights(
    class_weight: Any, labels: np.ndarray, indices: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    if isinstance(class_weight, str) and class_weight == "balanced":
        return 1 / np.bincount(indices, weights)
    if not isinstance(class_weight, Mapping):
        raise ValueError(f"class_weight must be 'balanced' or a dict, got {class_weight!r}")
    factors = compute_class_weight(dict(class_weight), classes=labels, y=labels)
    if not (np.isfinite(factors) & (factors > 0)).all():
        raise ValueError(f"class_weight must hold positive numbers, got {class_weight!r}")
    return factors


def target_values(y: Any, n_samples: int) -> np.ndarray:
    """A regressor's y as floats of shape (samples,) or (samples, outputs), as it was given."""
    if y is None:
        raise ValueError("a regressor requires y to be passed, but the target y is None")
    if (missing := np.argwhere(pd.isna(np.atleast_1d(np.asarray(y, object))))).size:
        raise ValueError(f"y is missing (NaN) in row {missing[0, 0]}: measure it or drop the row")
    values = check_array(y, dtype=float, ensure_2d=False, input_name="y")
    if len(values) != n_samples:
        raise ValueError(
            f"X has {n_samples:,} samples and y has {len(values):,}: give one for each"
        )
    for output in np.flatnonzero(np.ptp(values, axis=0) == 0):
        which = f"output {output} of y" if values.ndim == 2 else "y"
        raise ValueError(
            f"{which} is constant over the {n_samples:,} sample(s), so there is nothing to learn: "
            "add samples on which it differs, or choose another target"
        )
    return values
