"""Lets a default pass smoothly from one value to another as the data grows."""

import numpy as np


def ramp(size: float, start: float, stop: float) -> float:
    """0 up to `start` and 1 from `stop` on. Between them, each doubling of `size` adds the same."""
    return float(np.log(np.clip(size, start, stop) / start) / np.log(stop / start))


def blend(first: float, second: float, share: float) -> float:
    """The value that lies `share` of the way from `first` to `second`, on a logarithmic scale."""
    return first ** (1 - share) * second**share
