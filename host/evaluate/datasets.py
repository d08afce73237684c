"""Reads files for a model, and lays their samples out as the model takes them."""

import math
from collections.abc import Sequence

from cellfab.host.data import Dataset, Options, Schema, read
from cellfab.model import Classes, Model, Series, Values
from cellfab.model.arrays import Batch
from cellfab.model.conversions import conform


def schema_of(model: Model) -> Schema:
    """How training read its files or, for a model fitted in Python, what its front end takes."""
    if model.reading is not None:
        return Schema.from_dict(model.reading)
    front, conversion = model.front, model.front.conversion
    schema = {"features": list(front.names), "named": bool(front.names), "shape": front.shape}
    if isinstance(conversion, Series):
        shape = conversion.n_axes, conversion.length
        schema |= {"kind": "series", "shape": shape, "any_length": conversion.ragged}
    if isinstance(model.head, Values):
        schema["targets"] = model.score_names
    kind = "image" if len(front.shape) == 2 else "table"
    return Schema.from_dict({"kind": kind, "task": model.task} | schema)


def read_for(
    model: Model, paths: Sequence[str], options: Options, *, labelled: bool = True
) -> Dataset:
    """Read files the way that a model's training data was read."""
    classes = model.head.labels.tolist() if isinstance(model.head, Classes) else []
    return read(paths, options, schema=schema_of(model), classes=classes, labelled=labelled)


def inputs_for(model: Model, data: Dataset) -> Batch:
    """The samples as a trained model takes them."""
    return batch_of(data, any_length=isinstance(model.front.conversion, Series))


def batch_of(data: Dataset, *, any_length: bool) -> Batch:
    """The samples as one array. Series of other lengths than the schema's are stretched to it,
    or with `any_length` are listed as they are."""
    X, shape = data.X, data.schema.shape
    if X.dtype != object and math.prod(X.shape[1:]) == math.prod(shape):
        return X
    return list(X) if any_length else conform(list(X), shape[1], 1, False)
