"""Putting a dataset through a classifier, on the host or on a board."""

import math
import os
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import softmax

import cellfab
from cellfab.host.data import Dataset, Options, Schema, read
from cellfab.host.learn.estimator import IntegerClassifier
from cellfab.model.front_ends import ImageFront, SeriesFront, conform


def load_classifier(path: str | os.PathLike[str]) -> IntegerClassifier:
    estimator = cellfab.load(path)
    if not isinstance(estimator, IntegerClassifier):
        raise ValueError(f"{path} holds a {type(estimator).__name__}: use it from Python")
    return estimator


def schema_of(classifier: Any) -> Schema:
    """How training read its files or, for a model fitted in Python, what it takes."""
    if hasattr(classifier, "reading_"):
        return Schema(**classifier.reading_)
    front = classifier.model_.front
    names = list(map(str, getattr(classifier, "feature_names_in_", ())))
    columns: dict[str, Any] = {"features": names, "named": bool(names)}
    if isinstance(front, SeriesFront):
        shape = (len(front.scalings), front.length)
        return Schema(kind="series", shape=shape, any_length=front.ragged, **columns)
    if isinstance(front, ImageFront):
        return Schema(kind="image", shape=tuple(front.shape.tolist()), **columns)
    sizes = tuple(getattr(classifier, "input_shape_", None) or (classifier.n_features_in_,))
    return Schema(kind="image" if len(sizes) == 2 else "table", shape=sizes, **columns)


def read_for(
    classifier: IntegerClassifier, paths: Sequence[str], options: Options, *, labelled: bool = True
) -> Dataset:
    """Read files the way that a classifier's training data was read."""
    classes = classifier.classes_.tolist()
    return read(paths, options, schema=schema_of(classifier), classes=classes, labelled=labelled)


def inputs_for(classifier: Any, data: Dataset) -> Any:
    """The samples in the form that a classifier's `fit` and `predict` take."""
    X, schema = data.X, data.schema
    kind = getattr(classifier, "kind", "network")
    if X.dtype == object or X.shape[1:] != schema.shape:
        if kind == "series":
            return list(X)
        X = conform(list(X), schema.shape[1], 1, False)
    named = schema.kind == "table" and schema.named
    if hasattr(classifier, "feature_names_in_") if hasattr(classifier, "model_") else named:
        return pd.DataFrame(X.reshape(len(X), -1), columns=schema.feature_names, copy=False)
    return X.reshape(len(X), math.prod(X.shape[1:])) if kind == "flat" else X


def classify(
    classifier: IntegerClassifier, data: Dataset, port: str | None
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's class index and its probability. With a port, the board does the work."""
    X = inputs_for(classifier, data)
    if port is None:
        decision = classifier.decision_function(X)
    else:
        with cellfab.Device.open(port) as board:
            board.ensure(classifier)
            decision = board.decision_function(X)
    if decision.ndim == 1:
        decision = np.column_stack([np.zeros_like(decision), decision])
    return decision.argmax(axis=1), softmax(decision * classifier.logit_scale_, axis=1).max(axis=1)
