"""The integer filter bank. This is its specification, and faster versions are tested against it."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from cellfab.model.base import POSITIVE, require_in
from cellfab.model.front_end import SignalStage

COEFFICIENT_BITS = 14
FRACTION_BITS = 13
"""A coefficient is unsigned, and stands for a number from 0 up to 2."""
GUARD_BITS = 8
"""Fraction bits of a filter's state, which keep a faint input above the rounding."""
LOG_FRACTION_BITS = 3
_MOST_DAMPING = 1.4
"""More would make the highest of only a few bands unstable."""


@dataclass(frozen=True, eq=False, kw_only=True)
class FilterBank(SignalStage, tag="filter-bank"):
    """Measures the strength of each axis in some bands of frequency, once in every `hop` steps.

    The input is `n_axes` series of `length` values. A filter takes each value less the one before
    it if `emphasis` is set, and otherwise less the first, so it starts at rest. Each band is a
    state-variable filter with a gain near 1 at its centre. It is run twice for each time step,
    which keeps it stable up to half the sampling rate. Its states are int32, and its products are
    rounded down:

        low += frequency * band
        band += frequency * (damping * (input - band) - low)

    A hop's output is `log_level` of the sum of |band| after each of its steps, or `floor` if that
    is more. If `hop` does not divide `length`, the first steps only settle the filters. The output
    has a series for each band of each axis. With `means`, an axis's bands are followed by its mean
    in each hop, rounded down.
    """

    n_axes: int
    length: int
    hop: int
    frequencies: np.ndarray
    dampings: np.ndarray
    emphasis: bool
    means: bool
    floor: int = 0

    def __post_init__(self) -> None:
        self._keep_integers("n_axes", POSITIVE, ())
        self._keep_integers("length", POSITIVE, ())
        self._keep_integers("hop", range(1, self.length + 1), ())
        self._keep_integers("frequencies", range(2**COEFFICIENT_BITS), (None,))
        self._keep_integers("dampings", range(2**COEFFICIENT_BITS), self.frequencies.shape)
        require_in("the number of bands", len(self.frequencies), POSITIVE)
        self._keep_integers("floor", range(64 << LOG_FRACTION_BITS), ())
        self._require_type("emphasis", bool)
        self._require_type("means", bool)

    @classmethod
    def of_bands(
        cls, centres: np.ndarray, widths: np.ndarray, *, length: int, most_hops: int, **fields: Any
    ) -> Self:
        """A bank whose bands' centres and widths are given as shares of the sampling rate."""
        # A filter runs at twice the sampling rate.
        coefficients = 2 * np.sin(np.pi * centres / 2), np.minimum(widths / centres, _MOST_DAMPING)
        frequencies, dampings = np.rint(np.array(coefficients) * 2**FRACTION_BITS).astype(int)
        hop = max(length // most_hops, length // (most_hops + 1) + 1)
        return cls(length=length, hop=hop, frequencies=frequencies, dampings=dampings, **fields)

    @property
    def grid(self) -> tuple[int, int]:
        return self.n_axes * (len(self.frequencies) + self.means), self.length // self.hop

    @property
    def host_step(self) -> str:
        bands = f"{len(self.frequencies)} frequency bands" + " and the average" * self.means
        return f"a filter bank ({bands} of each axis, every {self.hop:,} time steps)"

    def __call__(self, values: np.ndarray) -> np.ndarray:
        series = values.reshape(len(values), self.n_axes, self.length).astype(np.int64)
        inputs = (
            np.diff(series, prepend=series[..., :1]) if self.emphasis else series - series[..., :1]
        )
        low = band = np.zeros((*series.shape[:2], len(self.frequencies)), np.int32)
        sums = np.zeros((*band.shape, self.grid[1]), np.int64)
        for step in range(self.length):
            value = (inputs[..., step, None] << GUARD_BITS).astype(np.int32)
            for _ in range(2):
                low = low + _times(self.frequencies, band)
                band = band + _times(self.frequencies, _times(self.dampings, value - band) - low)
            if (since := step - self.length % self.hop) >= 0:
                sums[..., since // self.hop] += np.abs(band.astype(np.int64))
        return self.output(values, sums)

    def output(self, values: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """The stage's rows, from its input and the sums of shape (samples, axes, bands, hops)."""
        rows = np.maximum(log_level(sums), self.floor)
        if self.means:
            series = values.reshape(len(values), self.n_axes, 1, self.length)
            hops = series[..., self.length % self.hop :].reshape(*series.shape[:3], -1, self.hop)
            rows = np.concatenate([rows, hops.sum(axis=-1, dtype=np.int64) // self.hop], axis=2)
        return rows.reshape(len(values), -1).astype(np.int16)


def log_level(sums: np.ndarray) -> np.ndarray:
    """About 8 * log2(sums + 1): the place of the leading 1, and then the three bits below it."""
    value = sums + 1
    place = np.searchsorted(1 << np.arange(1, 63), value, side="right")
    fraction = (value << LOG_FRACTION_BITS >> place) % 2**LOG_FRACTION_BITS
    return (place << LOG_FRACTION_BITS) + fraction


def _times(coefficients: np.ndarray, states: np.ndarray) -> np.ndarray:
    return (coefficients * states >> FRACTION_BITS).astype(np.int32)
