"""Measures a detector: AUC, and the false alarms and anomalies found at its threshold.

As in scikit-learn, a label is 1 for a normal sample and -1 for an anomaly.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OutlierMixin
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import NearestNeighbors

from cellfab.host.data import Dataset
from cellfab.host.evaluate.tasks.base import Outcomes, Score, share_interval
from cellfab.model import Model, Tally


@dataclass(frozen=True)
class DetectionScore(Score):
    """A figure is None if the samples that it needs are absent."""

    auc: float | None
    normal: int
    anomalies: int
    false_alarms: float | None
    """The share of the normal samples that were called anomalies."""
    found: float | None
    """The share of the anomalies that were called so."""

    @property
    def figure(self) -> float | None:
        return self.auc


@dataclass(frozen=True)
class Detection(Outcomes):
    """`decision` is that of `decision_function`, so it is negative for an alarm."""

    measure = "AUC"

    is_normal: np.ndarray
    decision: np.ndarray

    @classmethod
    def of(cls, model: Model, data: Dataset, tally: Tally) -> Self:
        return cls(np.equal(np.asarray(data.y), 1), model.decision(tally))

    def score(self, clusters: np.ndarray) -> DetectionScore:
        is_normal, auc, interval = self.is_normal, None, None
        normal, anomalous = self.decision[is_normal], self.decision[~is_normal]
        if len(normal) and len(anomalous):
            auc = float(roc_auc_score(is_normal, self.decision))
            # The AUC is a mean over either kind of sample, and is as uncertain as the rarer one.
            interval = (
                share_interval(_shares_above(anomalous, normal), clusters[~is_normal])
                if len(anomalous) <= len(normal)
                else share_interval(_shares_above(-normal, -anomalous), clusters[is_normal])
            )
        alarms = (float(np.mean(each < 0)) if len(each) else None for each in (normal, anomalous))
        return DetectionScore(len(is_normal), interval, auc, len(normal), len(anomalous), *alarms)

    @property
    def errors(self) -> np.ndarray:
        return self.is_normal == (self.decision < 0)

    @property
    def severity(self) -> np.ndarray:
        return np.abs(self.decision)

    def describe(self, sample: int) -> str:
        what = "a false alarm" if self.is_normal[sample] else "a missed anomaly"
        return f"{what}, with the score {self.decision[sample]:,.0f}"

    def peers(self, sample: int) -> dict[str, np.ndarray]:
        return {
            "normal": np.flatnonzero(self.is_normal),
            "anomalies": np.flatnonzero(~self.is_normal),
        }

    @staticmethod
    def output(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
        return estimator.decision_function(X)

    @staticmethod
    def merits(y: np.ndarray, output: np.ndarray) -> np.ndarray:
        """For each anomaly, the share of the normal samples that score higher."""
        require_anomalies(y)
        return _shares_above(output[y == -1], output[y == 1])

    @staticmethod
    def simple_model() -> BaseEstimator:
        return _NearestNormal()

    @staticmethod
    def baselines(
        stored: np.ndarray, known: np.ndarray, asked: np.ndarray, wanted: np.ndarray
    ) -> dict[str, float]:
        closeness = _NearestNormal().fit(stored[known == 1]).decision_function(asked)
        return {"nearest_neighbour": float(roc_auc_score(wanted == 1, closeness))}


def require_anomalies(y: np.ndarray) -> None:
    """Detectors can be compared only on samples of both kinds."""
    if set(np.unique(y).tolist()) != {1, -1}:
        raise ValueError(
            "comparing detectors needs normal samples and some anomalies, labelled 1 and -1; "
            "on the command line, add labelled anomalies and name the other label with --normal"
        )


class _NearestNormal(OutlierMixin, BaseEstimator):
    def fit(self, X: np.ndarray, y: object = None) -> Self:
        self.neighbours_ = NearestNeighbors(n_neighbors=1, algorithm="brute").fit(X)
        return self

    def decision_function(self, X: np.ndarray) -> np.ndarray:
        return -self.neighbours_.kneighbors(X)[0][:, 0]


def _shares_above(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    """For each value, the share of the others that are greater. A tie counts a half."""
    ordered = np.sort(others)
    places = ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")
    return 1 - places / 2 / len(others)
