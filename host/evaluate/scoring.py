"""How well a classifier does on labelled data."""

from dataclasses import dataclass

import numpy as np

from cellfab.host.data import Dataset
from cellfab.host.data.labels import distinct_labels
from cellfab.host.data.limits import check_limits
from cellfab.host.data.sheet import listed
from cellfab.host.evaluate.applying import classify
from cellfab.host.learn.estimator import IntegerClassifier


@dataclass(frozen=True)
class ClassScore:
    """A ratio with nothing below the line is 0."""

    label: object
    samples: int
    precision: float
    recall: float
    f1: float


@dataclass(frozen=True)
class Score:
    accuracy: float
    kappa: float | None
    """Cohen's kappa, which is undefined when labels and predictions are all of one class."""
    samples: int
    correct: int
    classes: list[ClassScore]
    """The model's classes, then any others that the data has, which count as errors."""
    confusion: np.ndarray
    """Samples of each true class (row) that were given each class (column)."""


def score(classifier: IntegerClassifier, data: Dataset, port: str | None = None) -> Score:
    assert data.y is not None
    known = classifier.classes_.tolist()
    present, codes = distinct_labels(data.y)
    if not set(present) & set(known):
        raise ValueError(
            f"{data.files[0]}: its labels ({listed(present, 4)}) are none of the model's classes "
            f"({listed(known, 4)}); name the label column with --label"
        )
    index = {label: i for i, label in enumerate(dict.fromkeys([*known, *present]))}
    check_limits(data.files[0], classes=len(present))
    true = np.array([index[label] for label in present])[codes]
    predicted, _ = classify(classifier, data, port)
    pairs = np.bincount(true * len(index) + predicted, minlength=len(index) ** 2)
    return _score_of(list(index), pairs.reshape(len(index), -1))


def _score_of(labels: list[object], confusion: np.ndarray) -> Score:
    hits, actual, given = confusion.diagonal(), confusion.sum(axis=1), confusion.sum(axis=0)
    total, correct = int(actual.sum()), int(hits.sum())
    chance = float(actual / total @ (given / total))
    classes = [
        ClassScore(label, n, hit / max(m, 1), hit / max(n, 1), 2 * hit / max(n + m, 1))
        for label, hit, n, m in zip(labels, *np.array([hits, actual, given]).tolist(), strict=True)
    ]
    kappa = (correct / total - chance) / (1 - chance) if chance < 1 else None
    return Score(correct / total, kappa, total, correct, classes, confusion)
