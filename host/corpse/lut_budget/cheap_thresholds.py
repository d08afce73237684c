"""Moves thresholds to values whose comparisons take few LUTs."""

import numpy as np

from cellfab.host.inference.input_bits import Inputs
from cellfab.model import THRESHOLD


def rounded(inputs: Inputs, samples: np.ndarray) -> Inputs:
    """Move each threshold, at most halfway to its neighbours, to where it reads the fewest bits.

    `x > 127` looks at no bit below the eighth, and `x > 126` looks at them all.
    """
    thresholds = inputs.thresholds.copy()
    lows, highs = samples.min(axis=0).tolist(), samples.max(axis=0).tolist()
    compared = np.flatnonzero(inputs.bits == THRESHOLD)
    compared = compared[np.lexsort((thresholds[compared], inputs.columns[compared]))]
    for members in np.split(compared, np.flatnonzero(np.diff(inputs.columns[compared])) + 1):
        if not len(members):
            continue
        column, cuts = inputs.columns[members[0]], thresholds[members].tolist()
        points = np.array([lows[column] - 1, *cuts, highs[column] - 1])
        edges = points[[0, 2]] if len(cuts) == 1 else (points[:-1] + points[1:]) // 2
        for member, cut, low, high in zip(members, cuts, edges, edges[1:], strict=False):
            thresholds[member] = _roundest(min(low + 1, cut) + 1, max(high, cut) + 1) - 1
    return inputs._replace(thresholds=thresholds)


def _roundest(low: int, high: int) -> int:
    """The multiple of the highest power of two in low..high."""
    return next(top for zeros in range(16, -1, -1) if (top := high >> zeros << zeros) >= low)
