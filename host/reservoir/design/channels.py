"""Draws the random parts of a group of channels: its filter, its thresholds and its rules."""

from typing import Any, NamedTuple

import numpy as np

from cellfab.host.reservoir.design.constraints import Constraints
from cellfab.model import Group
from cellfab.model.reservoir import MAX_CHANNELS, MAX_TAP_SUM, MAX_TAPS, N_PLANES

_LEVEL_DRAWS = 64
"""Filtered values from which a group's thresholds are taken."""
_NAMED_TAPS = {
    (1,): 0.06,
    (-1, 1): 0.16,
    (-1, -1, 1, 1): 0.04,
    (-1, -1, -1, 1, 1, 1): 0.04,
    (-1, -1, -1, -1, 1, 1, 1, 1): 0.04,
    (-1, 2, -1): 0.04,
    (-1, -1, 2, 2, -1, -1): 0.04,
    (-1, -1, -1, 2, 2, 2, -1, -1, -1): 0.04,
}
"""The level, a difference, and smoothed slopes and bends, each with its share of the groups."""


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
        self, samples: np.ndarray, shares: np.ndarray, rng: np.random.Generator
    ) -> np.ndarray:
        """Thresholds at rough quantiles `shares` (groups, planes) of each filter's output.

        Each filter is measured on one random sample.
        """
        shape = len(shares), _LEVEL_DRAWS
        positions = self.starts[:, None] + rng.integers(self.lengths[:, None], size=shape)
        offsets = self.lags[:, None] * np.arange(self.taps.shape[1]) * (self.taps != 0)
        rows = rng.integers(len(samples), size=(len(shares), 1, 1))
        values = samples[rows, positions[..., None] + offsets[:, None]]
        levels = np.sort(np.einsum("gdk,gk->gd", values, self.taps), axis=1)
        chosen = np.take_along_axis(levels, (shares * _LEVEL_DRAWS).astype(int), axis=1)
        # Nothing exceeds the top level of coarse data, so a threshold there is lowered. That of a
        # constant signal is kept, so that its plane shows rare spikes.
        return chosen - ((chosen == levels[:, -1:]) & (chosen > levels[:, :1]))


def draw_taps(count: int, rng: np.random.Generator) -> np.ndarray:
    """Taps for `count` filters: the named ones in their shares, and random ones that sum to 0."""
    pairs = np.arange(MAX_TAP_SUM // 2) < rng.integers(2, MAX_TAP_SUM // 2 + 1, size=(count, 1))
    places = rng.integers(rng.integers(3, MAX_TAPS + 1, size=(count, 1)), size=(2, *pairs.shape))
    ups, downs = ((places[..., None] == np.arange(MAX_TAPS)) & pairs[..., None]).sum(axis=2)
    # Rolling leading zeros to the end loses nothing and shortens the filter.
    first = (ups != downs).argmax(axis=1, keepdims=True)
    taps = np.take_along_axis(ups - downs, (first + np.arange(MAX_TAPS)) % MAX_TAPS, axis=1)
    named = np.array([np.pad(each, (0, MAX_TAPS - len(each))) for each in _NAMED_TAPS])
    choice = np.searchsorted(np.cumsum([*_NAMED_TAPS.values()]), low_discrepancy(count, start=0.1))
    choice[~taps.any(axis=1) & (choice == len(named))] = 1
    if count > 1 and choice.all():
        choice[-1] = 0  # No other filter sees a constant offset.
    return np.where((choice < len(named))[:, None], named[choice % len(named)], taps)


def tap_gaps(taps: np.ndarray) -> np.ndarray:
    """The number of lags from each filter's first tap to its last."""
    return taps.shape[1] - 1 - (taps[:, ::-1] != 0).argmax(axis=1)


def low_discrepancy(count: int, start: float = 0.0) -> np.ndarray:
    """Numbers in 0..1, a golden ratio apart, of which even the first few are evenly spread."""
    return (start + np.arange(count) * 0.618034) % 1


def stratified(count: int, rng: np.random.Generator) -> np.ndarray:
    """For each of `count` groups, a random number in each quarter of 0..1."""
    return (np.arange(N_PLANES) + rng.random((count, N_PLANES))) / N_PLANES


def count_group_sizes(
    n_features: int, n_regions: np.ndarray, constraints: Constraints
) -> list[int]:
    """The channels in each count-pooled group, for `n_features` or as many as fit the board.

    `n_regions` is the cycle of the groups' numbers of regions.
    """
    size = constraints.group_size
    wanted = constraints.cycle(n_regions, int(n_features / size / n_regions.mean()))
    return constraints.group_sizes(constraints.n_fitting(wanted, size, "count"))


def count_groups(
    samples: np.ndarray,
    filters: Filters,
    distances: np.ndarray,
    n_regions: np.ndarray,
    sizes: list[int],
    constraints: Constraints,
    rng: np.random.Generator,
) -> list[Group]:
    """Count-pooled groups. Each plane feeds four channels, which take from no step to all."""
    count = len(sizes)
    thresholds = filters.quantiles(samples, stratified(count, rng), rng)
    rules = rng.integers(1, 255, size=(count, MAX_CHANNELS))
    if constraints.rule is not None:
        rules[:] = constraints.rule
    steps = -(-(np.arange(MAX_CHANNELS) // N_PLANES) * constraints.steps // 3)
    steps = np.roll(steps, -N_PLANES)  # The channels with no step go last: a small group has none.
    spans = -(-filters.lengths // constraints.cycle(n_regions, count))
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
