"""Chooses how to shorten series that are too long for the board, by what the targets need.

Averaging keeps levels and slow shapes, but loses every faster oscillation. A filter bank keeps
the strength of each frequency and a coarser average. An excerpt keeps every detail of a part.
"""

from dataclasses import replace
from math import sqrt

import numpy as np

from cellfab.host.inference.front_end import convert
from cellfab.host.inference.reservoir import Extractor
from cellfab.host.learn.linear.values import held_out_error
from cellfab.host.learn.training_data import RawInput
from cellfab.host.reservoir.design import series
from cellfab.host.reservoir.design.constraints import Constraints
from cellfab.model import FilterBank, FrontEnd, Series

TRIAL_SAMPLES = 400
_CLEAR_WIN = 0.8
"""A later candidate needs this share of the best error so far, since a trial is noisy."""
_MOST_BANDS = 32
_KNEE = 0.05
"""Bands are evenly spaced below this share of the sampling rate, and by octaves above it."""


def front_ends(raw: RawInput, averaging: Series, constraints: Constraints) -> list[FrontEnd]:
    """Averaging, then a filter bank if there is room for one, and then an excerpt."""
    excerpt = series.fit_conversion(
        raw.X, averaging.normalise, constraints.max_values, excerpt=True
    )
    (n_axes, room), whole = excerpt.grid, replace(excerpt, excerpt=None)
    fronts = [raw.front_end(averaging), raw.front_end(excerpt)]
    if room > 1:
        bank = _filter_bank(n_axes, whole.length, room)
        fronts.insert(1, replace(raw.front_end(whole), signal=bank))
    return fronts


def best_front_end(
    raw: RawInput,
    averaging: Series,
    rows: np.ndarray,
    targets: np.ndarray,
    constraints: Constraints,
    rng: np.random.Generator,
) -> FrontEnd:
    """Train briefly behind each front end, and return that of the least leave-one-out error.

    The trial takes the samples `rows`, which have `targets` of shape (rows, outputs).
    """
    fronts = front_ends(raw, averaging, constraints)
    X, best, least = raw.take(rows).X, fronts[0], np.inf
    for front in fronts:
        samples = convert(front, X)
        groups = series.draw_groups(samples, front, constraints, rng)
        error = held_out_error(Extractor(groups), samples, targets, rng)
        if error < _CLEAR_WIN * least:
            best, least = front, error
    return best


def _filter_bank(n_axes: int, length: int, room: int) -> FilterBank:
    """A bank whose bands adjoin from 0 to half the sampling rate, in `room` values an axis."""
    n_bands = int(np.clip(round(1.3 * sqrt(room)) - 1, 1, _MOST_BANDS))
    n_hops = room // (n_bands + 1)
    marks = np.geomspace(_KNEE, _KNEE + 0.5, 2 * n_bands + 1) - _KNEE
    centres, widths = marks[1::2], np.diff(marks[::2])
    return FilterBank.of_bands(
        centres, widths, length=length, most_hops=n_hops, n_axes=n_axes, emphasis=False, means=True
    )
