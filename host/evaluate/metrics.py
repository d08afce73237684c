"""How well a classifier does on labelled data."""

import warnings
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from sklearn.metrics import cohen_kappa_score, confusion_matrix, precision_recall_fscore_support

from cellfab.host.data import Dataset
from cellfab.host.data.errors import check_limits, listed
from cellfab.host.data.labels import distinct_labels
from cellfab.host.evaluate.board import tally_of
from cellfab.host.evaluate.splits import Splitter
from cellfab.model import Model


@dataclass(frozen=True)
class ClassScore:
    """One class's figures. A ratio is 0 where its denominator is 0."""

    label: object
    precision: float
    recall: float
    f1: float
    samples: int


@dataclass(frozen=True)
class Score:
    accuracy: float
    interval: tuple[float, float]
    """The 95% confidence interval of the accuracy."""
    kappa: float | None
    """Cohen's kappa, which is undefined when labels and predictions are all of one class."""
    samples: int
    correct: int
    classes: list[ClassScore]
    """The model's classes, then any others that the data has, which count as errors."""
    confusion: np.ndarray
    """How many samples of each true class (row) were given each class (column)."""

    @property
    def worst_class(self) -> ClassScore:
        """Of the classes that have samples, the one with the lowest recall."""
        return min((one for one in self.classes if one.samples), key=lambda one: one.recall)


class Outcomes(NamedTuple):
    """What a classifier made of each labelled sample. Classes are indices into `labels`."""

    labels: list[object]
    true: np.ndarray
    similarity: np.ndarray

    @property
    def given(self) -> np.ndarray:
        return self.similarity.argmax(axis=1)


def outcomes_of(model: Model, data: Dataset, port: str | None = None) -> Outcomes:
    """Run a classifier on the host, or on the board on `port`."""
    assert data.y is not None
    known, (present, codes) = model.classes.labels.tolist(), distinct_labels(data.y)
    if not set(present) & set(known):
        raise ValueError(
            f"{data.files[0]}: its labels ({listed(present, 4)}) are none of the model's classes "
            f"({listed(known, 4)}); name the label column with --label"
        )
    check_limits(data.files[0], classes=len(present))
    index = {label: i for i, label in enumerate(dict.fromkeys([*known, *present]))}
    true = np.array([index[label] for label in present])[codes]
    return Outcomes(
        list(index), true, model.classes.similarity(tally_of(model, data, port), model.readout)
    )


def score(outcomes: Outcomes, clusters: np.ndarray) -> Score:
    """Sum up outcomes. Samples that are not independent share their code in `clusters`."""
    labels, true, given = outcomes.labels, outcomes.true, outcomes.given
    confusion = confusion_matrix(true, given, labels=np.arange(len(labels)))
    # Each distinct (true, given) pair stands for all its samples, so the cost is not per sample.
    pairs = np.nonzero(confusion)
    how = {"labels": np.arange(len(labels)), "sample_weight": confusion[pairs]}
    with warnings.catch_warnings(action="ignore"):  # An undefined kappa is NaN, with a warning.
        kappa = cohen_kappa_score(*pairs, **how)
    ratios = precision_recall_fscore_support(*pairs, **how, zero_division=0)[:3]
    classes = list(map(ClassScore, labels, *np.array(ratios).tolist(), confusion.sum(1).tolist()))
    correct, defined = int(confusion.trace()), None if np.isnan(kappa) else float(kappa)
    interval = accuracy_interval(true == given, clusters)
    return Score(correct / len(true), interval, defined, len(true), correct, classes, confusion)


def accuracy_interval(is_right: np.ndarray, clusters: np.ndarray) -> tuple[float, float]:
    """Wilson's 95% interval, on as many independent samples as the clusters are worth.

    Samples of one file or one stretch of a recording tend to be right or wrong together. Their
    effective number comes from how much the clusters' accuracies differ.
    """
    _, codes, sizes = np.unique(clusters, return_inverse=True, return_counts=True)
    accuracy, count = is_right.mean(), float(len(is_right))
    spread = np.square(np.bincount(codes, is_right) - accuracy * sizes).sum() / count**2
    if 1 < len(sizes) < count and spread > 0:
        variance = spread * len(sizes) / (len(sizes) - 1)
        few = (stats.norm.ppf(0.975) / stats.t.ppf(0.975, len(sizes) - 1)) ** 2
        count = np.clip(accuracy * (1 - accuracy) / variance * few, len(sizes), count)
    z2 = stats.norm.ppf(0.975) ** 2 / count
    centre, reach = accuracy + z2 / 2, np.sqrt(z2 * accuracy * (1 - accuracy) + z2**2 / 4)
    low, high = np.clip((centre + np.array([-reach, reach])) / (1 + z2), 0, 1).round(9).tolist()
    return low, high


def measure(model: Model, data: Dataset, port: str | None = None) -> Score:
    """A classifier's score on a whole dataset."""
    return score(outcomes_of(model, data, port), Splitter.of(data, 0).clusters)
