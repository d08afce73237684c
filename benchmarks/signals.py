"""Generates time series whose targets are the quantities that made them."""

from collections.abc import Callable

import numpy as np
from datasets import Split
from scipy.signal import lfilter

Made = tuple[np.ndarray, np.ndarray]
"""Clean series, as (samples, axes, time), and their targets."""
_NOISE = 0.2
_TIME = np.linspace(0, 1, 200)


def _draw(rng: np.random.Generator, low: float, high: float, n: int, axes: int = 1) -> np.ndarray:
    return rng.uniform(low, high, (n, axes, 1))


def _wave(rng: np.random.Generator, cycles: np.ndarray, time: np.ndarray = _TIME) -> np.ndarray:
    return np.sin(2 * np.pi * (cycles * time + rng.random(cycles.shape)))


def _pulse(centres: np.ndarray) -> np.ndarray:
    return 2 * np.exp(-(((_TIME - centres) / 0.025) ** 2))


def frequency(rng: np.random.Generator, n: int) -> Made:
    cycles = _draw(rng, 3, 30, n)
    return _draw(rng, 0.5, 2, n) * _wave(rng, cycles), cycles


def amplitude(rng: np.random.Generator, n: int) -> Made:
    """Of a fast tone, beside a slow one of any strength."""
    size, hum = _draw(rng, 0.2, 2, n), _draw(rng, 0, 2, n) * _wave(rng, _draw(rng, 1, 5, n))
    return size * _wave(rng, _draw(rng, 15, 30, n)) + hum, size


def decay(rng: np.random.Generator, n: int) -> Made:
    rate = _draw(rng, 1, 8, n)
    return _draw(rng, 2, 4, n) * np.exp(-rate * _TIME) * _wave(rng, _draw(rng, 8, 20, n)), rate


def delay(rng: np.random.Generator, n: int) -> Made:
    """Between a pulse and its echo."""
    start, gap = _draw(rng, 0.1, 0.4, n), _draw(rng, 0.08, 0.5, n)
    return _pulse(start) + 0.6 * _pulse(start + gap), gap


def onset(rng: np.random.Generator, n: int) -> Made:
    """The moment of a pulse."""
    start = _draw(rng, 0.1, 0.9, n)
    return _draw(rng, 0.6, 1.5, n) * _pulse(start), start


def memory(rng: np.random.Generator, n: int) -> Made:
    """The coefficient of an autoregression."""
    poles = rng.uniform(-0.5, 0.95, n)
    rows = [lfilter([1], [1, -pole], rng.normal(size=(1, len(_TIME)))) for pole in poles]
    return np.array(rows), poles


def load(rng: np.random.Generator, n: int) -> Made:
    """Of three axes, the amplitude of one times the frequency of another."""
    sizes, cycles = _draw(rng, 0.5, 2, n, 3), _draw(rng, 5, 20, n, 3)
    return sizes * _wave(rng, cycles), sizes[:, 0] * cycles[:, 1]


def tilt(rng: np.random.Generator, n: int) -> Made:
    """Of six shaking axes, the level of one plus the drift of another."""
    levels, drifts = _draw(rng, -1, 1, n, 6), _draw(rng, -1, 1, n, 6)
    time = _TIME[::2]
    shaking = 0.5 * _wave(rng, _draw(rng, 5, 20, n, 6), time)
    return levels + drifts * (2 * time - 1) + shaking, levels[:, 4] + drifts[:, 1]


def lag(rng: np.random.Generator, n: int) -> Made:
    """Between the pulses on two axes."""
    start, gap = _draw(rng, 0.3, 0.7, n), _draw(rng, -0.2, 0.2, n)
    return np.hstack([_pulse(start), _pulse(start + gap)]), gap


def whine(rng: np.random.Generator, n: int) -> Made:
    """The frequency of a high tone, in a series three times as long as the board takes."""
    cycles = _draw(rng, 600, 1200, n)
    return _draw(rng, 0.5, 2, n) * _wave(rng, cycles, np.linspace(0, 1, 3000)), cycles


SETS: dict[str, Callable[[np.random.Generator, int], Made]] = {
    make.__name__: make
    for make in (frequency, amplitude, decay, delay, onset, memory, load, tilt, lag, whine)
}


def split(name: str, seed: int, n_train: int = 500, n_test: int = 500) -> Split:
    rng = np.random.default_rng(seed)
    X, y = SETS[name](rng, n_train + n_test)
    X, y = X + rng.normal(0, _NOISE, X.shape), y.ravel()
    return Split(X[:n_train], y[:n_train], X[n_train:], y[n_train:])
