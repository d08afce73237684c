"""What a reservoir's design has to respect: the user's settings, and the board's memory."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cellfab.capacity import Capacity
from cellfab.model.reservoir import MAX_CHANNELS, N_PLANES
from cellfab.program.costs import group_words, words_for_groups

_FENCE_SHARE = 1 / 24
"""The share of the memory that is kept for a novelty's fences."""


@dataclass(frozen=True)
class Constraints:
    """`n_channels`, `steps` and `rule` are the estimator's. With no `capacity`, any size fits.

    `n_classes` and `bits` describe the readout, whose weights take most of the board's memory.
    `n_novelty` further scores measure novelty.
    """

    n_channels: int | None
    steps: int
    rule: int | None
    capacity: Capacity | None = None
    n_classes: int = 2
    bits: int = 4
    n_novelty: int = 0

    @property
    def max_values(self) -> int:
        """The most int16 values that a sample may have."""
        return 2**31 if self.capacity is None else self.capacity.sample_bytes // 2

    @property
    def group_size(self) -> int:
        """Channels in a full group. With no steps, channels differ only in their planes."""
        return MAX_CHANNELS if self.steps else N_PLANES

    def cycle(self, pattern: ArrayLike, n_groups: int) -> np.ndarray:
        """Repeat a pattern over the groups, moving on every 16 channels whatever their size."""
        return np.resize(np.repeat(pattern, MAX_CHANNELS // self.group_size), n_groups)

    def group_sizes(self, default_groups: int) -> list[int]:
        """The channels in each group: `n_channels` in all, or else so many full groups."""
        total = self.n_channels or max(default_groups, 1) * self.group_size
        return [min(self.group_size, total - first) for first in range(0, total, self.group_size)]

    def n_fitting(self, n_regions: np.ndarray | list[int], n_channels: int, pool: str) -> int:
        """How many of a list of groups fit the board's memory, given the regions in each."""
        if self.capacity is None:
            return len(n_regions)
        n_scores = self.n_classes + self.n_novelty
        room = words_for_groups(self.capacity, n_scores) * (1 - _FENCE_SHARE * bool(self.n_novelty))
        sizes = {"n_channels": n_channels, "n_classes": n_scores, "bits": self.bits}
        words = [group_words(n_regions=int(count), pool=pool, **sizes) for count in n_regions]
        return int((np.cumsum(words) <= room).sum())
