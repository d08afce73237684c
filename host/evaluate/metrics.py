"""How well a classifier does on labelled data."""

import warnings
from dataclasses import dataclass

import numpy as np
from sklearn.metrics import cohen_kappa_score, confusion_matrix, precision_recall_fscore_support

from cellfab.host.data import Dataset
from cellfab.host.data.errors import check_limits, listed
from cellfab.host.data.labels import distinct_labels
from cellfab.host.evaluate.board import tally_of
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
    kappa: float | None
    """Cohen's kappa, which is undefined when labels and predictions are all of one class."""
    samples: int
    correct: int
    classes: list[ClassScore]
    """The model's classes, then any others that the data has, which count as errors."""
    confusion: np.ndarray
    """How many samples of each true class (row) were given each class (column)."""


def score(model: Model, data: Dataset, port: str | None = None) -> Score:
    """Measure a classifier on the host, or on the board on `port`."""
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
    given = model.readout.similarity(tally_of(model, data, port)).argmax(axis=1)

    confusion = confusion_matrix(true, given, labels=np.arange(len(index)))
    # Each distinct (true, given) pair stands for all its samples, so the cost is not per sample.
    pairs = np.nonzero(confusion)
    how = {"labels": np.arange(len(index)), "sample_weight": confusion[pairs]}
    with warnings.catch_warnings(action="ignore"):  # An undefined kappa is NaN, with a warning.
        kappa = cohen_kappa_score(*pairs, **how)
    ratios = precision_recall_fscore_support(*pairs, **how, zero_division=0)[:3]
    classes = list(map(ClassScore, index, *np.array(ratios).tolist(), confusion.sum(1).tolist()))
    correct, defined = int(confusion.trace()), None if np.isnan(kappa) else float(kappa)
    return Score(correct / len(true), defined, len(true), correct, classes, confusion)
