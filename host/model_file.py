"""The model file: an estimator's settings and fitted state, in safetensors.

The metadata holds one JSON document, in which arrays are references to the tensors. A SHA-256 of
the document and the tensors is a tensor itself. Loading builds only cellfab's own classes.
"""

import hashlib
import json
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open
from sklearn.utils.validation import check_is_fitted

import cellfab
from cellfab.host.estimator import ModelEstimator
from cellfab.host.files import write_atomically
from cellfab.model import Part

FORMAT_VERSION = 1
_ESTIMATORS = ("CorpseClassifier", "ReservoirClassifier", "SequenceReservoir")
_INLINE_VALUES = 16
"""Smaller arrays go in the document, where they cost less than a tensor's header entry."""


def save(estimator: ModelEstimator, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to `path`, whole or not at all."""
    name = type(estimator).__name__
    if name not in _ESTIMATORS:
        raise ValueError(f"cannot save a {name}: a model file holds {' or '.join(_ESTIMATORS)}")
    check_is_fitted(estimator)
    settings = estimator.get_params(deep=False)
    if isinstance(settings.get("random_state"), np.random.RandomState | np.random.Generator):
        settings["random_state"] = None  # Fitting has used it up, so it could not repeat the fit.
    fitted = {key: value for key, value in vars(estimator).items() if key.endswith("_")}
    tensors: dict[str, np.ndarray] = {}
    document = json.dumps(
        {
            "version": FORMAT_VERSION,
            "estimator": name,
            "settings": _flatten(settings, tensors),
            "fitted": _flatten(fitted, tensors),
        }
    )
    tensors["sha256"] = _checksum(document, tensors)
    write_atomically(path, safetensors.numpy.save(tensors, metadata={"cellfab": document}))


def load(path: str | os.PathLike[str]) -> Any:
    """Read an estimator that `save` wrote. A damaged file raises ValueError."""
    Path(path).open("rb").close()  # For the system's own words on a file that cannot be read.
    try:
        with safe_open(path, framework="numpy") as file:
            document = file.metadata()["cellfab"]
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if not np.array_equal(tensors.pop("sha256"), _checksum(document, tensors)):
            raise ValueError("its checksum is wrong")
        content = json.loads(document)
        if content["version"] == FORMAT_VERSION:
            return _estimator(content, tensors)
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged, or is not a cellfab model ({error})") from None
    raise ValueError(
        f"{path} is in format {content['version']}, and this cellfab reads format "
        f"{FORMAT_VERSION}: upgrade cellfab"
    )


def _estimator(content: dict[str, Any], tensors: dict[str, np.ndarray]) -> ModelEstimator:
    if content["estimator"] not in _ESTIMATORS:
        raise ValueError(f"unknown estimator {content['estimator']!r}")
    estimator = getattr(cellfab, content["estimator"])(**_rebuild(content["settings"], tensors))
    vars(estimator).update(_rebuild(content["fitted"], tensors))
    return estimator


def _checksum(document: str, tensors: dict[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256(document.encode())
    for key, tensor in sorted(tensors.items()):
        digest.update(f"{key} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)


def _flatten(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    """JSON for a value. Every JSON object is a tagged one, so no user's key can be mistaken."""
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        if value.dtype.kind in "biuf" and value.size > _INLINE_VALUES:
            key = str(len(tensors))
            tensors[key] = np.ascontiguousarray(value)
            return {"tensor": key}
        items = value.astype(np.int64) if value.dtype.kind in "mM" else value
        flat = _flatten(items.ravel().tolist(), tensors)
        return {"array": flat, "dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, Part) and is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"part": type(value).__name__, "fields": _flatten(parts, tensors)}
    if isinstance(value, dict):
        return {"dict": [_flatten(list(pair), tensors) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": _flatten(list(value), tensors)}
    if isinstance(value, list):
        return [_flatten(item, tensors) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"a model file cannot hold the {type(value).__name__} {value!r}")


def _rebuild(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    match value:
        case {"tensor": key}:
            return tensors[key]
        case {"array": items, "dtype": dtype, "shape": shape}:
            return np.array(_rebuild(items, tensors), dtype).reshape(shape)
        case {"part": kind, "fields": parts}:
            return Part.kinds[kind](**_rebuild(parts, tensors))
        case {"dict": pairs}:
            return dict(_rebuild(pairs, tensors))
        case {"tuple": items}:
            return tuple(_rebuild(items, tensors))
        case list():
            return [_rebuild(item, tensors) for item in value]
    return value
