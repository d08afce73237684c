"""Groups that count a sample's values beyond their fences, so that the readout can reject it."""

from typing import NamedTuple

import numpy as np

from cellfab.capacity import MAX_COUNT, MAX_STAGES
from cellfab.host.learn.novelty.fences import fences
from cellfab.model import FrontEnd, Group
from cellfab.model.base import INT16
from cellfab.model.reservoir import MAX_CHANNELS

_ANY_OF_THREE, _ALL_OF_THREE = 254, 128


class Fence(NamedTuple):
    """A stretch of a sample, whose values should be above `low` and not above `high`."""

    start: int
    length: int
    low: int
    high: int
    steps: int
    """Each step of the automaton widens a breach threefold, so that a single value weighs more."""

    @property
    def distances(self) -> np.ndarray:
        distances = 3 ** np.arange(min(self.steps, MAX_STAGES))
        return distances[distances < self.length]

    @property
    def widening(self) -> int:
        return min(3 ** len(self.distances), self.length)

    def groups(self, n_pairs: int) -> list[Group]:
        """Pairs of channels: one is 1 around a high value, and the other 0 around a low one."""
        size = min(2 * n_pairs, MAX_CHANNELS)
        group = Group(
            start=self.start,
            length=self.length,
            taps=np.array([1]),
            lag=1,
            thresholds=np.array([self.high, self.low] * 2),
            rules=np.resize([_ANY_OF_THREE, _ALL_OF_THREE], size),
            steps=np.full(size, len(self.distances)),
            distances=self.distances,
            edges="ring",
            pool="count",
            width=self.length,
            region=np.array([1, min(self.length, MAX_COUNT)]),
        )
        return [group] * (2 * n_pairs // size)


def level_fences(front: FrontEnd, samples: np.ndarray, share: float, steps: int) -> list[Fence]:
    """A fence for each axis of a series, or one for an image that is not binary."""
    if front.is_bit.all():
        return []
    axes = samples.reshape(len(samples), front.n_axes or 1, -1)
    lows, highs = axes.min(axis=2), axes.max(axis=2)
    # A fence beyond an int16 moves in to where the scaling saturates, if no sample does.
    low, high = fences(lows, highs, share).clip(INT16[0] + 1, INT16[-1] - 1).astype(int)
    low, high = np.minimum(low, lows.min(axis=0)), np.maximum(high, highs.max(axis=0))
    length = axes.shape[2]
    return [Fence(k * length, length, low[k] - 1, high[k], steps) for k in range(len(low))]


def breach_count(groups: list[Group]) -> tuple[np.ndarray, int]:
    """Weights on these groups' features, and a bias, whose sum counts the breaches."""
    signs = np.resize([1, -1], sum(group.n_features for group in groups))
    return signs, sum(group.n_channels // 2 * group.length for group in groups)
