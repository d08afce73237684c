"""The reservoirs' conversions: from rows, images, series or bit sequences to int16 samples."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cellfab.model import arrays
from cellfab.model.arrays import Batch
from cellfab.model.base import INT16, POSITIVE, require_in
from cellfab.model.front_end import Conversion
from cellfab.model.scaling import Kind, Scaling


@dataclass(frozen=True, eq=False)
class CellEncoder(Conversion, tag="cell-encoder"):
    """Turns a row of values into the first generation of a flat reservoir.

    Bit i is `(x[columns[i]] > thresholds[i]) ^ flips[i]`, and a NaN reads as its column's `fill`.
    That covers rounding, thermometer codes, SimExp and random maps of the bits.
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
            raise ValueError("a cell encoder needs one threshold per bit and one fill per column")

    @property
    def is_bit(self) -> np.ndarray:
        return np.ones(len(self.columns), bool)

    @property
    def host_step(self) -> str | None:
        as_given = np.array_equal(self.columns, np.arange(len(self.fill))) and not self.flips.any()
        return None if as_given and (self.thresholds == 0.5).all() else "encoding values as cells"

    def __call__(self, X: Batch) -> np.ndarray:
        X = np.asarray(X)
        if X.dtype.kind == "f" and (missing := np.isnan(X)).any():
            X = np.where(missing, self.fill, X)
        return ((X.take(self.columns, axis=1) > self.thresholds) ^ self.flips).astype(np.int16)


@dataclass(frozen=True, eq=False)
class Images(Conversion, tag="images"):
    """Averages images of `shape` over squares of `factor` pixels a side, and scales them.

    All pixels share the one column of `scaling`. A sample holds them line after line.
    """

    shape: np.ndarray
    factor: int
    scaling: Scaling

    def __post_init__(self) -> None:
        self._keep_integers("shape", POSITIVE, (2,))
        self._keep_integers("factor", POSITIVE, ())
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

    def __call__(self, X: Batch) -> np.ndarray:
        images = average_down(np.reshape(X, (len(X), *self.shape)), self.factor, axes=(1, 2))
        return _scaled(self.scaling, images.reshape(len(X), -1))


@dataclass(frozen=True, eq=False)
class Series(Conversion, tag="series"):
    """Applies `conform` to series of shape (axes, time), and scales each axis.

    A sample holds one axis after another. `ragged` says that the training series differed in
    length, so that an array of any length is accepted. With `excerpt`, only so many time steps
    from the middle are kept.
    """

    length: int
    factor: int
    normalise: bool
    ragged: bool
    scalings: tuple[Scaling, ...]
    excerpt: int | None = None

    def __post_init__(self) -> None:
        self._keep_integers("length", POSITIVE, ())
        self._keep_integers("factor", POSITIVE, ())
        if self.excerpt is not None:
            self._keep_integers("excerpt", range(1, -(-self.length // self.factor) + 1), ())
        object.__setattr__(self, "scalings", tuple(self.scalings))
        if {len(scaling.kind) for scaling in self.scalings} != {1}:
            raise ValueError("series need a scaling of one column for each axis")

    @property
    def grid(self) -> tuple[int, int]:
        """Axes and length of the series that the board sees."""
        return len(self.scalings), self.excerpt or -(-self.length // self.factor)

    @property
    def is_bit(self) -> np.ndarray:
        return np.zeros(np.prod(self.grid), bool)

    @property
    def n_axes(self) -> int:
        return len(self.scalings)

    @property
    def host_step(self) -> str | None:
        steps = [
            self.ragged and "stretching series to one length",
            self.factor > 1 and f"averaging series down {self.factor} to 1",
            self.excerpt and f"keeping the middle {self.excerpt:,} of {self.length:,} time steps",
            self.normalise and "normalising each series",
            *(scaling.host_step for scaling in self.scalings),
        ]
        return ", ".join(dict.fromkeys(step for step in steps if step)) or None

    def checked(self, X: ArrayLike, shape: tuple[int, ...]) -> Batch:
        if arrays.is_listed(X):
            return arrays.as_series_list(X, self.n_axes)
        values = arrays.as_numbers(X)
        if not self.ragged:
            arrays.require_shape(values, shape)
        values = values.reshape(len(values), -1, values.shape[-1])
        arrays.require_axes(values.shape[1], self.n_axes)
        return values

    def __call__(self, X: Batch) -> np.ndarray:
        series = conform(X, self.length, self.factor, self.normalise)
        if self.excerpt:
            series = series[..., (series.shape[2] - self.excerpt) // 2 :][..., : self.excerpt]
        return np.hstack([_scaled(each, series[:, k]) for k, each in enumerate(self.scalings)])


@dataclass(frozen=True, eq=False)
class BitSequences(Conversion, tag="bit-sequences"):
    """Passes on bits of shape (sequences, time, n_bits), or (n, n_bits) for single steps."""

    n_bits: int

    def __post_init__(self) -> None:
        self._keep_integers("n_bits", POSITIVE, ())

    @property
    def is_bit(self) -> np.ndarray:
        return np.ones(self.n_bits, bool)

    def checked(self, X: ArrayLike, shape: tuple[int, ...]) -> Batch:
        bits = arrays.as_bits(X, "X")
        if bits.shape[-1] != self.n_bits:
            raise ValueError(f"X has {bits.shape[-1]} inputs, not {self.n_bits}")
        return bits

    def __call__(self, X: Batch) -> np.ndarray:
        return np.asarray(X, np.int16)


def conform(X: Batch, length: int, factor: int, normalise: bool) -> np.ndarray:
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
    """The length of a series of shape (axes, time) without the NaN that pads its end."""
    return int(np.flatnonzero(~np.isnan(series).all(axis=0)).max(initial=0)) + 1


def _stretched(series: np.ndarray, length: int) -> np.ndarray:
    """Interpolate one series to `length`. An axis that has no value at all stays NaN."""
    times = np.linspace(0, recorded_length(series) - 1, length)
    stretched = np.full((len(series), length), np.nan)
    for axis, values in enumerate(series):
        if len(known := np.flatnonzero(~np.isnan(values))):
            stretched[axis] = np.interp(times, known, values[known])
    return stretched


def average_down(X: np.ndarray, factor: int, axes: tuple[int, ...]) -> np.ndarray:
    """Means of runs of `factor` values along each axis; the last run may be shorter."""
    for axis in axes if factor > 1 else ():
        starts = np.arange(0, X.shape[axis], factor)
        sizes = np.diff(starts, append=X.shape[axis]).reshape(-1, *[1] * (X.ndim - axis - 1))
        X = np.add.reduceat(X, starts, axis=axis, dtype=float) / sizes
    return X


def _scaled(scaling: Scaling, values: np.ndarray) -> np.ndarray:
    """Apply a scaling of one column to every value. Integers skip the float arithmetic."""
    if scaling.kind[0] == Kind.INTEGER and np.can_cast(values.dtype, np.int16):
        return values.astype(np.int16)
    if scaling.kind[0] == Kind.INTEGER and values.dtype.kind == "i":
        return values.clip(INT16[0], INT16[-1]).astype(np.int16)
    return scaling(values.reshape(-1, 1)).reshape(values.shape)
