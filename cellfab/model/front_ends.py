"""The reservoirs' front ends: from rows, images or series to the samples that a board takes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cellfab.model.base import INT16, FrontEnd, require_in
from cellfab.model.scaling import Kind, Scaling

_POSITIVE = range(1, 2**31)


@dataclass(frozen=True, eq=False)
class CellEncoder(FrontEnd):
    """Cell i is `(x[columns[i]] > thresholds[i]) ^ flips[i]`; a NaN reads as its column's `fill`.

    That covers rounding, thermometer codes, SimExp and random cell maps.
    """

    columns: np.ndarray
    thresholds: np.ndarray
    flips: np.ndarray
    fill: np.ndarray

    def __post_init__(self) -> None:
        self._keep_integers("columns", range(len(self.fill)), (None,))
        self._keep_integers("flips", range(2), self.columns.shape)
        object.__setattr__(self, "flips", self.flips.astype(bool))
        if self.thresholds.shape != self.columns.shape or self.fill.ndim != 1:
            raise ValueError("a cell encoder needs a threshold a cell and a fill a column")

    @property
    def is_bit(self) -> np.ndarray:
        return np.ones(len(self.columns), bool)

    @property
    def host_step(self) -> str | None:
        as_given = np.array_equal(self.columns, np.arange(len(self.fill))) and not self.flips.any()
        return None if as_given and (self.thresholds == 0.5).all() else "encoding values as cells"

    def __call__(self, X: np.ndarray) -> np.ndarray:
        if X.dtype.kind == "f" and (missing := np.isnan(X)).any():
            X = np.where(missing, self.fill, X)
        return ((X.take(self.columns, axis=1) > self.thresholds) ^ self.flips).astype(np.int16)


@dataclass(frozen=True, eq=False)
class ImageFront(FrontEnd):
    """Images of `shape`, averaged over squares of `factor` pixels a side, then line after line.

    All pixels share the one column of `scaling`.
    """

    shape: np.ndarray
    factor: int
    scaling: Scaling

    def __post_init__(self) -> None:
        self._keep_integers("shape", _POSITIVE, (2,))
        self._keep_integers("factor", _POSITIVE, ())
        require_in("the number of scaled columns", len(self.scaling.kind), (1,))

    @property
    def grid(self) -> tuple[int, int]:
        """Height and width of the image that the board sees."""
        height, width = self.shape.tolist()
        return -(-height // self.factor), -(-width // self.factor)

    @property
    def is_bit(self) -> np.ndarray:
        return np.repeat(self.scaling.is_bit, np.prod(self.grid))

    @property
    def host_step(self) -> str | None:
        return "averaging images down" if self.factor > 1 else self.scaling.host_step

    def __call__(self, X: np.ndarray) -> np.ndarray:
        images = average_down(X.reshape(len(X), *self.shape), self.factor, axes=(1, 2))
        return _scaled(self.scaling, images.reshape(len(X), -1))


@dataclass(frozen=True, eq=False)
class SeriesFront(FrontEnd):
    """Series, each of shape (channels, time), as `conform` leaves them, channel after channel.

    Each channel has a scaling of one column. `ragged` says that the training series differed in
    length, so that an array of any width is welcome.
    """

    length: int
    factor: int
    normalise: bool
    ragged: bool
    scalings: tuple[Scaling, ...]

    def __post_init__(self) -> None:
        self._keep_integers("length", _POSITIVE, ())
        self._keep_integers("factor", _POSITIVE, ())
        object.__setattr__(self, "scalings", tuple(self.scalings))
        if {len(scaling.kind) for scaling in self.scalings} != {1}:
            raise ValueError("a series front end needs a scaling of one column for each channel")

    @property
    def grid(self) -> tuple[int, int]:
        """Channels and length of the series that the board sees."""
        return len(self.scalings), -(-self.length // self.factor)

    @property
    def is_bit(self) -> np.ndarray:
        return np.zeros(np.prod(self.grid), bool)

    @property
    def n_series(self) -> int:
        return len(self.scalings)

    @property
    def host_step(self) -> str | None:
        steps = [
            self.ragged and "stretching series to one length",
            self.factor > 1 and "averaging series down",
            self.normalise and "normalising each series",
            *(scaling.host_step for scaling in self.scalings),
        ]
        return ", ".join(dict.fromkeys(step for step in steps if step)) or None

    def __call__(self, X: np.ndarray | Sequence[np.ndarray]) -> np.ndarray:
        series = conform(X, self.length, self.factor, self.normalise)
        return np.hstack([_scaled(each, series[:, k]) for k, each in enumerate(self.scalings)])


def conform(
    X: np.ndarray | Sequence[np.ndarray], length: int, factor: int, normalise: bool
) -> np.ndarray:
    """Bring series to one length, average runs of `factor` values, and normalise each if asked.

    A series ends at its last value that is not NaN, and is stretched to `length` by linear
    interpolation between the values that it has, which also closes its gaps.
    """
    if not (isinstance(X, np.ndarray) and X.shape[2] == length) or np.isnan(X).any():
        X = np.array([_stretched(series, length) for series in X])
    X = average_down(X, factor, axes=(2,))
    if normalise:
        X = X - X.mean(axis=2, keepdims=True, dtype=float)
        spread = X.std(axis=2, keepdims=True)
        X = X / np.where(spread > 0, spread, np.inf)
    return X


def recorded_length(series: np.ndarray) -> int:
    """The length of a (channels, time) series without the NaN that pads its end."""
    return int(np.flatnonzero(~np.isnan(series).all(axis=0)).max(initial=0)) + 1


def _stretched(series: np.ndarray, length: int) -> np.ndarray:
    times = np.linspace(0, recorded_length(series) - 1, length)
    stretched = np.full((len(series), length), np.nan)
    for channel, values in enumerate(series):
        if len(known := np.flatnonzero(~np.isnan(values))):
            stretched[channel] = np.interp(times, known, values[known])
    return stretched


def average_down(X: np.ndarray, factor: int, axes: tuple[int, ...]) -> np.ndarray:
    """Means of runs of `factor` values along each axis; the last run may be shorter."""
    for axis in axes if factor > 1 else ():
        starts = np.arange(0, X.shape[axis], factor)
        sizes = np.diff(starts, append=X.shape[axis]).reshape(-1, *[1] * (X.ndim - axis - 1))
        X = np.add.reduceat(X, starts, axis=axis, dtype=float) / sizes
    return X


def _scaled(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    if scaling.kind[0] == Kind.INTEGER and np.can_cast(values.dtype, np.int16):
        return values.astype(np.int16)
    if scaling.kind[0] == Kind.INTEGER and values.dtype.kind == "i":
        return values.clip(INT16[0], INT16[-1]).astype(np.int16)
    return scaling(values.reshape(-1, 1)).reshape(values.shape)
