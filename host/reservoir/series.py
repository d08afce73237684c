"""The reservoir for time series: filtered planes, cells that look far, and counts."""

from dataclasses import replace

import numpy as np

from cellfab.capacity import MAX_DISTANCE
from cellfab.host.reservoir import channels
from cellfab.host.reservoir.budget import Budget
from cellfab.host.reservoir.channels import Cells, Rows
from cellfab.model import Group, Scaling
from cellfab.model.arrays import Batch
from cellfab.model.conversions import Series, conform, recorded_length

_FEATURES = 8192
"""More than this gains little and costs time in proportion."""
_WINDOWS = (1, 1, 1, 1, 1, 1, 1, 3, 1, 1, 1, 1, 1, 1, 1, 1)
"""Of successive groups. Most count over the whole row; the rest tell where something happened."""


def fit_conversion(X: Batch, normalise: bool, budget: Budget) -> Series:
    n_inputs, limit = len(X[0]), budget.sample_values
    if n_inputs > limit:
        raise ValueError(
            f"X has {n_inputs:,} axes and the board takes {limit:,} values: "
            "lay X out as (samples, axes, time), or set board=None"
        )
    complete = isinstance(X, np.ndarray) and not np.isnan(X[..., -1]).any()
    lengths = {X[0].shape[1]} if complete else set(map(recorded_length, X))
    length = max(lengths)
    factor = -(-length // (limit // n_inputs))
    # What closes a gap need not be whole, and should not make a sensor's integers need scaling.
    as_given = isinstance(X, np.ndarray) and len(lengths) == factor == 1 and not normalise
    series = np.asarray(X) if as_given else conform(X, length, factor, normalise)
    scalings = [Scaling.fit(series[:, k].reshape(-1, 1), ranks=False) for k in range(n_inputs)]
    integers = Scaling.of_integers(np.array([False]))
    scalings = [replace(integers, fill=s.fill) if s.is_bit[0] else s for s in scalings]
    return Series(length, factor, normalise, len(lengths) > 1, tuple(scalings))


def draw_groups(
    samples: np.ndarray, conversion: Series, cells: Cells, budget: Budget, rng: np.random.Generator
) -> list[Group]:
    n_inputs, length = conversion.grid
    wanted = int(_FEATURES / cells.per_group / np.mean(_WINDOWS))
    fitting = budget.fitting(cells.cycle(_WINDOWS, wanted), cells.per_group, "count")
    sizes = cells.group_sizes(fitting)
    count = len(sizes)

    taps = channels.draw_taps(count, rng)
    too_long = channels.tap_counts(taps) > length // 2
    taps[too_long] = 0
    taps[too_long, :2] = (-1, 1) if length > 2 else (1, 0)
    gaps = channels.tap_counts(taps) - 1
    lags = channels.log_uniform(0.45 * (length - 1) / np.maximum(gaps, 1), rng)
    lengths = length - gaps * lags
    farthest = np.minimum(lengths // 2, MAX_DISTANCE)
    return channels.counting_groups(
        samples,
        Rows(rng.permutation(count) % n_inputs * length, lengths, taps, lags),
        distances=channels.log_uniform(np.repeat(farthest[:, None], cells.steps, axis=1), rng),
        windows=cells.cycle(_WINDOWS, count),
        sizes=sizes,
        cells=cells,
        rng=rng,
    )
