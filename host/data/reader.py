"""From the paths that a user typed to the module that reads them."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa

from cellfab.host.data import arrays
from cellfab.host.data.cells import as_words, key
from cellfab.host.data.dataset import Dataset, Options, Schema
from cellfab.host.data.images import IMAGE_SUFFIXES, common_size, read_images
from cellfab.host.data.labels import check_classes, check_present, make_labels, match_classes
from cellfab.host.data.layout import LABEL_NAMES
from cellfab.host.data.limits import check_limits
from cellfab.host.data.recordings import are_recordings, read_recordings
from cellfab.host.data.sheet import Sheet, listed
from cellfab.host.data.sheets import SHEET_SUFFIXES, read_sheet
from cellfab.host.data.streams import suffix
from cellfab.host.data.tables import read_rows

DIGITS = "digits"
"""Stands for scikit-learn's copy of the UCI handwritten digits, unless a file has the name."""
_NOT_DATA = ("readme", "licen")
_PART_NAMES = {"train": r"train(ing)?", "test": r"test(ing)?|t10k"}


def read(
    paths: Sequence[str | os.PathLike[str]],
    options: Options | None = None,
    *,
    schema: Schema | None = None,
    classes: Sequence[object] = (),
    labelled: bool = True,
) -> Dataset:
    """Read files or folders as one dataset.

    With no `schema` they are training data, and the schema is learnt. Otherwise they are fitted
    to it, and their labels, which only `labelled` data must have, are spelt as in `classes`.
    """
    options = options or Options()
    if options.stride and not (options.window or (schema and schema.cut == "window")):
        raise ValueError("--stride needs --window")
    source = listed([os.fspath(path) for path in paths], 2)
    part = "test" if schema else "train"
    if source == DIGITS and not Path(DIGITS).exists():
        data = _digits(options)
    else:
        files = [file for path in paths for file in _files_in(Path(path), part)]
        data = _read_files(files, options, schema, classes, labelled, part)
    if options.size and data.schema.shape != options.size:
        found = "x".join(map(str, data.schema.shape))
        raise ValueError(
            f"{source}: samples of {found} values; drop --size, which resizes only image files"
        )
    if options.labels:
        data = replace(data, y=_read_labels(Path(options.labels), options, part, len(data)))
    data = _fitted_to(data, schema or data.schema, source)
    if not labelled:
        return replace(data, y=None)
    if data.y is None:
        named = f", or name files after the classes {listed(classes)}" if data.schema.cut else ""
        raise ValueError(
            f"{source}: no labels; name their column with --label or file with --labels{named}"
        )
    if len(data.y) != len(data):
        raise ValueError(f"{source}: {len(data):,} samples, but {len(data.y):,} labels")
    check_present(data.y, data.place)
    if schema:
        return replace(data, y=match_classes(data.y, classes))
    what = (
        f"{source}: column {data.schema.label!r}" if data.schema.label else f"{source}: the label"
    )
    check_classes(data.y, data.place, what, exact=options.exact_labels)
    return data


def _files_in(path: Path, part: str) -> list[Path]:
    """The data files of a folder; of one with a training and a test set, only that part."""
    if not path.is_dir():
        path.stat()
        return [path]
    found = [
        file
        for file in sorted(path.rglob("*"))
        if not any(name.startswith((".", "~$", "__")) for name in file.relative_to(path).parts)
        and (suffix(file) in IMAGE_SUFFIXES or not file.stem.lower().startswith(_NOT_DATA))
        and file.is_file()
    ]
    for files in (
        [file for file in found if suffix(file) in IMAGE_SUFFIXES and file.parent != path],
        [file for file in found if arrays.is_idx(file) and "labels" not in file.name],
        [file for file in found if suffix(file) in (*SHEET_SUFFIXES, ".ts", ".npy", ".npz")],
        [file for file in found if suffix(file) in IMAGE_SUFFIXES],
    ):
        parts = {
            name: [file for file in files if _in_part(file.relative_to(path), pattern)]
            for name, pattern in _PART_NAMES.items()
        }
        if files:
            return parts[part] if all(parts.values()) else files
    raise ValueError(f"{path}: no tables, series or images in this folder")


def _in_part(path: Path, pattern: str) -> bool:
    return bool(re.search(rf"(?i)(^|[-_.])({pattern})($|[-_.])", path.parts[0]))


