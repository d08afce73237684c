"""What every task has to say about a model's answers."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats
from sklearn.base import BaseEstimator

from cellfab.host.data import Dataset
from cellfab.model import Model, Tally


@dataclass(frozen=True)
class Score(ABC):
    """A task's figures on some samples."""

    samples: int
    interval: tuple[float, float] | None
    """The 95% confidence interval of `figure`."""

    @property
    @abstractmethod
    def figure(self) -> float | None:
        """The task's main measure, in which higher is better; None if these samples lack one."""


class Outcomes(ABC):
    """What a model made of each labelled sample. The static methods serve any estimator."""

    measure: ClassVar[str]
    """The name of the main measure."""

    @classmethod
    @abstractmethod
    def of(cls, model: Model, data: Dataset, tally: Tally) -> Self: ...

    @abstractmethod
    def score(self, clusters: np.ndarray) -> Score:
        """Sum up. Samples that are not independent share their code in `clusters`."""

    @property
    @abstractmethod
    def errors(self) -> np.ndarray:
        """Each sample's error: 1 or 0 for a wrong or a right verdict, or how far off a value is."""

    @property
    def severity(self) -> np.ndarray:
        """Ranks the samples that have an error, the worst highest."""
        return self.errors

    @abstractmethod
    def describe(self, sample: int) -> str:
        """What a sample was and what the model said, in a phrase."""

    @abstractmethod
    def peers(self, sample: int) -> dict[str, np.ndarray]:
        """Two named sets of samples: those like the truth, and those like the model's answer."""

    @staticmethod
    def output(estimator: BaseEstimator, X: ArrayLike) -> np.ndarray:
        """The estimator's output that `merits` judges."""
        return estimator.predict(X)

    @staticmethod
    @abstractmethod
    def merits(y: np.ndarray, output: np.ndarray) -> np.ndarray:
        """Terms whose mean is the main measure. Two models' terms pair up for a test."""

    @staticmethod
    @abstractmethod
    def simple_model() -> BaseEstimator:
        """A plain model of standardised columns, for an ablation to set beside the cells."""

    @staticmethod
    @abstractmethod
    def baselines(
        stored: np.ndarray, known: np.ndarray, asked: np.ndarray, wanted: np.ndarray
    ) -> dict[str, float]:
        """The main measure on the rows `asked` of trivial models of the rows `stored`."""


def share_interval(shares: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """Wilson's 95% interval for a mean of terms from 0 to 1, allowing for clusters.

    Samples of one file or one stretch of a recording tend to be right or wrong together. Their
    effective number comes from how much the clusters' means differ.
    """
    mean, count = shares.mean(), float(len(shares))
    reach, n_clusters = margin_of_mean(shares - mean, clusters)
    z = stats.norm.ppf(0.975)
    if 1 < n_clusters < count and reach > 0:
        count = np.clip(mean * (1 - mean) * (z / reach) ** 2, n_clusters, count)
    z2 = z**2 / count
    centre, reach = mean + z2 / 2, np.sqrt(z2 * mean * (1 - mean) + z2**2 / 4)
    low, high = np.clip((centre + np.array([-reach, reach])) / (1 + z2), 0, 1).round(9).tolist()
    return low, high


def margin_of_mean(deviations: np.ndarray, clusters: np.ndarray) -> tuple[float, int]:
    """Half the width of a mean's 95% interval by Student's t over clusters, and their number."""
    sums = np.bincount(np.unique(clusters, return_inverse=True)[1], deviations)
    if len(sums) < 2:
        return np.inf, 1
    error = np.sqrt(sums @ sums * len(sums) / (len(sums) - 1)) / len(deviations)
    return float(stats.t.ppf(0.975, len(sums) - 1) * error), len(sums)
