"""The model file: an estimator's settings and fitted state, in safetensors.

The metadata holds one JSON document, in which arrays are references to the tensors. A SHA-256 of
the document and the tensors is a tensor itself. Loading builds only cellfab's own classes.
"""

import hashlib
import json
import os
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open
from sklearn.utils.validation import check_is_fitted

import cellfab
from cellfab.boards import BOARDS
from cellfab.files import write_atomically
from cellfab.host.learn.estimator import ModelEstimator
from cellfab.model.flatten import flatten, rebuild

FORMAT_VERSION = 1
_ESTIMATORS = ("CorpseClassifier", "ReservoirClassifier", "SequenceReservoir")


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
            "settings": flatten(settings, tensors),
            "fitted": flatten(fitted, tensors),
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
    settings = rebuild(content["settings"], tensors)
    if settings["board"] not in BOARDS:
        settings["board"] = None  # A user's own board is code, which a file must not get imported.
    estimator = getattr(cellfab, content["estimator"])(**settings)
    vars(estimator).update(rebuild(content["fitted"], tensors))
    return estimator


def _checksum(document: str, tensors: dict[str, np.ndarray]) -> np.ndarray:
    digest = hashlib.sha256(document.encode())
    for key, tensor in sorted(tensors.items()):
        digest.update(f"{key} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return np.frombuffer(digest.digest(), np.uint8)