def _read_files(
    files: list[Path],
    options: Options,
    schema: Schema | None,
    classes: Sequence[object],
    labelled: bool,
    part: str,
) -> Dataset:
    if all(suffix(file) in IMAGE_SUFFIXES for file in files):
        if schema and len(schema.shape) != 2:
            raise ValueError(f"{files[0]}: an image, but the model was trained on a table")
        return read_images(files, schema.shape if schema else options.size or common_size(files))
    whole = [file for file in files if arrays.is_array(file) or suffix(file) == ".ts"]
    if whole and len(files) > 1:
        raise ValueError(f"{whole[0]}: give this file alone; --labels FILE names a file of labels")
    names = [*LABEL_NAMES, *([options.label] if options.label else [])]
    names += schema.columns or schema.features if schema and schema.named else []
    known = {key(name) for name in names}
    sheets = []
    for file in files:
        with _naming(file):
            if suffix(file) == ".ts":
                return arrays.read_ts(file, options)
            if not whole:
                sheets.append(read_sheet(file, options, known))
                continue
            X, y = arrays.load_arrays(file, part)
        if fields := X.dtype.names:
            columns, lines = [pa.array(X[name]) for name in fields], np.arange(1, len(X) + 1)
            sheets.append(Sheet(source=str(file), header=fields, columns=columns, lines=lines))
            continue
        if X.ndim != 2:
            return arrays.array_dataset(str(file), X, y, options, schema)
        sheets.append(_array_sheet(str(file), X, y))
        if y is not None:
            options = replace(options, label=str(X.shape[1] + 1))
    if are_recordings(sheets, options, schema):
        schema = schema and replace(schema, cut=schema.cut or "gaps")
        data = read_recordings(sheets, options, schema, classes, labelled=labelled)
    else:
        data = read_rows(sheets, options, schema, classes)
    remarks = [note for sheet in sheets for note in sheet.notes]
    if any(sheet.decimal_mark == "," for sheet in sheets):
        remarks.insert(0, "decimal commas")
    return replace(data, notes=data.notes + remarks[:6])


@contextmanager
def _naming(file: Path) -> Iterator[None]:
    """Name a damaged file, for which each library raises an error of its own."""
    try:
        yield
    except (MemoryError, PermissionError):
        raise
    except Exception as error:
        if str(error).startswith(str(file)):
            raise
        raise ValueError(f"{file}: damaged, or not what its name says ({error})") from error


def _array_sheet(source: str, X: np.ndarray, y: np.ndarray | None) -> Sheet:
    check_limits(source, rows=len(X), columns=X.shape[1])
    columns = [pa.array(column) for column in (X if X.dtype.kind == "U" else X.astype(float)).T]
    if y is not None:
        labels = arrays.array_labels(y)
        if len(labels) != len(X):
            raise ValueError(f"{source}: {len(X):,} samples, but {len(labels):,} labels")
        columns.append(pa.array(labels))
    return Sheet(source=source, header=None, columns=columns, lines=np.arange(1, len(X) + 1))


def _read_labels(path: Path, options: Options, part: str, count: int) -> np.ndarray:
    path.stat()
    with _naming(path):
        if arrays.is_array(path):
            return arrays.array_labels(arrays.load_arrays(path, part)[0])
        cells = read_sheet(path, Options(header=0, encoding=options.encoding), ()).columns[-1]
    return make_labels(*as_words(cells[1:] if len(cells) == count + 1 else cells))


def _digits(options: Options) -> Dataset:
    from sklearn.datasets import load_digits

    digits = load_digits()
    kind = "image" if options.kind == "image" or options.size else "table"
    X = digits.images if kind == "image" else digits.data
    note = "UCI handwritten digits by E. Alpaydin and C. Kaynak, as scikit-learn ships them"
    schema = Schema(kind=kind, shape=X.shape[1:])
    return Dataset.of_file(DIGITS, X, digits.target, schema=schema, notes=[note])


def _fitted_to(data: Dataset, schema: Schema, source: str) -> Dataset:
    """The samples in the schema's shape. Only series may differ from it, in their length."""
    X, shape = data.X, data.X[0].shape
    blocks = X if X.dtype == object else [X]
    if any(block.dtype.kind == "f" and np.isinf(block).any() for block in blocks):
        sample = next(i for i, one in enumerate(X) if np.isinf(one).any())
        raise ValueError(f"{data.place(sample)}: infinity is not a value; replace it")
    is_series = schema.kind == "series" and data.schema.kind == "series"
    if is_series and shape[0] == schema.shape[0]:
        pass
    elif X[0].size == np.prod(schema.shape) and 1 in (len(shape), len(schema.shape)):
        X = X.reshape(len(X), *schema.shape)
    elif shape != schema.shape:
        got, wanted = ("x".join(map(str, sizes)) for sizes in (shape, schema.shape))
        raise ValueError(f"{source}: samples of {got} values, but the model reads {wanted}")
    return replace(data, X=X, schema=schema)
