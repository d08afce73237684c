"""Draws the random parts of a group of channels: its filter, its thresholds and its rules."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cellfab.host.reservoir.design.constraints import Constraints
from cellfab.model import Group
from cellfab.model.reservoir import MAX_CHANNELS, MAX_TAP_SUM, MAX_TAPS, N_PLANES

_LEVEL_DRAWS = 64
"""Filtered values from which a group's thresholds are taken."""
_NAMED_TAPS = {
    (-1, 1): 0.16,
    (-1, -1, 1, 1): 0.04,
    (-1, -1, -1, 1, 1, 1): 0.04,
    (-1, -1, -1, -1, 1, 1, 1, 1): 0.04,
    (-1, 2, -1): 0.04,
    (-1, -1, 2, 2, -1, -1): 0.04,
    (-1, -1, -1, 2, 2, 2, -1, -1, -1): 0.04,
}
"""A difference, and smoothed slopes and bends, each with its share of the groups."""


class Filters(NamedTuple):
    """The filters of many groups, a row for each; see `Group`. `taps` is padded with zeros."""

    starts: np.ndarray
    lengths: np.ndarray
    taps: np.ndarray
    lags: np.ndarray

    def group(self, k: int, **fields: Any) -> Group:
        """A group with filter k and the other given fields."""
        start, length, taps, lag = (field[k] for field in self)
        n_taps = taps.nonzero()[0][-1] + 1
        return Group(start=start, length=length, taps=taps[:n_taps], lag=lag, **fields)

    def quantiles(
        self,
        samples: np.ndarray,
        shares: np.ndarray,
        rng: np.random.Generator,
        pooled: ArrayLike = False,
    ) -> np.ndarray:
        """Thresholds at rough quantiles `shares` (groups, planes) of each filter's output.

        A filter is measured on one random sample, so that the groups suit loud and quiet ones, or
        on all the samples where `pooled` is true.
        """
        shape = len(shares), _LEVEL_DRAWS
        positions = self.starts[:, None] + rng.integers(self.lengths[:, None], size=shape)
        offsets = self.lags[:, None] * np.arange(self.taps.shape[1]) * (self.taps != 0)
        rows = rng.integers(len(samples), size=shape)
        rows = np.where(np.reshape(pooled, (-1, 1)), rows, rows[:, :1])
        values = samples[rows[..., None], positions[..., None] + offsets[:, None]]
        levels = np.sort(np.einsum("gdk,gk->gd", values, self.taps), axis=1)
        chosen = np.take_along_axis(levels, (shares * _LEVEL_DRAWS).astype(int), axis=1)
        # Nothing exceeds the top level of coarse data, so a threshold there is lowered. That of a
        # constant signal is kept, so that its plane shows rare spikes.
        return chosen - ((chosen == levels[:, -1:]) & (chosen > levels[:, :1]))


def draw_taps(turns: np.ndarray, level_share: float, rng: np.random.Generator) -> np.ndarray:
    """Taps for each group: the level, the named ones, or random ones that sum to 0.

    A group's turn is its place among those that read the same values, and decides its kind of
    filter. Turn 0 takes the level, which no other filter sees, and turn 1 a difference.
    """
    count = len(turns)
    pairs = np.arange(MAX_TAP_SUM // 2) < rng.integers(2, MAX_TAP_SUM // 2 + 1, size=(count, 1))
    places = rng.integers(rng.integers(3, MAX_TAPS + 1, size=(count, 1)), size=(2, *pairs.shape))
    ups, downs = ((places[..., None] == np.arange(MAX_TAPS)) & pairs[..., None]).sum(axis=2)
    # Rolling leading zeros to the end loses nothing and shortens the filter.
    first = (ups != downs).argmax(axis=1, keepdims=True)
    taps = np.take_along_axis(ups - downs, (first + np.arange(MAX_TAPS)) % MAX_TAPS, axis=1)
    named = np.array([np.pad(each, (0, MAX_TAPS - len(each))) for each in ((1,), *_NAMED_TAPS)])
    choice = np.searchsorted(
        np.cumsum([level_share, *_NAMED_TAPS.values()]), low_discrepancy(turns)
    )
    choice[(turns == 1) | (~taps.any(axis=1) & (choice == len(named)))] = 1
    return np.where((choice < len(named))[:, None], named[choice % len(named)], taps)


def tap_gaps(taps: np.ndarray) -> np.ndarray:
    """The number of lags from each filter's first tap to its last."""
    return taps.shape[1] - 1 - (taps[:, ::-1] != 0).argmax(axis=1)


def offsets(most_down: int, most_across: int, width: int, farthest: int) -> np.ndarray:
    """Distances to nearby pixels in lines of `width`, in one of each two opposite directions."""
    down, across = np.mgrid[: most_down + 1, -most_across : most_across + 1]
    distances = np.unique(down * width + across)
    return distances[(distances > 0) & (distances <= farthest)]


def low_discrepancy(turns: np.ndarray) -> np.ndarray:
    """A number in 0..1 for each turn, in golden-ratio steps, so that even a few spread evenly."""
    return turns * 0.618034 % 1


def stratified(count: int, rng: np.random.Generator) -> np.ndarray:
    """For each of `count` groups, a random number in each quarter of 0..1."""
    return (np.arange(N_PLANES) + rng.random((count, N_PLANES))) / N_PLANES


def count_group_sizes(
    n_features: int, n_regions: np.ndarray, n_needed: int, constraints: Constraints
) -> list[int]:
    """The channels in each count-pooled group, for `n_features` or as many as fit the board.

    `n_regions` is the cycle of the groups' numbers of regions. Groups are made smaller if that is
    the only way to have `n_needed` of them.
    """
    size = constraints.group_size
    wanted = np.resize(n_regions, int(n_features / size / n_regions.mean()))
    sizes = constraints.group_sizes(constraints.n_fitting(wanted, size, "count"))
    if len(sizes) >= n_needed:
        return sizes
    if total := constraints.n_channels:
        return [len(part) for part in np.array_split(range(total), min(total, n_needed))]
    wanted, size = np.resize(n_regions, n_needed), max(1, sum(sizes) // n_needed)
    while size > 1 and constraints.n_fitting(wanted, size, "count") < n_needed:
        size -= 1
    return [size] * max(1, constraints.n_fitting(wanted, size, "count"))


def count_groups(
    filters: Filters,
    thresholds: np.ndarray,
    distances: np.ndarray,
    n_regions: np.ndarray,
    sizes: list[int],
    constraints: Constraints,
    rng: np.random.Generator,
) -> list[Group]:
    """Count-pooled groups. Each plane feeds four channels, which take from no step to all."""
    count = len(sizes)
    thresholds = thresholds[:, [1, 0, 3, 2]]  # A group of one channel gets a middling threshold.
    rules = rng.integers(1, 255, size=(count, MAX_CHANNELS))
    if constraints.rule is not None:
        rules[:] = constraints.rule
    # In this order even the smallest groups have a channel with no step, and then one with a step.
    depths = np.arange(MAX_CHANNELS) // N_PLANES ^ np.arange(MAX_CHANNELS) % 2
    steps = -(-depths * constraints.steps // 3)
    spans = -(-filters.lengths // np.resize(n_regions, count))
    return [
        filters.group(
            k,
            thresholds=thresholds[k],
            rules=rules[k, :size],
            steps=steps[:size],
            distances=distances[k],
            edges="ring" if is_ring else "zero",
            pool="count",
            width=filters.lengths[k],
            region=np.array([1, spans[k]]),
        )
        for k, (size, is_ring) in enumerate(zip(sizes, rng.random(count) < 0.5, strict=True))
    ]
