"""Rounds a float readout to the integer one that is closest on the training data."""

import numpy as np

from cellfab.host.kernels.compiler import kernel
from cellfab.model import Linear

_CLIPS = 0.85 ** np.arange(14)
"""Candidates for the float weight that the largest integer stands for, as shares of the largest."""


def quantise(
    weights: np.ndarray,
    bias: np.ndarray,
    features: np.ndarray,
    *,
    bits: int,
    largest_feature: int = 1,
    damping: float | None = None,
) -> tuple[Linear, float]:
    """Return the integer readout, and the float score that 1 in its scores stands for.

    `features` are rows of the training data. The bias makes up for the mean rounding error on them.
    Unless `damping` is None, each weight is also rounded so as to cancel the error left by the
    others; the larger the damping, the less those rows are trusted.
    """
    top = 2 ** (bits - 1) - 1
    mean = features.mean(axis=0, dtype=float)
    variance = features[:: -(-len(features) // 256)].var(axis=0, dtype=np.float32) + 1e-3
    # Scores have to fit an int32 whatever the input, with room for the rounding.
    worst = np.abs(weights).sum(axis=1) * largest_feature + np.abs(bias)
    units = np.maximum(np.abs(weights).max() / top * _CLIPS, max(worst.max() / 2**29, 1e-30))
    unit = _best_unit(units, weights, variance, top)
    exact = weights / unit
    rounded = np.clip(np.rint(exact), -top, top)
    if damping is not None:
        columns = np.ascontiguousarray(features.T)
        _cancel_errors(columns, mean, exact, rounded, float(top), float(damping))
    offset = np.rint(bias / unit + (exact - rounded) @ mean)
    return Linear(rounded.astype(np.int8), offset.astype(np.int64), bits), unit


def _best_unit(units: np.ndarray, weights: np.ndarray, variance: np.ndarray, top: int) -> float:
    """The unit that gives the scores the least squared error from rounding and from clipping."""
    outputs, features = np.nonzero(np.abs(weights) > units.min() * top)
    large, their_variance = np.abs(weights[outputs, features]), variance[features]
    rounding = np.count_nonzero(weights, axis=0) @ variance / 12
    clipping = [np.maximum(large - unit * top, 0) ** 2 @ their_variance for unit in units]
    return float(units[np.argmin(rounding * units**2 + clipping)])


@kernel(allocates=True, fastmath=True)
def _cancel_errors(
    columns: np.ndarray,
    mean: np.ndarray,
    exact: np.ndarray,
    rounded: np.ndarray,
    top: float,
    damping: float,
) -> None:
    """Coordinate descent on the squared error of the scores, starting from the float weights."""
    n_rows = columns.shape[1]
    errors, column = np.zeros((len(exact), n_rows), np.float32), np.zeros(n_rows, np.float32)
    for sweep in range(3):
        for feature in range(len(columns)):
            norm, centre = np.float32(0), np.float32(mean[feature])
            for row in range(n_rows):
                column[row] = np.float32(columns[feature, row]) - centre
                norm += column[row] * column[row]
            for output in range(len(exact)):
                error, overlap = errors[output], np.float32(0)
                for row in range(n_rows):
                    overlap += column[row] * error[row]
                ideal = exact[output, feature]
                before = rounded[output, feature] if sweep else ideal
                wish = ideal + (overlap / (norm + 1e-9) + before - ideal) / (1 + damping)
                rounded[output, feature] = min(max(np.rint(wish), -top), top)
                change = np.float32(before - rounded[output, feature])
                for row in range(n_rows if change else 0):
                    error[row] += change * column[row]
