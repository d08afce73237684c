"""Measures a regressor: R² and the mean absolute error, overall and for each output."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.linear_model import RidgeCV
from sklearn.metrics import mean_absolute_error, r2_score
from sklearn.neighbors import KNeighborsRegressor

from cellfab.host.data import Dataset
from cellfab.host.evaluate.tasks.base import Outcomes, Score, margin_of_mean
from cellfab.model import Model, Tally


@dataclass(frozen=True)
class OutputScore:
    name: str
    r2: float | None
    """R² is undefined where the true values are all equal."""
    mean_absolute_error: float


@dataclass(frozen=True)
class RegressionScore(Score):
    """`r2` and `mean_absolute_error` are means over the outputs."""

    r2: float | None
    mean_absolute_error: float
    outputs: list[OutputScore]

    @property
    def figure(self) -> float | None:
        return self.r2


@dataclass(frozen=True)
class Regression(Outcomes):
    """`true` and `given` have a column for each output."""

    measure = "R²"

    names: list[str]
    true: np.ndarray
    given: np.ndarray

    @classmethod
    def of(cls, model: Model, data: Dataset, tally: Tally) -> Self:
        true, given = _columns(data.y), _columns(model.answers(tally))
        if true.shape != given.shape:
            raise ValueError(
                f"{data.files[0]}: {true.shape[1]} target(s), but the model gives "
                f"{given.shape[1]}; name each one's column with --label"
            )
        return cls(model.score_names, true, given)

    def score(self, clusters: np.ndarray) -> RegressionScore:
        varies = np.ptp(self.true, axis=0) > 0
        errors = mean_absolute_error(self.true, self.given, multioutput="raw_values").tolist()
        pairs = zip(self.true.T, self.given.T, varies, strict=True)
        r2s = [float(r2_score(true, given)) if varied else None for true, given, varied in pairs]
        r2 = interval = None
        if varies.all():
            # 1 - R² is a ratio of sums, and its logarithm has a far more even error than it does.
            missed = 1 - self.merits(self.true, self.given)
            spread = 1 - self.merits(self.true, self.true.mean(axis=0)[None])
            ratio = float(missed.mean())
            reach, _ = margin_of_mean(missed / max(ratio, 1e-30) - spread, clusters)
            low, high = 1 - ratio * np.exp([min(reach, 20), -reach])
            r2, interval = 1 - ratio, (float(low), float(high)) if reach < np.inf else None
        outputs = list(map(OutputScore, self.names, r2s, errors))
        return RegressionScore(len(self.true), interval, r2, float(np.mean(errors)), outputs)

    @property
    def errors(self) -> np.ndarray:
        """Several outputs may differ in their units, so each counts in its standard deviations."""
        spread = self.true.std(axis=0) if len(self.names) > 1 else 1
        return (np.abs(self.given - self.true) / np.where(spread > 0, spread, 1)).mean(axis=1)

    @property
    def severity(self) -> np.ndarray:
        return -self.merits(self.true, self.given)

    def describe(self, sample: int) -> str:
        rows = zip(self.names, self.true[sample], self.given[sample], strict=True)
        return "; ".join("{} {}, predicted {}".format(name, *_apart(*pair)) for name, *pair in rows)

    def peers(self, sample: int) -> dict[str, np.ndarray]:
        values = {
            "near the true value": self.true[sample],
            "near the prediction": self.given[sample],
        }
        count = max(1, len(self.true) // 20)
        return {
            name: np.argsort(-self.merits(self.true, value[None]))[:count]
            for name, value in values.items()
        }

    @staticmethod
    def merits(y: np.ndarray, output: np.ndarray) -> np.ndarray:
        variance = _columns(y).var(axis=0)
        squares = np.square(_columns(output) - _columns(y))
        return 1 - (squares / np.where(variance > 0, variance, 1)).mean(axis=1)

    @staticmethod
    def simple_model() -> BaseEstimator:
        return RidgeCV(np.logspace(-3, 5, 17))

    @staticmethod
    def baselines(
        stored: np.ndarray, known: np.ndarray, asked: np.ndarray, wanted: np.ndarray
    ) -> dict[str, float]:
        outputs = {
            "nearest_neighbour": KNeighborsRegressor(1).fit(stored, known).predict(asked),
            "mean": _columns(known).mean(axis=0)[None],
        }
        return {name: float(Regression.merits(wanted, out).mean()) for name, out in outputs.items()}


def _apart(true: float, given: float) -> tuple[str, str]:
    """Two values with enough digits to show how they differ, however far from zero they lie."""
    ratio = max(abs(true), abs(given)) / abs(true - given) if true != given else 1
    digits = max(4, 2 + int(np.log10(ratio) + 1))
    return f"{true:.{digits}g}", f"{given:.{digits}g}"


def _columns(values: np.ndarray | None) -> np.ndarray:
    floats = np.asarray(values, float)
    return floats.reshape(len(floats), -1)
