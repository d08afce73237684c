"""Records of bit fields, declared once for the host to pack and the gateware to take apart."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

Layout = Mapping[str, int]
"""Width of each field, least significant first. Negative values are two's complement."""


def countdown(count: int) -> int:
    """Returns what to load a counter with so that its sign bit marks the last of `count` steps."""
    return count - 2


def size_in_bytes(layout: Layout) -> int:
    return -(-sum(layout.values()) // 8)


def to_bytes(layout: Layout, **fields: int) -> bytes:
    """One little-endian record. Fields that are not given are zero."""
    assert fields.keys() <= layout.keys()
    record = 0
    for name, width in reversed(list(layout.items())):
        record = record << width | int(fields.get(name, 0)) % 2**width
    return record.to_bytes(size_in_bytes(layout), "little")


def from_bytes(layout: Layout, content: bytes) -> dict[str, int]:
    record, fields = int.from_bytes(content, "little"), {}
    for name, width in layout.items():
        record, fields[name] = divmod(record, 2**width)
    return fields


def to_words(layout: Layout, **fields: ArrayLike) -> np.ndarray:
    """64-bit records from arrays of fields, which broadcast."""
    assert fields.keys() <= layout.keys() and sum(layout.values()) <= 64
    words = np.zeros(1, np.uint64)
    for name, width in reversed(list(layout.items())):
        values = np.asarray(fields.get(name, 0)).astype(np.uint64)
        words = words << np.uint64(width) | values & np.uint64(2**width - 1)
    return words


def join(values: ArrayLike, width: int) -> np.ndarray:
    """Fields of one width (last axis) side by side, the first at the bottom."""
    fields = np.asarray(values).astype(np.uint64) & np.uint64(2**width - 1)
    return (fields << np.arange(fields.shape[-1], dtype=np.uint64) * np.uint64(width)).sum(axis=-1)
