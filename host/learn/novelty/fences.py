"""Places a fence on each side of a column. One value beyond a fence rejects its sample.

A distance adds up many columns, so it cannot notice a single one, however far out it lies.
"""

import numpy as np

_MARGIN = 2
"""A fence stands this many times a column's range beyond that range."""


def fences(lows: np.ndarray, highs: np.ndarray, share: float) -> np.ndarray:
    """Each column's lower and upper fence, shape (2, columns); infinite where it has none.

    `lows` and `highs` hold each sample's least and greatest value in each column. A constant column
    is fenced at its value. If samples would cross the fences that the others set more often than
    `share` allows, as rare pixels do, the columns that hardly ever vary are left open.
    """
    usual = np.nan_to_num(np.fmin.reduce(lows).astype(float))
    if lows.dtype.kind == "f":
        lows, highs = (np.where(np.isnan(each), usual, each) for each in (lows, highs))
    columns, lowest, highest = np.arange(lows.shape[1]), lows.argmin(axis=0), highs.argmax(axis=0)
    low, high = lows[lowest, columns].astype(float), highs[highest, columns].astype(float)
    # The range that each column has without its lowest sample, and without its highest.
    inner_low = np.partition(lows, 1, axis=0)[1].astype(float)
    inner_high = np.partition(highs, -2, axis=0)[-2].astype(float)
    with np.errstate(over="ignore"):
        crossing = np.union1d(
            lowest[inner_low - low > _MARGIN * (high - inner_low)],
            highest[high - inner_high > _MARGIN * (inner_high - low)],
        )
        limits = np.array([low - _MARGIN * (high - low), high + _MARGIN * (high - low)])
    if len(crossing) > max(share * len(lows) / 2, 2):
        n_usual = np.maximum((highs == low).sum(axis=0), (lows == high).sum(axis=0))
        limits[:, len(lows) - n_usual <= max(len(lows) / 100, 3)] = [[-np.inf], [np.inf]]
    return limits
