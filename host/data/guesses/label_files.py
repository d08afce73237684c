"""Guesses about a file of labels: which column has them, and whose label each row is."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from cellfab.host.data.dataset import Dataset
from cellfab.host.data.errors import InputError
from cellfab.host.data.fields import is_word, key, label_key
from cellfab.host.data.guesses.columns import LABEL_NAMES
from cellfab.host.data.sheet import Sheet
from cellfab.host.data.suffixes import format_of, plain_name

_FLAGS = {"0", "1", "False", "True"}


def texts(sheet: Sheet, column: int) -> np.ndarray:
    """The fields of a column, spelt alike whichever program saved them."""
    words, codes = sheet.words(column)
    return np.array([str(label_key(word)) for word in words], object)[codes]


def listed_labels(sheet: Sheet, data: Dataset, ids: Sequence[str]) -> tuple[np.ndarray, str]:
    """The labels in the data's order, and how they were matched. `ids` may name the data's rows.

    A text file is read with no header, so the first row of `sheet` may be one.
    """
    columns = [texts(sheet, c) for c in range(len(sheet.columns))]
    if len(columns) == 1 and format_of(Path(columns[0][-1].rpartition(" ")[0])):  # a.png cat
        columns = list(np.array([one.rpartition(" ")[::2] for one in columns[0]], object).T)
    names = list(sheet.header or [column[0] for column in columns])
    named = [c for c, name in enumerate(names) if key(name) in LABEL_NAMES]
    unlike_files = [c for c, one in enumerate(columns) if not format_of(Path(one[-1]))]
    label = named[0] if named else max(unlike_files, default=0)
    y, flags = columns[label], [c for c, one in enumerate(columns) if set(one[1:]) <= _FLAGS]
    if not named and len(y) > 2 and len(flags) > 1:
        bits = np.isin([columns[c] for c in flags], ("1", "True"))
        if (is_odd := bits.sum(axis=0)[1:] != 1).any():
            place = f"{sheet.source}, line {sheet.lines[1 + is_odd.argmax()]}"
            raise InputError(place, "not one class is marked", "give one column of labels")
        has_names = not _FLAGS.issuperset(classes := [names[c] for c in flags])
        y = np.array(classes if has_names else range(len(flags)), object)[bits.argmax(axis=0)]
        y[0] = "" if has_names and not sheet.header else y[0]
    # File names are surer keys than numbers, and named numbers than the index that pandas writes.
    others = sorted(
        set(range(len(columns))) - {label, *flags},
        key=lambda c: (not is_word(columns[c][-1]), not names[c], c),
    )
    is_one_a_row = len(y) - len(data) in (0, 1) and len(data) > len(data.files)
    for keys in (columns[c].tolist() for c in others):
        if is_one_a_row and -1 not in (rows := _rows_of(ids, keys)):
            return y[rows], "by the rows' ids"
        if not is_one_a_row and (by_file := _rows_of_files(data.files, keys)):
            return y[by_file][data.file_of], "by the files' names"
    is_extra = named or len(y) not in (len(data), len(data.files))
    if not sheet.header and is_extra and (y[0] not in y[1:] or (y[0] == "0" and is_one_a_row)):
        y = y[1:]  # To pandas, a column with no name is called 0.
    return y[data.file_of] if len(y) == len(data.files) > 1 else y, "in order"


def _rows_of(wanted: Sequence[str], keys: Sequence[str]) -> list[int]:
    """The index of each wanted key, or -1 for one that is not once in each list."""
    counts, rows = Counter([*wanted, *keys]), {one: row for row, one in enumerate(keys)}
    return [rows.get(one, -1) if counts[one] == 2 else -1 for one in wanted] or [-1]


def _rows_of_files(files: list[str], keys: list[str]) -> list[int] | None:
    """The row that has each file's path, name or number. None if the keys are something else."""
    paths = [Path(key.replace("\\", "/")) for key in keys]
    own, tries = [_bare(Path(os.path.abspath(file))) for file in files], []
    for listed in (paths, list(map(_bare, paths))):
        for depth in (3, 2, 1):
            ends = (["/".join(path.parts[-depth:]) for path in one] for one in (own, listed))
            tries.append(_rows_of(*ends))
    if is_one_a_file := len(files) > 1 and len(keys) - len(files) in (0, 1):
        numbers = (re.sub(r"^\D*0*(\d+)\D*$", r"\1", path.name) for path in own)
        tries.append(_rows_of(list(numbers), [key.lstrip("0") or key[:1] for key in keys]))
    rows = min(tries, key=lambda rows: rows.count(-1))
    are_names = max(rows) >= 0 or (is_one_a_file and format_of(paths[-1]))
    if -1 in rows and are_names and is_word(keys[-1]):
        raise InputError(files[rows.index(-1)], "not named once in --labels", "list each file once")
    return None if -1 in rows else rows


def _bare(path: Path) -> Path:
    """A path without its suffixes, as data is often converted after it was labelled."""
    return plain_name(path).with_suffix("") if path.name else path
