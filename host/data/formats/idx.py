"""IDX, the format of MNIST."""

import math
import re
from pathlib import Path

import numpy as np

from cellfab.host.data.dataset import Context, Samples
from cellfab.host.data.formats.arrays import of_arrays
from cellfab.host.data.formats.streams import read_bytes
from cellfab.host.data.sheet import Sheet

_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def load(path: Path, context: Context) -> Sheet | Samples:
    labels = labels_beside(path)
    return of_arrays(str(path), _array(path), _array(labels) if labels else None)


def labels_beside(path: Path) -> Path | None:
    """The file that has the labels of a file of IDX images, if there is one."""
    beside = path.parent / re.sub("idx[2-9]", "idx1", path.name.replace("images", "labels"))
    return beside if beside != path and beside.is_file() else None


def _array(path: Path) -> np.ndarray:
    content = read_bytes(path)
    dtype, start = np.dtype(_TYPES[int.from_bytes(content[:3])]), 4 + 4 * content[3]
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    if len(content) != (size := start + math.prod(shape) * dtype.itemsize):
        raise ValueError(
            f"{len(content):,} bytes where the header of {path.name} promises {size:,}"
        )
    values = np.frombuffer(content, dtype, offset=start)
    return values.reshape(shape).astype(dtype.newbyteorder("="))
