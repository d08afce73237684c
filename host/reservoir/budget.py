"""How large a reservoir may grow on the board that it is meant for."""

from dataclasses import dataclass

import numpy as np

from cellfab.capacity import Capacity
from cellfab.program.costs import group_words, words_for_groups

_UNLIMITED = 2**31


@dataclass(frozen=True)
class Budget:
    """A board's memory, or none, and the readout whose weights will fill it."""

    capacity: Capacity | None
    n_classes: int = 2
    bits: int = 4

    @property
    def sample_values(self) -> int:
        """The int16 values that a sample may have."""
        return _UNLIMITED if self.capacity is None else self.capacity.sample_bytes // 2

    def fitting(self, windows: np.ndarray | list[int], n_channels: int, pool: str) -> int:
        """How many of a list of groups fit, given the number of windows in each."""
        if self.capacity is None:
            return len(windows)
        words = [
            group_words(
                n_regions=int(count),
                n_channels=n_channels,
                pool=pool,
                n_classes=self.n_classes,
                bits=self.bits,
            )
            for count in windows
        ]
        return int((np.cumsum(words) <= words_for_groups(self.capacity, self.n_classes)).sum())
