"""Finds the estimator for a model, a model file, or a kind of data."""

import os
from typing import Any

import cellfab
from cellfab.host.learn.estimator import ModelClassifier, ModelEstimator
from cellfab.model import Model
from cellfab.model.file import read_model
from cellfab.model.training import ESTIMATORS


def load(path: str | os.PathLike[str]) -> ModelEstimator:
    """Read the fitted estimator that `save` wrote. A damaged file raises ValueError."""
    return estimator_of(read_model(path))


def estimator_of(model: Model) -> ModelEstimator:
    """The fitted estimator that made a model."""
    if model.training is None:
        raise ValueError("no estimator made this model: read it with read_model")
    estimator_class = getattr(cellfab, ESTIMATORS[model.training.estimator])
    if unknown := model.training.settings.keys() - estimator_class.__dataclass_fields__.keys():
        raise ValueError(f"the model has the unknown setting {unknown.pop()!r}: upgrade cellfab")
    return estimator_class.from_model(model)


def classifier_of(model: Model) -> ModelClassifier:
    """`estimator_of` for a model whose head gives classes."""
    estimator = estimator_of(model)
    assert isinstance(estimator, ModelClassifier)
    return estimator


def new_classifier(engine: str | None, kind: str, settings: dict[str, Any]) -> ModelClassifier:
    """A classifier of the `engine` asked for, or else of one that suits the settings and data."""
    if engine is None:
        preferred = ("corpse", "reservoir") if kind == "table" else ("reservoir", "corpse")
        suited = (e for e in preferred if settings.keys() <= _default(e, kind).get_params().keys())
        engine = next(suited, preferred[0])
    classifier = _default(engine, kind)
    names = classifier.get_params().keys()
    if unknown := sorted(settings.keys() - names):
        raise ValueError(
            f"the {engine} model has no setting {unknown[0]!r}; it has {', '.join(names)}"
        )
    return classifier.set_params(**settings)


def _default(engine: str, kind: str) -> ModelClassifier:
    if engine == "corpse":
        return cellfab.CorpseClassifier()
    return cellfab.ReservoirClassifier(kind="flat" if kind == "table" else kind)
