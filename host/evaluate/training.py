"""From a dataset to a trained classifier and an honest figure for it."""

import time
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import Any

from sklearn.base import clone

import cellfab
from cellfab.host.data import Dataset
from cellfab.host.data.labels import distinct_labels
from cellfab.host.evaluate.applying import inputs_for
from cellfab.host.evaluate.baseline import baselines
from cellfab.host.evaluate.scoring import score
from cellfab.host.evaluate.splits import hold_out

_NEGLIGIBLE_SHARE = 0.02
"""Leaving out no more of the data than this is not worth a second training."""


@dataclass(frozen=True)
class Measurement:
    """Accuracy on samples that the measured model was not trained on."""

    accuracy: float
    samples: int
    on: str
    """"test" or "held-out"."""
    trained_on: int
    refitted: bool
    """Whether the classifier was then trained again, on all the samples."""
    baselines: dict[str, float]


def new_classifier(model: str | None, kind: str, settings: dict[str, Any]) -> Any:
    """The `model` asked for, or else the one that suits the settings and the kind of data."""
    if model is None:
        preferred = ("corpse", "reservoir") if kind == "table" else ("reservoir", "corpse")
        suited = (m for m in preferred if settings.keys() <= _default(m, kind).get_params().keys())
        model = next(suited, preferred[0])
    classifier = _default(model, kind)
    names = classifier.get_params().keys()
    if unknown := sorted(settings.keys() - names):
        raise ValueError(
            f"the {model} model has no setting {unknown[0]!r}; it has {', '.join(names)}"
        )
    return classifier.set_params(**settings)


def _default(model: str, kind: str) -> Any:
    if model == "corpse":
        return cellfab.CorpseClassifier()
    return cellfab.ReservoirClassifier(kind="flat" if kind == "table" else kind)


def fit(classifier: Any, data: Dataset, tell: Callable[[str], None]) -> Any:
    """A trained copy of the classifier, which remembers how the data was read."""
    fresh, start = clone(classifier), time.monotonic()
    fresh.fit(inputs_for(fresh, data), data.y)
    fresh.reading_ = asdict(data.schema)
    tell(f"trained on {len(data):,} samples in {time.monotonic() - start:.1f} s")
    return fresh


def fit_and_measure(
    classifier: Any,
    data: Dataset,
    test: Dataset | None,
    *,
    share: float,
    seed: int,
    tell: Callable[[str], None],
) -> tuple[Any, Measurement | None]:
    """Train on all the data. With no `test`, a first training holds out a `share`."""
    train, on = data, "test"
    if test is None and len((split := hold_out(data, share, seed))[1]):
        train, test, on = data.take(split[0]), data.take(split[1]), "held-out"
    trained = fit(classifier, train, tell)
    if test is None:
        return trained, None
    accuracy = score(trained, test).accuracy
    refit = len(train) < (1 - _NEGLIGIBLE_SHARE) * len(data) - 0.5
    if refit:
        trained = fit(classifier, data, tell)
    return trained, Measurement(accuracy, len(test), on, len(train), refit, baselines(train, test))


def learning_curve(classifier: Any, data: Dataset) -> dict[int, float]:
    """Held-out accuracy for each of a few numbers of training samples; empty if data is short."""
    assert data.y is not None
    labels, y = distinct_labels(data.y)
    train, held = hold_out(data, 0.25, seed=0)
    if len(held) == 0 or len(labels) < 2:
        return {}
    pool, points = data.take(train), {}
    for left_out in (0.875, 0.75, 0.5, 0):
        rows = train[hold_out(pool, left_out, seed=0)[0]]
        fresh = clone(classifier)
        fresh.fit(inputs_for(fresh, data.take(rows)), y[rows])
        points[len(rows)] = fresh.score(inputs_for(fresh, data.take(held)), y[held])
    return dict(sorted(points.items()))
