"""Formats that hold whole samples: .ts, IDX, npy and npz."""

import io
import math
import re
from pathlib import Path

import numpy as np

from cellfab.host.data.dataset import Dataset, Options, Schema, series_schema, stack_series
from cellfab.host.data.labels import distinct_labels, make_labels
from cellfab.host.data.limits import check_limits
from cellfab.host.data.sheet import listed
from cellfab.host.data.streams import plain_name, read_bytes, read_text, suffix

_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_SAMPLE_KEYS = ("x", "data", "images", "features", "samples", "arr_0")
_LABEL_KEYS = ("y", "label", "labels", "class", "target", "targets", "arr_1")


def is_idx(path: Path) -> bool:
    return bool(re.search(r"(idx\d-\w+|[-.]ubyte|\.idx\d?)$", plain_name(path).name.lower()))


def idx_labels(path: Path) -> Path | None:
    """The file beside IDX images that has their labels, if there is one."""
    beside = path.with_name(re.sub("idx[2-9]", "idx1", path.name.replace("images", "labels")))
    return beside if is_idx(path) and beside != path and beside.exists() else None


def is_array(path: Path) -> bool:
    return is_idx(path) or suffix(path) in (".npy", ".npz")


def read_ts(path: Path, options: Options) -> Dataset:
    """The UEA archive's format: a sample a line, with a colon after each channel."""
    tags: dict[str, list[str]] = {}
    series, labels, lines = [], [], []
    for number, line in enumerate(read_text(path, options.encoding).split("\n"), 1):
        if not (line := line.strip()) or line[0] in "#%":
            continue
        if line[0] == "@":
            tag, *values = line.split()
            tags[tag.lower()] = values
            continue
        place = f"{path}, line {number}"
        if "@data" not in tags or _is_set(tags, "@timestamps"):
            raise ValueError(f"{place}: only .ts files with @data and no time stamps are read")
        fields = line.split(":")
        if _is_set(tags, "@classlabel"):
            labels.append(fields.pop().strip())
            declared = [label.lower() for label in tags["@classlabel"][1:]]
            if not fields or (declared and labels[-1].lower() not in declared):
                raise ValueError(f"{place}: ends in no declared class, so it is cut off; mend it")
        try:
            channels = [np.array(field.replace("?", "nan").split(","), float) for field in fields]
        except ValueError as error:
            raise ValueError(f"{place}: {error}") from None
        sample = np.full((len(channels), max(map(len, channels))), np.nan)
        for row, channel in zip(sample, channels, strict=True):
            row[: len(channel)] = channel
        series.append(sample)
        lines.append(number)
        if len(sample) != len(series[0]) or (
            _is_set(tags, "@equallength") and sample.shape != series[0].shape
        ):
            raise ValueError(
                f"{place}: {len(sample)} channel(s) of {sample.shape[1]} values, where line "
                f"{lines[0]} has {len(series[0])} of {series[0].shape[1]}; one is cut off"
            )
    if not series:
        raise ValueError(f"{path}: no rows of data")
    X = stack_series(series)
    y = array_labels(np.array(labels, object)) if labels else None
    return Dataset.of_file(str(path), X, y, schema=series_schema(X), lines=np.array(lines))


def _is_set(tags: dict[str, list[str]], tag: str) -> bool:
    return "".join(tags.get(tag, [])[:1]).lower() == "true"


def load_arrays(path: Path, part: str) -> tuple[np.ndarray, np.ndarray | None]:
    """The samples of an IDX, npy or npz file, and its labels if it has any.

    Of a file that holds a training and a test set, `part` ("train" or "test") is taken.
    """
    if is_idx(path):
        labels = idx_labels(path)
        return _idx(path), _idx(labels) if labels else None
    content = read_bytes(path)
    if not content.startswith((b"\x93NUMPY", b"PK")):
        raise ValueError(f"{path}: not a file that numpy.save or numpy.savez wrote")
    try:
        loaded = np.load(io.BytesIO(content))
        if isinstance(loaded, np.ndarray):
            return loaded, None
        check_limits(str(path), bytes=sum(item.file_size for item in loaded.zip.infolist()))
        keys = {re.sub(f"_?{part}_?", "", name.lower()): name for name in loaded}
        X, y = (
            next((loaded[keys[key]] for key in names if key in keys), None)
            for names in (_SAMPLE_KEYS, _LABEL_KEYS)
        )
    except ValueError as error:
        cause = (
            "Python objects are not read; save numbers and str" if "pickle" in str(error) else ""
        )
        raise ValueError(f"{path}: {cause or str(error).removeprefix(f'{path}: ')}") from None
    if X is None:
        raise ValueError(f"{path}: holds {listed(list(loaded))}; name the samples X, the labels y")
    return X, y


def _idx(path: Path) -> np.ndarray:
    content = read_bytes(path)
    if len(content) < 8 or content[:2] != b"\0\0" or content[2] not in _IDX_TYPES:
        raise ValueError(f"{path}: not an IDX file")
    dtype, start = np.dtype(_IDX_TYPES[content[2]]), 4 + 4 * content[3]
    shape = [int.from_bytes(content[at : at + 4]) for at in range(4, start, 4)]
    if len(content) != (size := start + math.prod(shape) * dtype.itemsize):
        raise ValueError(f"{path}: {len(content):,} bytes where its header promises {size:,}")
    return (
        np.frombuffer(content, dtype, offset=start).reshape(shape).astype(dtype.newbyteorder("="))
    )


def array_labels(y: np.ndarray) -> np.ndarray:
    """Labels from a vector, a column, or one-hot rows."""
    if y.ndim == 2 and y.shape[1] > 1 and y.dtype.kind in "biuf" and (y.sum(axis=1) == 1).all():
        y = y.argmax(axis=1)
    return make_labels(*distinct_labels((y.astype(str) if y.dtype.kind == "S" else y).ravel()))


def array_dataset(
    source: str, X: np.ndarray, y: np.ndarray | None, options: Options, schema: Schema | None
) -> Dataset:
    """Samples of two or more axes as series or images."""
    if X.dtype.kind not in "biuf" or X.size == 0 or X.ndim not in (3, 4):
        raise ValueError(f"{source}: need numbers on 2 to 4 axes, got {X.dtype} of {X.shape}")
    check_limits(source, rows=len(X), values=X.size)
    pixels = X.dtype in (np.uint8, bool)
    if X.ndim == 4:  # Colour planes, first or last.
        X = X.mean(axis=1 if X.shape[1] < X.shape[3] else 3)
    kind = schema.kind if schema else options.kind
    notes = []
    if kind is None:
        is_image = (pixels and min(X.shape[1:]) >= 8) or X.shape[1] == X.shape[2]
        kind = "image" if is_image else "series"
        notes.append(f"each sample is taken as one {kind}; --kind says otherwise")
    if kind == "series" and (X.shape[1] != schema.shape[0] if schema else X.shape[1] > X.shape[2]):
        X = X.swapaxes(1, 2)
        notes.append("the last axis is taken as the channels")
    X = X.reshape(len(X), -1) if kind == "table" else X
    labels = None if y is None else array_labels(y)
    return Dataset.of_file(
        source, X, labels, schema=Schema(kind=kind, shape=X.shape[1:]), notes=notes
    )
