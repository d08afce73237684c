"""Trains a classifier on a dataset, and measures it on samples that it did not see."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from sklearn.base import clone

from cellfab.host.data import Dataset
from cellfab.host.data.labels import distinct_labels
from cellfab.host.evaluate.ablation import Ablation, ablate
from cellfab.host.evaluate.baselines import baselines
from cellfab.host.evaluate.datasets import batch_of
from cellfab.host.evaluate.metrics import ClassScore, Outcomes, measure, outcomes_of, score
from cellfab.host.evaluate.splits import Splitter
from cellfab.host.learn.calibration import fit_logit_scale
from cellfab.host.learn.estimator import ModelClassifier
from cellfab.model import Model
from cellfab.model.arrays import Batch

_NEGLIGIBLE_SHARE = 0.02
"""Leaving out no more of the data than this is not worth a second training."""


@dataclass(frozen=True)
class Measurement:
    """Accuracy on samples that the measured model was not trained on."""

    accuracy: float
    interval: tuple[float, float]
    worst_class: ClassScore
    unmeasured_classes: list[object]
    """Classes of which no sample could be held out, or none is in the test files."""
    samples: int
    on: str
    """Either "test" or "held-out"."""
    split: str | None
    """How the held-out samples were chosen."""
    trained_on: int
    refitted: bool
    """Whether the classifier was then trained again, on all the samples."""
    baselines: dict[str, float]


def training_arrays(classifier: ModelClassifier, data: Dataset) -> tuple[Batch, np.ndarray]:
    """X as the classifier's `fit` takes it, and class indices."""
    assert data.y is not None
    any_length = classifier.get_params().get("kind") == "series"
    return batch_of(data, any_length=any_length), distinct_labels(data.y)[1]


def fit(
    classifier: ModelClassifier, data: Dataset, tell: Callable[[str], None] | None = None
) -> Model:
    """Train a copy of the classifier. The model records the names and how the files were read."""
    start, schema = time.monotonic(), data.schema
    model = clone(classifier).fit(training_arrays(classifier, data)[0], data.y).model_
    if tell:
        tell(f"trained on {len(data):,} samples in {time.monotonic() - start:.1f} s")
    names, units = (schema.feature_names, schema.units) if schema.named else ((), ())
    front = replace(model.front, names=names, units=units if any(units) else ())
    return replace(model, front=front, reading=schema.to_dict())


def fit_and_measure(
    classifier: ModelClassifier,
    data: Dataset,
    test: Dataset | None,
    *,
    share: float,
    seed: int,
    tell: Callable[[str], None],
) -> tuple[Model, Measurement | None]:
    """Train on all the data. With no `test`, a first training holds out a `share`."""
    splitter = Splitter.of(data if test is None else test, seed)
    train, measured, clusters = data, test, splitter.clusters
    if test is None and len((split := splitter.hold_out(share))[1]):
        train, measured, clusters = data.take(split[0]), data.take(split[1]), clusters[split[1]]
    model = fit(classifier, train, tell)
    if measured is None:
        return model, None
    outcomes = outcomes_of(model, measured)
    result = score(outcomes, clusters)
    cooling = 1.0 if test is not None or splitter.is_plain else _cooling(model, outcomes)
    refit = len(train) < (1 - _NEGLIGIBLE_SHARE) * len(data) - 0.5
    if refit:
        model = fit(classifier, data, tell)
    head = replace(model.classes, logit_scale=cooling * model.classes.logit_scale)
    return replace(model, head=head), Measurement(
        accuracy=result.accuracy,
        interval=result.interval,
        worst_class=result.worst_class,
        unmeasured_classes=[one.label for one in result.classes if not one.samples],
        samples=len(measured),
        on="held-out" if test is None else "test",
        split=splitter.method if test is None else None,
        trained_on=len(train),
        refitted=refit,
        baselines=baselines(train, measured),
    )


def _cooling(model: Model, held_out: Outcomes) -> float:
    """The factor, at most 1, that calibrates a model's logits on held-out samples.

    An estimator calibrates itself on random folds, which flatter it as a random hold-out would.
    """
    logits, factors = held_out.similarity * model.classes.logit_scale, np.geomspace(1, 0.01, 25)
    return fit_logit_scale(logits, held_out.true, candidates=factors, smoothing=0)


def ablation(classifier: ModelClassifier, data: Dataset, *, seed: int) -> Ablation:
    """`ablate` on a dataset's own folds."""
    return ablate(classifier, *training_arrays(classifier, data), cv=Splitter.of(data, seed))


def learning_curve(classifier: ModelClassifier, data: Dataset) -> dict[int, float]:
    """Held-out accuracy for each of a few numbers of training samples; empty if data is short."""
    train, held = map(data.take, Splitter.of(data, 0).hold_out(0.25))
    if len(held) == 0 or len(np.unique(training_arrays(classifier, train)[1])) < 2:
        return {}
    shares = (0.875, 0.75, 0.5, 0)
    parts = (train.take(Splitter.of(train, 0).hold_out(share)[0]) for share in shares)
    return {len(part): measure(fit(classifier, part), held).accuracy for part in parts}
