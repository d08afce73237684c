"""Checks of settings and data that every estimator makes alike."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_random_state


def check_n_jobs(n_jobs: Any) -> None:
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")


def generator_of(random_state: Any) -> np.random.Generator:
    return np.random.default_rng(check_random_state(random_state).randint(2**31, size=4))


def refuse_missing_labels(y: Any) -> None:
    if y is not None and (missing := np.flatnonzero(pd.isna(np.asarray(y, object)))).size:
        raise ValueError(f"y is missing (NaN) in row {missing[0]}: label that row or drop it")


def refuse_infinity(X: np.ndarray, names: Any = None, *, first_row: int = 0) -> None:
    """`names` are those of the columns, if they have any."""
    if X.dtype.kind == "f" and (infinite := np.isinf(X)).any():
        row, column = np.argwhere(infinite)[0].tolist()
        name = column if names is None else names[column]
        raise ValueError(
            f"X holds infinity in row {first_row + row}, column {name!r}: "
            "use a number, or NaN if it is missing"
        )


def checked_image_shape(image_shape: Any, found: tuple[int, ...]) -> tuple[int, ...]:
    """The stated shape, which samples must have as they are or when flattened."""
    stated = np.asarray(image_shape)
    valid = stated.shape == (2,) and stated.dtype.kind in "iu" and stated.min() > 0
    if not valid or found not in (tuple(stated), (stated.prod(),)):
        raise ValueError(
            f"image_shape={image_shape!r} must be the (height, width) of samples of shape {found}"
        )
    return tuple(stated.tolist())
