"""The reservoir for images: distances that reach across lines, and pools over squares or bands."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from cellfab.capacity import MAX_COUNT, MAX_DISTANCE, MAX_LENGTH, MAX_REGION
from cellfab.host.inference.reservoir import Extractor
from cellfab.host.reservoir import channels
from cellfab.host.reservoir.budget import Budget
from cellfab.host.reservoir.channels import Cells, Rows
from cellfab.model import Group, Scaling
from cellfab.model.conversions import Images, average_down
from cellfab.model.reservoir import MAX_CHANNELS, N_PLANES

_ANY_FEATURES = 16_000
_COUNT_FEATURES = 4096
_BANDS = (1, 1, 1, 4)
_SURVEYED = 2000
_PROBED = 48
"""Images on which a candidate channel's firing rate is measured."""
_CLOCKS = 15_800
"""For a sparse image of up to 28 x 28 pixels, and in proportion for a larger one."""
_GROUP_CLOCKS = 60


class Style(NamedTuple):
    lag_share: float
    """Of the groups, which see edges in place of levels."""
    firing: tuple[float, float]
    """The share of its windows in which a channel should fire."""
    windows_a_side: tuple[float, ...]
    """Of successive groups. Large windows find what may lie anywhere."""


_SPARSE = Style(lag_share=0.0, firing=(0.04, 0.2), windows_a_side=(7,))
_DENSE = Style(lag_share=0.8, firing=(0.04, 0.3), windows_a_side=(7, 4.5, 7, 3))


