"""Designs the reservoir for time series: each group filters one axis, and counts over time."""

from dataclasses import replace

import numpy as np

from cellfab.capacity import MAX_DISTANCE
from cellfab.host.reservoir.design import channels
from cellfab.host.reservoir.design.channels import Filters
from cellfab.host.reservoir.design.constraints import Constraints
from cellfab.model import Group, Scaling
from cellfab.model.arrays import Batch
from cellfab.model.conversions import Series, conform, recorded_length

_FEATURES = 8192
"""More features gain little accuracy, and cost time in proportion."""
_REGIONS = np.array([1, 1, 1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1, 1, 1, 1])
"""A cycle over the groups. Most count over all the time; the rest tell when something happened."""


def fit_conversion(X: Batch, normalise: bool, constraints: Constraints) -> Series:
    """Fit each axis's scaling, and average the series down if the board cannot take them whole."""
    n_axes, limit = len(X[0]), constraints.max_values
    if n_axes > limit:
        raise ValueError(
            f"X has {n_axes:,} axes and the board takes {limit:,} values: "
            "lay X out as (samples, axes, time), or set board=None"
        )
    complete = isinstance(X, np.ndarray) and not np.isnan(X[..., -1]).any()
    lengths = {X[0].shape[1]} if complete else set(map(recorded_length, X))
    length = max(lengths)
    factor = -(-length // (limit // n_axes))
    # Interpolating a gap gives fractions, which must not make a sensor's integers need scaling.
    as_given = isinstance(X, np.ndarray) and len(lengths) == factor == 1 and not normalise
    series = np.asarray(X) if as_given else conform(X, length, factor, normalise)
    scalings = [Scaling.fit(series[:, k].reshape(-1, 1), ranks=False) for k in range(n_axes)]
    integers = Scaling.of_integers(np.array([False]))
    scalings = [replace(integers, fill=s.fill) if s.is_bit[0] else s for s in scalings]
    return Series(length, factor, normalise, len(lengths) > 1, tuple(scalings))


def draw_groups(
    samples: np.ndarray, conversion: Series, constraints: Constraints, rng: np.random.Generator
) -> list[Group]:
    """Groups whose lags and distances range from one time step to about half of the series."""
    n_axes, length = conversion.grid
    sizes = channels.count_group_sizes(_FEATURES, _REGIONS, constraints)
    taps = channels.draw_taps(len(sizes), rng)
    too_long = channels.tap_gaps(taps) >= length // 2
    taps[too_long] = 0
    taps[too_long, :2] = (-1, 1) if length > 2 else (1, 0)
    gaps = channels.tap_gaps(taps)
    lags = _log_uniform(0.45 * (length - 1) / np.maximum(gaps, 1), rng)
    filters = Filters(
        rng.permutation(len(sizes)) % n_axes * length, length - gaps * lags, taps, lags
    )
    farthest = np.minimum(filters.lengths // 2, MAX_DISTANCE)
    distances = _log_uniform(np.repeat(farthest[:, None], constraints.steps, axis=1), rng)
    return channels.count_groups(samples, filters, distances, _REGIONS, sizes, constraints, rng)


def _log_uniform(tops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A random integer from 1 to each top, as likely to fall in one octave as in another."""
    tops = np.maximum(tops.astype(int), 1)
    return np.minimum(((tops + 1) ** rng.random(tops.shape)).astype(int), tops)
