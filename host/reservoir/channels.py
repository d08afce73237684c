"""Drawing channels at random: their filters, their thresholds and their cells."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from cellfab.model import Group
from cellfab.model.reservoir import MAX_CHANNELS, MAX_TAP_SUM, MAX_TAPS, N_PLANES

_LEVEL_DRAWS = 64
_SMOOTHED = (
    (-1, -1, 1, 1),
    (-1, -1, -1, 1, 1, 1),
    (-1, -1, -1, -1, 1, 1, 1, 1),
    (-1, 2, -1),
    (-1, -1, 2, 2, -1, -1),
    (-1, -1, -1, 2, 2, 2, -1, -1, -1),
)


@dataclass(frozen=True)
class Cells:
    """What a user has fixed about the channels."""

    n_channels: int | None
    steps: int
    """The most that a channel takes."""
    rule: int | None

    @property
    def per_group(self) -> int:
        """Without steps, a group has only its planes to tell its channels apart."""
        return MAX_CHANNELS if self.steps else N_PLANES

    def cycle(self, pattern: ArrayLike, n_groups: int) -> np.ndarray:
        """An item for each group. Items change every 16 channels, whatever the groups' size."""
        return np.resize(np.repeat(pattern, MAX_CHANNELS // self.per_group), n_groups)

    def group_sizes(self, default_groups: int) -> list[int]:
        total = self.n_channels or max(default_groups, 1) * self.per_group
        return [min(self.per_group, total - first) for first in range(0, total, self.per_group)]


class Rows(NamedTuple):
    """For each group, the row of levels that it encodes. `taps` is padded with zeros."""

    starts: np.ndarray
    lengths: np.ndarray
    taps: np.ndarray
    lags: np.ndarray


def draw_taps(count: int, rng: np.random.Generator) -> np.ndarray:
    """Filters: the level itself, a lag, a smoothed slope or bend, or random taps that sum to 0."""
    pairs = np.arange(MAX_TAP_SUM // 2) < rng.integers(2, MAX_TAP_SUM // 2 + 1, size=(count, 1))
    places = rng.integers(rng.integers(3, MAX_TAPS + 1, size=(count, 1)), size=(2, *pairs.shape))
    ups, downs = ((places[..., None] == np.arange(MAX_TAPS)) & pairs[..., None]).sum(axis=2)
    taps = ups - downs
    # Rolling leading zeros to the end loses nothing and shortens the filter.
    taps = np.take_along_axis(
        taps, (np.arange(MAX_TAPS) + (taps != 0).argmax(axis=1)[:, None]) % MAX_TAPS, 1
    )
    bank = np.array(
        [np.pad(each, (0, MAX_TAPS - len(each))) for each in ((1,), (-1, 1), *_SMOOTHED)]
    )
    shares = [0.06, 0.16, *[0.04] * len(_SMOOTHED)]
    choice = np.searchsorted(np.cumsum(shares), evenly(count, start=0.1))
    choice[~taps.any(axis=1) & (choice == len(bank))] = 1
    if count > 1 and choice.all():
        choice[-1] = 0  # Every other filter is blind to a constant offset.
    return np.where((choice < len(bank))[:, None], bank[choice % len(bank)], taps)


def evenly(count: int, start: float = 0.0) -> np.ndarray:
    """Golden-ratio steps round 0 to 1, so that even a few groups get their shares of each kind."""
    return (start + np.arange(count) * 0.618034) % 1


def tap_counts(taps: np.ndarray) -> np.ndarray:
    return taps.shape[1] - (taps[:, ::-1] != 0).argmax(axis=1)


def log_uniform(tops: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """An integer from 1 to each top."""
    tops = np.maximum(tops.astype(int), 1)
    return np.minimum(((tops + 1) ** rng.random(tops.shape)).astype(int), tops)


def strata(count: int, rng: np.random.Generator) -> np.ndarray:
    """For each of `count` groups, a random number in each quarter of 0 to 1."""
    return (np.arange(N_PLANES) + rng.random((count, N_PLANES))) / N_PLANES


def level_quantiles(
    samples: np.ndarray, rows: Rows, quantiles: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Thresholds at rough `quantiles` (groups, planes) of the levels of a random sample each."""
    shape = len(quantiles), _LEVEL_DRAWS
    cells = rows.starts[:, None] + rng.integers(rows.lengths[:, None], size=shape)
    offsets = rows.lags[:, None] * np.arange(rows.taps.shape[1]) * (rows.taps != 0)
    values = samples[
        rng.integers(len(samples), size=(shape[0], 1, 1)), cells[..., None] + offsets[:, None]
    ]
    levels = np.sort(np.einsum("gdk,gk->gd", values, rows.taps), axis=1)
    chosen = np.take_along_axis(levels, (quantiles * _LEVEL_DRAWS).astype(int), axis=1)
    # The top level of coarse data would give an empty plane. That of a flat line is kept, so that
    # the plane shows rare spikes.
    return chosen - ((chosen == levels[:, -1:]) & (chosen > levels[:, :1]))


def counting_groups(
    samples: np.ndarray,
    rows: Rows,
    *,
    distances: np.ndarray,
    windows: np.ndarray,
    sizes: list[int],
    cells: Cells,
    rng: np.random.Generator,
) -> list[Group]:
    """Count-pooled groups whose planes each feed one channel of every depth, from no step up."""
    count = len(sizes)
    thresholds = level_quantiles(samples, rows, strata(count, rng), rng)
    rules = rng.integers(1, 255, size=(count, MAX_CHANNELS))
    if cells.rule is not None:
        rules[:] = cells.rule
    steps = -(-(np.arange(MAX_CHANNELS) // N_PLANES) * cells.steps // 3)
    steps = np.roll(steps, -N_PLANES)  # So that a small group has cells too.
    n_taps, spans = tap_counts(rows.taps), -(-rows.lengths // windows)
    return [
        Group(
            start=rows.starts[k],
            length=rows.lengths[k],
            taps=rows.taps[k, : n_taps[k]],
            lag=rows.lags[k],
            thresholds=thresholds[k],
            rules=rules[k, :size],
            steps=steps[:size],
            distances=distances[k],
            edges="ring" if is_ring else "zero",
            pool="count",
            width=rows.lengths[k],
            region=np.array([1, spans[k]]),
        )
        for k, (size, is_ring) in enumerate(zip(sizes, rng.random(count) < 0.5, strict=True))
    ]