@dataclass(frozen=True)
class Survey:
    """What the design takes from the training images."""

    height: int
    width: int
    background: int
    ink: int
    """The level farthest from the background, outliers aside."""
    is_sparse: bool
    """Whether two pixels in three are background, and that is the lightest or darkest level."""
    lines: range
    """All but the margins in which hardly anything varies."""
    farthest: int
    """The longest distance that the board allows."""

    @classmethod
    def of(cls, samples: np.ndarray, conversion: Images, budget: Budget) -> "Survey":
        height, width = conversion.grid
        seen = samples[:: -(-len(samples) // _SURVEYED)]
        ordered = np.sort(seen, axis=None)
        tail = len(ordered) // 1000
        low, middle, high = ordered[[tail, len(ordered) // 2, -1 - tail]].tolist()
        if low == high:
            low, high = ordered[[0, -1]].tolist()
        background, ink = (high, low) if high - middle < middle - low else (low, high)
        near = np.abs(ordered.astype(np.int32) - background) <= abs(ink - background) // 32
        variation = seen.var(axis=0).reshape(height, width).sum(axis=1)
        busy = np.flatnonzero(variation >= 0.1 * variation.mean())
        lines = range(busy[0], busy[-1] + 1)
        farthest = MAX_DISTANCE if budget.capacity else height * width + 1
        return cls(height, width, background, ink, near.mean() > 2 / 3, lines, farthest)

    @property
    def style(self) -> Style:
        return _SPARSE if self.is_sparse else _DENSE

    @property
    def windows(self) -> np.ndarray:
        """The height and width of each of the style's windows, from the smallest."""
        sides = np.array([self.height, self.width])
        sizes = np.rint(sides / np.array(self.style.windows_a_side)[:, None])
        return np.minimum(sizes.clip(2, MAX_REGION), -(-sides // 2)).astype(int)

    def offsets(self, radius: int) -> np.ndarray:
        """Distances to the pixels up to `radius` away, in one of each two opposite directions."""
        down, across = np.mgrid[: min(radius, self.height - 1) + 1, -radius : radius + 1]
        offsets = np.unique(down * self.width + across)
        return offsets[(offsets > 0) & (offsets <= self.farthest)]


def fit_conversion(images: np.ndarray, budget: Budget) -> Images:
    """Average the images down if the board cannot take them whole."""
    shape, factor = np.array(images.shape[1:]), 1
    limit = budget.sample_values
    if limit < shape.prod() <= min(MAX_LENGTH, 16 * limit) and _fit_scaling(images).is_bit[0]:
        limit = MAX_LENGTH
    while (-(-shape // factor)).prod() > limit:
        factor += 1
    return Images(shape, factor, _fit_scaling(average_down(images, factor, axes=(1, 2))))


def _fit_scaling(images: np.ndarray) -> Scaling:
    return Scaling.fit(images.reshape(-1, 1), ranks=False)


def shifted_views(conversion: Images, shifts: int) -> np.ndarray | None:
    """Where each pixel comes from when an image is moved; the edge repeats. Unmoved is first."""
    height, width = conversion.grid
    moves = np.array(sorted(range(-shifts, shifts + 1), key=abs))[:, None]
    lines = (np.arange(height) + moves).clip(0, height - 1)
    cells = (np.arange(width) + moves).clip(0, width - 1)
    views = lines[:, None, :, None] * width + cells[None, :, None, :]
    return views.reshape(-1, height * width) if shifts else None


def draw_any_groups(
    samples: np.ndarray,
    survey: Survey,
    cells: Cells,
    budget: Budget,
    *,
    spares: int,
    rng: np.random.Generator,
) -> list[list[Group]]:
    """Each group, followed by `spares` others that differ from it only in rules and steps."""
    count = -(-(cells.n_channels or _ANY_FEATURES // 16) // cells.per_group)
    frames = _draw_frames(samples, survey, cells, count, rng)
    windows = np.array([frame.grid[0] * frame.grid[1] for frame in frames])
    clocks = [(f.length + f.distances.sum() + 3) * len(f.taps) + _GROUP_CLOCKS for f in frames]
    fitting = min(
        budget.fitting(windows, cells.per_group, "any"),
        (windows.cumsum() * cells.per_group <= _ANY_FEATURES).sum(),
    )
    if survey.is_sparse and budget.capacity is not None:
        allowed = _CLOCKS * max(1, survey.height * survey.width / 28**2)
        fitting = min(fitting, (np.cumsum(clocks) <= allowed).sum())
    probes = samples[rng.integers(len(samples), size=_PROBED)]
    return [
        _populate(frame, size, 1 + spares, probes, survey.style, cells, rng)
        for frame, size in zip(frames, cells.group_sizes(int(fitting)), strict=False)
    ]


def _draw_frames(
    samples: np.ndarray, survey: Survey, cells: Cells, count: int, rng: np.random.Generator
) -> list[Group]:
    """Groups that lack only their channels. Their starts differ, so their windows overlap."""
    width, size, style = survey.width, survey.height * survey.width, survey.style
    window, choices = survey.windows[0], np.arange(len(survey.windows))
    windows = survey.windows[cells.cycle(choices, count)]
    radius = max(2, int(window.max()) // 2)
    is_lag = (channels.evenly(count) >= 1 - style.lag_share) & (survey.height > 2)
    lags = rng.choice(survey.offsets(radius // 2), count)
    towards_ink = 1 if survey.ink >= survey.background else -1
    sign = np.where(is_lag, rng.choice((-1, 1), count), towards_ink)
    taps = sign[:, None] * np.column_stack([np.ones(count, int), -is_lag.astype(int)])

    slack = int(window[0]) // 2 if len(survey.lines) > 8 else 0
    room = size - lags * is_lag
    lengths = np.minimum(len(survey.lines) - slack, room // width).clip(min=1) * width
    sideways = rng.integers(window[1], size=count) - window[1] // 2
    starts = (survey.lines.start + rng.integers(slack + 1, size=count)) * width + sideways
    starts = np.minimum(starts, room - lengths).clip(min=0)
    starts[0], lengths[0] = 0, size  # One group sees the margins too, in case they matter.

    shares = channels.strata(count, rng)
    if survey.is_sparse:
        span = abs(survey.ink - survey.background)
        thresholds = sign[:, None] * survey.background + (0.9 * shares**1.5 * span).astype(int)
    else:
        quantiles = np.where(is_lag[:, None], 0.65 + 0.33 * shares, shares)
        thresholds = channels.level_quantiles(
            samples, Rows(starts, lengths, taps, lags), quantiles, rng
        )
    offsets = survey.offsets(radius)
    return [
        Group(
            start=starts[k],
            length=lengths[k],
            taps=taps[k, : 1 + is_lag[k]],
            lag=lags[k],
            thresholds=thresholds[k],
            rules=np.zeros(1, int),
            steps=np.zeros(1, int),
            distances=rng.choice(offsets, cells.steps, replace=len(offsets) < cells.steps),
            edges="zero",
            pool="any",
            width=width,
            region=windows[k],
        )
        for k in range(count)
    ]


def _populate(
    frame: Group,
    size: int,
    copies: int,
    probes: np.ndarray,
    style: Style,
    cells: Cells,
    rng: np.random.Generator,
) -> list[Group]:
    """Fill copies of a frame with random channels that fire neither too rarely nor too often."""
    if not cells.steps or cells.rule is not None:
        steps = cells.steps - np.arange(size) // N_PLANES % (cells.steps + 1)
        return [replace(frame, rules=np.full(size, cells.rule or 0), steps=steps)]
    # Even rules leave an empty neighbourhood empty. A candidate is (steps - 1) * 256 + rule.
    candidates = rng.permutation(np.arange(0, 256 * cells.steps, 2)).reshape(-1, MAX_CHANNELS)
    trials = [replace(frame, rules=row % 256, steps=row // 256 + 1) for row in candidates]
    fired = Extractor(trials).dense(probes).reshape(len(probes), len(trials), -1, MAX_CHANNELS)
    rates = fired.mean(axis=(0, 2), dtype=np.float32).reshape(-1, N_PLANES)
    miss = np.maximum(style.firing[0] / (rates + 1e-6), rates / style.firing[1]).clip(min=1)
    order = np.argsort(miss, axis=0, kind="stable")
    best = np.take_along_axis(candidates.reshape(-1, N_PLANES), order, axis=0)
    rows = best.reshape(-1, MAX_CHANNELS)[:copies, :size]
    return [replace(frame, rules=row % 256, steps=row // 256 + 1) for row in rows]


def draw_count_groups(
    samples: np.ndarray, survey: Survey, cells: Cells, budget: Budget, rng: np.random.Generator
) -> list[Group]:
    """For textures: how often a pattern occurs, in the whole image or in bands of it."""
    size = survey.height * survey.width
    pattern = np.maximum(_BANDS, -(-size // MAX_COUNT))
    wanted = cells.cycle(pattern, int(_COUNT_FEATURES / cells.per_group / pattern.mean()))
    sizes = cells.group_sizes(budget.fitting(wanted, cells.per_group, "count"))
    count = len(sizes)
    taps, lags = channels.draw_taps(count, rng), rng.choice(survey.offsets(2), count)
    too_long = (channels.tap_counts(taps) - 1) * lags > size // 3
    taps[too_long] = 0
    taps[too_long, 0] = 1
    lengths = size - (channels.tap_counts(taps) - 1) * lags
    return channels.counting_groups(
        samples,
        Rows(np.zeros(count, int), lengths, taps, lags),
        distances=rng.choice(survey.offsets(3), (count, cells.steps)),
        windows=cells.cycle(pattern, count),
        sizes=sizes,
        cells=cells,
        rng=rng,
    )
