"""The model file: one `Model` in safetensors.

The metadata holds a JSON document, in which large arrays are references to the tensors. One more
tensor holds a SHA-256 of the document and the other tensors.
"""

import json
import os
from pathlib import Path

import numpy as np
import safetensors.numpy
from safetensors import SafetensorError, safe_open

from cellfab.files import write_atomically
from cellfab.model import format1
from cellfab.model.flatten import digest, flatten, rebuild
from cellfab.model.model import Fitted, Model, model_of

FORMAT_VERSION = 2


def save(estimator: Model | Fitted, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator, or its model, to `path`, whole or not at all."""
    tensors: dict[str, np.ndarray] = {}
    content = {"version": FORMAT_VERSION, "model": flatten(model_of(estimator), tensors)}
    document = json.dumps(content)
    tensors["sha256"] = np.frombuffer(digest(document, tensors), np.uint8)
    write_atomically(path, safetensors.numpy.save(tensors, metadata={"cellfab": document}))


def read_model(path: str | os.PathLike[str]) -> Model:
    """Read a file of any released format. A damaged file raises ValueError."""
    Path(path).open("rb").close()  # This raises the system's own error for an unreadable file.
    try:
        with safe_open(path, framework="numpy") as file:
            document = file.metadata()["cellfab"]
            tensors = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if tensors.pop("sha256").tobytes() != digest(document, tensors):
            raise ValueError("its checksum is wrong")
        content = json.loads(document)
        if content["version"] == 1:
            return format1.migrate(content, tensors)
        if content["version"] == FORMAT_VERSION:
            return model_of(rebuild(content["model"], tensors))
    except (SafetensorError, ValueError, LookupError, TypeError, AttributeError) as error:
        raise ValueError(f"{path} is damaged, or is not a cellfab model ({error})") from None
    raise ValueError(
        f"{path} is in format {content['version']}, and this cellfab reads formats up to "
        f"{FORMAT_VERSION}: upgrade cellfab"
    )
