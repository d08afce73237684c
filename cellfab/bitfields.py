"""Records of bit fields, declared once for the host to pack and the gateware to take apart.

Packing raises ValueError for a value that does not fit its field.
"""

from collections.abc import Mapping

import numpy as np
from numpy.typing import ArrayLike

Layout = Mapping[str, int]
"""The width of each field, least significant first. A plain width is an unsigned field."""


class Signed(int):
    """The width of a two's-complement field."""


class Wrapping(int):
    """The width of a field that holds any integer modulo 2**width, such as a circular address."""


def countdown(count: int) -> int:
    """Returns what to load a counter with so that its sign bit marks the last of `count` steps."""
    return count - 2


def size_in_bytes(layout: Layout) -> int:
    return -(-sum(layout.values()) // 8)


def to_bytes(layout: Layout, **fields: int) -> bytes:
    """Returns one little-endian record. Fields that are not given are zero."""
    assert fields.keys() <= layout.keys()
    record = 0
    for name, width in reversed(list(layout.items())):
        _require_fit(name, value := int(fields.get(name, 0)), width)
        record = record << width | value % 2**width
    return record.to_bytes(size_in_bytes(layout), "little")


def from_bytes(layout: Layout, content: bytes) -> dict[str, int]:
    """Returns the fields of one little-endian record, each as an unsigned integer."""
    record, fields = int.from_bytes(content, "little"), {}
    for name, width in layout.items():
        record, fields[name] = divmod(record, 2**width)
    return fields


def to_words(layout: Layout, **fields: ArrayLike) -> np.ndarray:
    """Returns 64-bit records from arrays of fields, which broadcast. Other fields are zero."""
    assert fields.keys() <= layout.keys() and sum(layout.values()) <= 64
    words, offset = np.zeros(1, np.uint64), 0
    for name, width in layout.items():
        if name in fields:
            words = words | _encoded(name, fields[name], width) << np.uint64(offset)
        offset += width
    return words


def join(values: ArrayLike, width: int) -> np.ndarray:
    """Returns fields of one width (the last axis) side by side, with the first lowest."""
    fields = _encoded("a packed value", values, width)
    return (fields << np.arange(fields.shape[-1], dtype=np.uint64) * np.uint64(width)).sum(axis=-1)


def _encoded(name: str, given: ArrayLike, width: int) -> np.ndarray:
    values = np.asarray(given)
    if values.size:
        for extreme in (values.min(), values.max()) if values.ndim else (values,):
            _require_fit(name, int(extreme), width)
    return values.astype(np.uint64) & np.uint64(2**width - 1)


def _require_fit(name: str, value: int, width: int) -> None:
    low = -(2 ** (width - 1)) if isinstance(width, Signed) else 0
    if not (low <= value < low + 2**width or isinstance(width, Wrapping)):
        raise ValueError(
            f"{name} must be in {low}..{low + 2**width - 1} to fit {width:d} bits, got {value}"
        )
