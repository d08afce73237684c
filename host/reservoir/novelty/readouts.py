"""Linear readouts whose scores measure a distance from normal samples' features.

Each class keeps its random draws and its unit, so that the distances of different fits compare.
"""

from typing import Final

import numpy as np

from cellfab.host.learn.novelty.clusters import clusters
from cellfab.model import Linear

_FLOOR = 1.5
"""This many mean deviations are added to each feature's own, lest a quiet feature dominate."""
_RIDGE = 0.0005
"""Directions that hold more than this share of the normal samples' variance are shrunk."""
_DOUBT = 8
"""A cluster's radius is estimated as if it had so many more samples, at the usual distance."""
_TOP = 7
"""The largest weight of a prototype, which both widths hold."""
_AIMED_GAIN = 0.5
"""The length of a projection that points at noise, beside that of a random one."""
_WHITENED_ROWS = 512
_WEIGHT_SPREAD = {4: 3, 8: 24}
"""The root mean square of a projection's weights, by their width."""


class Projections:
    """Random projections of the whitened features, whose magnitudes add up to a distance.

    That approximates the Mahalanobis distance: what varies among normal samples counts for little.
    A few projections point at `decoys`, the features of noise, which a random one may miss.
    """

    measure: Final = "sum"

    def __init__(
        self, features: np.ndarray, decoys: np.ndarray, n_scores: int, rng: np.random.Generator
    ) -> None:
        self._features, self._decoys = features, decoys
        self._directions = rng.standard_normal((features.shape[1], n_scores), np.float32)

    def fit(self, rows: np.ndarray, bits: int) -> Linear:
        spaced = np.linspace(0, len(rows) - 1, min(len(rows), _WHITENED_ROWS)).astype(int)
        features = self._features[rows[spaced]].astype(np.float32)
        mean, spread = features.mean(axis=0), features.std(axis=0)
        gain = 1 / (spread + _FLOOR * (spread.mean() or 1))
        gain /= np.sqrt(np.square(gain).mean())
        points = (features - mean) * gain
        variances, mixes = np.linalg.eigh(points @ points.T)
        variances = variances.clip(min=1e-6 * variances.max() + 1e-12)
        removed = (1 - (1 + variances / (_RIDGE * variances.sum())) ** -0.5) / variances

        def whitened(columns: np.ndarray) -> np.ndarray:
            return columns - points.T @ ((mixes * removed) @ (mixes.T @ (points @ columns)))

        aimed = whitened(((self._decoys - mean) * gain).T)
        aimed *= _AIMED_GAIN / (np.sqrt(np.square(aimed).mean(axis=0)) + 1e-9)
        directions = whitened(np.hstack([aimed, self._directions[:, len(self._decoys) :]]))
        top = 2 ** (bits - 1) - 1
        weights = np.rint(directions.T * gain * _WEIGHT_SPREAD[bits]).clip(-top, top)
        bias = -np.rint(weights @ mean.astype(float))
        return Linear(weights.astype(int), bias.astype(int), bits)


class Prototypes:
    """Each score is minus the distance to a centre, in units of that cluster's own radius.

    A squared distance is linear in features that are bits. With `is_code`, a 0 tells as much as a
    1. Otherwise a feature that is missing counts for more than a stray one, or else a blank image
    would be close to every centre.
    """

    measure: Final = "nearest"

    def __init__(
        self,
        features: np.ndarray,
        labels: np.ndarray,
        n_scores: int,
        rng: np.random.Generator,
        *,
        is_code: bool,
    ) -> None:
        self._features, self._labels, self._n_scores = features, labels, n_scores
        self._is_code, self._seed = is_code, int(rng.integers(2**31))
        self._unit = 0.0  # The first fit sets it for all.

    def fit(self, rows: np.ndarray, bits: int) -> Linear:
        points, labels = self._features[rows].astype(np.float32), self._labels[rows]
        centres, handicaps, nearest = clusters(points, labels, self._n_scores, self._seed)
        sizes = np.bincount(nearest)
        squares = np.bincount(nearest, points.sum(axis=1)) - sizes * np.square(centres).sum(axis=1)
        usual = squares.sum() / len(rows) + 1
        radii = (squares + _DOUBT * usual) / (sizes + _DOUBT)
        self._unit = self._unit or _TOP * (radii.min() + usual / 10)
        gains = self._unit / (radii + usual / 10)
        # For a bit x, (x - c) ** 2 is c ** 2 - 2 * (c - 1 / 2) * x.
        neutral = 1 / 2 if self._is_code else 1 / 8 + 3 / 4 * centres.mean(axis=1, keepdims=True)
        weights = np.rint(2 * gains[:, None] * (centres - neutral)).clip(-_TOP, _TOP)
        bias = (weights * centres).sum(axis=1) + gains * (squares / sizes + handicaps * radii)
        return Linear(weights.astype(int), -np.rint(bias).astype(int), bits)
