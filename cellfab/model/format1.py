"""Opens what cellfab 0.1 stored: model files of format 1, and the ids in its flash images.

Format 1 held an estimator's settings and fitted attributes, and tagged parts by their class names.
"""

import hashlib
from collections.abc import Iterator
from typing import Any

import numpy as np

from cellfab.model.base import Part
from cellfab.model.conversions import BitSequences, Series
from cellfab.model.flatten import rebuild
from cellfab.model.front_end import FrontEnd
from cellfab.model.heads import Bits, Classes, Head
from cellfab.model.model import Model
from cellfab.model.training import Training

_TAGS = {
    "CorpseClassifier": "corpse-classifier",
    "ReservoirClassifier": "reservoir-classifier",
    "SequenceReservoir": "sequence-reservoir",
    "Scaling": "scaling",
    "CellEncoder": "cell-encoder",
    "ImageFront": "images",
    "SeriesFront": "series",
    "Network": "network",
    "Reservoir": "reservoir",
    "Group": "group",
    "Ring": "ring",
    "Comparator": "comparator",
    "Linear": "linear",
}
_HASHED_FIELDS = {
    "network": "columns thresholds bits sources rules outputs",
    "reservoir": "groups",
    "group": "start length taps lag thresholds rules steps distances edges pool width region",
    "ring": "size rule steps cell_map injection span",
    "comparator": "patterns measure",
    "linear": "weights bias bits",
}


def migrate(content: dict[str, Any], tensors: dict[str, np.ndarray]) -> Model:
    """The model that a JSON document of format 1 describes."""
    settings, fitted = (rebuild(_retagged(content[key]), tensors) for key in ("settings", "fitted"))
    parts, reading = fitted["model_"], fitted.get("reading_")
    names = fitted.get("feature_names_in_", ())
    binarize = reading.pop("binarize") if reading else None
    if binarize is not None:
        settings["binarize"] = binarize
    if isinstance(parts["front"], Series) and reading and reading["cut"] and reading["named"]:
        names = () if reading["categories"] else reading["features"]
    head: Head
    if "classes_" in fitted:
        front = FrontEnd(parts["front"], fitted["input_shape_"], names, binarize=binarize)
        head = Classes(fitted["classes_"], fitted["logit_scale_"])
    else:
        front, head = FrontEnd.of(BitSequences(fitted["n_features_in_"])), Bits()
    history, ablation = fitted.get("history_", {}), fitted.get("ablation_")
    training = Training(_TAGS[content["estimator"]], settings, history, ablation)
    return Model(front, parts["circuit"], parts["readout"], head, reading, training)


def flashed_id(model: Model, bit_addresses: np.ndarray) -> int:
    """The id that 0.1 put in a flash image or a frozen bitstream of this model.

    It covers all that the board computes, but nothing that the host does.
    """
    parts = (model.front.is_bit, bit_addresses, model.circuit, model.readout)
    return int.from_bytes(hashlib.sha256(b"".join(_spelled(parts))).digest()[:8], "little")


def _retagged(node: Any) -> Any:
    """JSON of format 1 with today's tags and field names. Its `Model` becomes a dict of parts."""
    match node:
        case {"part": "Model", "fields": fields}:
            return _retagged(fields)
        case {"part": name, "fields": {"dict": pairs}}:
            renamed = {"region" if key == "window" else key: _retagged(v) for key, v in pairs}
            return {"part": _TAGS[name], "fields": renamed}
        case dict():
            return {key: _retagged(value) for key, value in node.items()}
        case list():
            return [_retagged(item) for item in node]
    return node


def _spelled(value: Any) -> Iterator[bytes]:
    if isinstance(value, Part):
        value = tuple(getattr(value, name) for name in _HASHED_FIELDS[value.tag].split())
    if isinstance(value, tuple):
        for item in value:
            yield from _spelled(item)
    elif isinstance(value, np.ndarray):
        yield f"{value.shape}".encode() + value.astype("<i4").tobytes()
    else:
        yield f"{value};".encode()
