"""Checks the X and y of a call to `fit`."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from cellfab.model import Conversion, FrontEnd, arrays
from cellfab.model.arrays import Batch


@dataclass(frozen=True)
class RawInput:
    """Training samples laid out as a conversion takes them, and what a front end keeps of them."""

    X: Batch
    shape: tuple[int, ...]
    names: tuple[str, ...]
    binarize: float | None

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
