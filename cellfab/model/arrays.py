"""Turns what users pass as X into numeric arrays, or refuses it by cause.

Training and prediction both use these checks, on the host and for a board. A few messages are
worded as scikit-learn's estimator checks require.
"""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

Batch = np.ndarray | Sequence[np.ndarray]
"""Samples on the first axis of an array, or a list of series that may differ in length."""


def column_names(X: Any) -> tuple[str, ...]:
    """The names of a data frame's columns, if they are all text."""
    names = tuple(getattr(X, "columns", ()))
    return names if all(isinstance(name, str) for name in names) else ()


def is_listed(X: Any) -> bool:
    """Whether X is a list, or an array of objects, whose items are arrays."""
    listed = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and X.dtype == object)
    return listed and len(X) > 0 and all(np.ndim(each) for each in X)


def is_ragged(X: Any) -> bool:
    """Whether X lists samples of different shapes."""
    return is_listed(X) and len({np.shape(each) for each in X}) > 1


def as_numbers(X: Any) -> np.ndarray:
    """An array of two or three axes that holds finite numbers, or NaN for missing ones."""
    if hasattr(X, "toarray"):
        raise ValueError("X is sparse: pass X.toarray()")
    if is_ragged(X):
        raise ValueError("the samples differ in shape: only a series reservoir takes those")
    values = np.array(list(X)) if is_listed(X) else np.asarray(X)
    if values.dtype == object:
        # A data frame's own conversion turns pandas.NA into NaN.
        values = np.asarray(X.astype(float) if hasattr(X, "astype") else values, float)
    if values.dtype.kind == "c":
        raise ValueError("Complex data not supported: pass real numbers")
    if values.dtype.kind not in "biuf":
        raise ValueError(f"X must hold numbers, got {values.dtype}")
    if values.ndim not in (2, 3):
        raise ValueError(
            f"X has shape {values.shape}. Reshape your data to (samples, columns), (samples, axes, "
            "time) or (samples, height, width), and make colour images grey"
        )
    if not values.size:
        what = "feature" if len(values) else "sample"
        raise ValueError(
            f"X has 0 {what}(s) (shape={values.shape}) while a minimum of 1 is required."
        )
    _refuse_infinity(values, column_names(X))
    return values


def as_series_list(X: Any, n_axes: int | None = None) -> list[np.ndarray]:
    """Listed series as arrays of shape (axes, time). By default the first sets the axes."""
    listed = [np.atleast_2d(np.asarray(each, float)) for each in X]
    for row, series in enumerate(listed):
        if series.ndim != 2 or not series.size:
            raise ValueError(f"series {row} has shape {series.shape}: give (axes, time)")
        require_axes(len(series), n_axes or len(listed[0]))
        _refuse_infinity(series[None], first_row=row)
    return listed


def as_bits(X: Any, name: str) -> np.ndarray:
    """Bits of shape (sequences, time, bits) or (n, bits), as uint8."""
    bits = np.asarray(X)
    if bits.ndim not in (2, 3) or not bits.size:
        raise ValueError(f"{name} must be (sequences, time, bits) or (n, bits), got {bits.shape}")
    if (stray := (bits != 0) & (bits != 1)).any():
        raise ValueError(f"{name} must hold only 0 and 1, got {bits[stray][:1].tolist()[0]!r}")
    return bits.astype(np.uint8)


def binarized(X: Batch, level: float | None) -> Batch:
    """1 where a value is above `level` and 0 elsewhere. Booleans are binary already."""
    if level is None:
        return X
    if not isinstance(X, np.ndarray):
        return [np.greater(series, level).astype(float) for series in X]
    return (X if X.dtype == bool else np.greater(X, level)).view(np.uint8)


def require_shape(X: np.ndarray, shape: tuple[int, ...]) -> None:
    """Samples must have the training shape, though either may be flat."""
    found, size = math.prod(X.shape[1:]), math.prod(shape)
    if X.ndim == 3 and len(shape) == 2 and X.shape[1:] != shape:
        raise ValueError(f"X holds samples of shape {X.shape[1:]}, but training had {shape}")
    if found != size:
        raise ValueError(f"X has {found} features, but Model is expecting {size} features as input")


def require_axes(found: int, expected: int) -> None:
    if found != expected:
        raise ValueError(
            f"X holds a series of {found} axes, not {expected}: give each as (axes, time)"
        )


def _refuse_infinity(X: np.ndarray, names: Sequence[str] = (), *, first_row: int = 0) -> None:
    if X.dtype.kind == "f" and (infinite := np.isinf(X)).any():
        row, column = np.argwhere(infinite.reshape(len(X), -1))[0].tolist()
        name = names[column] if names else column
        raise ValueError(
            f"X holds infinity in row {first_row + row}, column {name!r}: "
            "use a number, or NaN if it is missing"
        )
