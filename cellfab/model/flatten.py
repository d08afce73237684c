"""Converts model parts and plain values to JSON and tensors, and back."""

import hashlib
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from cellfab.model.base import Part

_INLINE_VALUES = 16
"""Smaller arrays go in the document, where they cost less than a tensor's header entry."""


def flatten(value: Any, tensors: dict[str, np.ndarray] | None) -> Any:
    """JSON for a value, with its large arrays put into `tensors` if that is given.

    Every JSON object is a tagged one, so no user's key can be mistaken for a tag. A part's fields
    that are None are left out, so a new optional field changes no model's id.
    """
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        if tensors is not None and value.dtype.kind in "biuf" and value.size > _INLINE_VALUES:
            key = str(len(tensors))
            tensors[key] = np.ascontiguousarray(value)
            return {"tensor": key}
        items = value.astype(np.int64) if value.dtype.kind in "mM" else value
        flat = flatten(items.ravel().tolist(), tensors)
        return {"array": flat, "dtype": value.dtype.str, "shape": value.shape}
    if isinstance(value, Part) and is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
        given = {name: flatten(part, tensors) for name, part in parts.items() if part is not None}
        return {"part": value.tag, "fields": given}
    if isinstance(value, dict):
        return {"dict": [flatten(list(pair), tensors) for pair in value.items()]}
    if isinstance(value, tuple):
        return {"tuple": flatten(list(value), tensors)}
    if isinstance(value, list):
        return [flatten(item, tensors) for item in value]
    if value is None or isinstance(value, str | int | float):
        return value
    raise ValueError(f"a model file cannot hold the {type(value).__name__} {value!r}")


def rebuild(value: Any, tensors: dict[str, np.ndarray]) -> Any:
    """The inverse of `flatten`. It builds no class but a model's parts."""
    match value:
        case {"tensor": key}:
            return tensors[key]
        case {"array": items, "dtype": dtype, "shape": shape}:
            return np.array(rebuild(items, tensors), dtype).reshape(shape)
        case {"part": tag, "fields": parts}:
            return Part.by_tag[tag](**{name: rebuild(parts[name], tensors) for name in parts})
        case {"dict": pairs}:
            return dict(rebuild(pairs, tensors))
        case {"tuple": items}:
            return tuple(rebuild(items, tensors))
        case list():
            return [rebuild(item, tensors) for item in value]
    return value


def digest(document: str, tensors: dict[str, np.ndarray]) -> bytes:
    """The SHA-256 of a JSON document and of the tensors that it refers to."""
    sha = hashlib.sha256(document.encode())
    for key, tensor in sorted(tensors.items()):
        sha.update(f"{key} {tensor.dtype} {tensor.shape}".encode() + tensor.tobytes())
    return sha.digest()
