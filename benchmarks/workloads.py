"""Generated inputs of any size, to which no default was tuned."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification

from cellfab import CorpseClassifier, ReservoirClassifier

Samples = tuple[np.ndarray, np.ndarray]


def table(count: int) -> Samples:
    """24 float columns, and five classes of three clusters each."""
    shape = {"n_informative": 12, "n_classes": 5, "n_clusters_per_class": 3}
    X, y = make_classification(count, 24, **shape, class_sep=1.5, random_state=7)
    return X.round(4), y


def scribbles(count: int) -> Samples:
    """Eight Lissajous figures, moved and turned, in 24 x 24 grey pixels."""
    rng = np.random.default_rng(7)
    labels = np.arange(count)[:, None] % 8
    t = np.linspace(0, 2 * np.pi, 160)
    phase, turn = rng.normal(0.7, 0.3, (count, 1)), rng.normal(0, 0.25, (count, 1))
    path = np.sin((1 + labels % 2) * t + phase) + 1j * np.sin((1 + labels // 2) * t)
    path = path * np.exp(1j * turn) * rng.uniform(4, 7, turn.shape) + 12 + 12j
    path += rng.uniform(-2, 2, (count, 2)).view(complex)
    images = np.zeros((count, 24, 24), np.uint8)
    ink = rng.integers(90, 256, path.shape)
    images[np.arange(count)[:, None], path.real.astype(int), path.imag.astype(int)] = ink
    return images, labels.ravel()


def chirps(count: int, length: int = 256) -> Samples:
    """One channel of noise, over a tone that sweeps at one of four rates."""
    rng = np.random.default_rng(7)
    labels = np.arange(count)[:, None] % 4
    t = np.arange(length) / length
    turns = length / 16 * (t + labels * t**2 / 2) + rng.random((count, 1))
    tone = np.sin(2 * np.pi * turns)
    return (tone + rng.normal(size=tone.shape))[:, None], labels.ravel()


def write(samples: Samples, stem: Path) -> Path:
    """A table as CSV, and anything else as npz."""
    X, y = samples
    path = stem.with_suffix(".csv" if X.ndim == 2 else ".npz")
    if X.ndim == 2:
        pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv(path, index=False)
    else:
        np.savez(path, X=X, y=y)
    return path


class Workload(NamedTuple):
    name: str
    samples: Callable[[int], Samples]
    estimator: Callable[..., Any]
    sizes: tuple[int, int]
    """Small and usual; the third size is ten times the usual one."""


def corpse(n_cells: int | None = None) -> CorpseClassifier:
    return CorpseClassifier(n_cells, random_state=0)


def image_reservoir() -> ReservoirClassifier:
    return ReservoirClassifier("image", random_state=0)


def series_reservoir(n_channels: int | None = None) -> ReservoirClassifier:
    return ReservoirClassifier("series", n_channels=n_channels, random_state=0)


BY_SAMPLES = (
    Workload("CORPSE, table", table, corpse, (200, 20_000)),
    Workload("reservoir, images", scribbles, image_reservoir, (200, 2000)),
    Workload("reservoir, series", chirps, series_reservoir, (40, 500)),
)
BY_MODEL = (
    Workload("CORPSE, cells", table, corpse, (50, 500)),
    # The first 32 channels have the shortest filters, so they are no tenth of 320.
    Workload("reservoir, channels", lambda count: chirps(count, 32), series_reservoir, (16, 64)),
)
