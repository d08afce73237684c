"""The npy and npz files of numpy."""

import io
import math
import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from cellfab.host.data.dataset import Context, Samples
from cellfab.host.data.errors import InputError, check_limits, listed
from cellfab.host.data.formats.streams import read_bytes
from cellfab.host.data.labels import array_labels, check_count
from cellfab.host.data.sheet import Sheet

_SAMPLE_KEYS = ("x", "data", "images", "features", "samples", "arr_0")
_LABEL_KEYS = ("y", "label", "labels", "class", "target", "targets", "arr_1")


def load(path: Path, context: Context) -> Sheet | Samples:
    part = "test" if context.schema else "train"
    try:
        loaded = np.load(io.BytesIO(read_bytes(path)))
        if isinstance(loaded, np.ndarray):
            model = context.schema
            shapes = (model.shape, (math.prod(model.shape),)) if model and not model.cut else ()
            return of_arrays(str(path), loaded[None] if loaded.shape in shapes else loaded, None)
        check_limits(path, bytes=sum(item.file_size for item in loaded.zip.infolist()))
        keys = {re.sub(f"_?{part}_?", "", name.lower()): name for name in loaded}
        X = next((loaded[keys[key]] for key in _SAMPLE_KEYS if key in keys), None)
        y = next((loaded[keys[key]] for key in _LABEL_KEYS if key in keys), None)
    except ValueError as error:
        if isinstance(error, InputError):
            raise
        cause = "not numpy's format, or Python objects, which are not read"
        raise InputError(path, cause, "save arrays of numbers or str with numpy.savez") from error
    if X is None:
        raise InputError(path, f"holds {listed(list(loaded))}", "name the samples X, the labels y")
    return of_arrays(str(path), X, y)


def of_arrays(source: str, X: np.ndarray, y: np.ndarray | None) -> Sheet | Samples:
    """An array of up to two axes as a sheet, and a larger one as series or images."""
    check_limits(source, rows=len(X), values=X.size)
    lines = np.arange(1, len(X) + 1)
    if y is not None:
        check_count(source, y := array_labels(y), len(X))
    if X.ndim in (3, 4) and X.dtype.kind in "biuf" and X.size:
        return Samples(source, X, y, lines)
    if y is not None and y.ndim == X.ndim == 2:
        return Samples(source, X, y, lines, "table")
    if X.ndim > 2:
        raise ValueError(f"{X.dtype} of shape {X.shape}, not numbers on at most 4 axes")
    header = X.dtype.names
    check_limits(source, columns=X[:1].size)
    columns = [X[name] for name in header] if header else list(X.reshape(len(X), -1).T)
    columns = [one.astype(str if one.dtype.kind in "SU" else float) for one in columns]
    label = None if y is None else len(columns)
    arrays = [pa.array(one) for one in (*columns, y) if one is not None]
    header = header and (*header, "label")[: len(arrays)]
    return Sheet(source=source, header=header, columns=arrays, lines=lines, label=label)
