"""Every format that holds a table, read as a `Sheet`."""

import csv
import io
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellfab.host.data.dataset import Options
from cellfab.host.data.delimited import parse_delimited
from cellfab.host.data.limits import check_limits
from cellfab.host.data.sheet import Sheet, listed
from cellfab.host.data.streams import read_bytes, read_text, suffix

_WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods")
_PARQUET = (".parquet", ".pq")
SHEET_SUFFIXES = (".csv", ".tsv", ".txt", ".data", ".dat", ".log", ".arff", *_WORKBOOKS, *_PARQUET)
_ATTRIBUTE = re.compile(r"""@attribute\s+(?:'(.*?)'|"(.*?)"|([^\s{]+))\s*(.*)""", re.IGNORECASE)


def read_sheet(path: Path, options: Options, known: Collection[str]) -> Sheet:
    """Read a table file. `known` holds the keys of names that its header may have."""
    if suffix(path) in _WORKBOOKS:
        return _workbook(path, options, known)
    if suffix(path) in _PARQUET:
        return _parquet(path, options)
    text = read_text(path, options.encoding)
    if suffix(path) == ".arff":
        return _arff(str(path), text, options)
    return parse_delimited(str(path), text, options, known)


def _workbook(path: Path, options: Options, known: Collection[str]) -> Sheet:
    from python_calamine import CalamineWorkbook

    book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
    names = book.sheet_names
    if options.sheet is not None and options.sheet not in names:
        raise ValueError(f"{path}: no sheet {options.sheet!r}; it has {listed(names)}")
    pages = [
        book.get_sheet_by_name(name, load_merged_cells=False)
        for name in ([options.sheet] if options.sheet else names)
    ]
    page = max(pages, key=lambda page: page.height * page.width)
    check_limits(str(path), values=page.height * page.width)
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(
        [f"{cell:.0f}" if isinstance(cell, float) and cell.is_integer() else cell for cell in row]
        for row in page.to_python(skip_empty_area=False)
    )
    sheet = parse_delimited(str(path), text.getvalue(), replace(options, separator=","), known)
    if len(pages) > 1:
        sheet.notes.append(f"{path}: read its largest sheet, {page.name!r} (--sheet picks another)")
    return sheet


def _parquet(path: Path, options: Options) -> Sheet:
    from pyarrow.parquet import ParquetFile

    file = ParquetFile(pa.BufferReader(read_bytes(path)))
    n_rows, n_columns = file.metadata.num_rows, file.metadata.num_columns
    check_limits(str(path), rows=n_rows, columns=n_columns, values=n_rows * n_columns)
    table = file.read()
    columns = []
    for column in table.columns:
        is_number = pa.types.is_integer(column.type) or pa.types.is_floating(column.type)
        if not is_number:
            column = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
        columns.append(column.combine_chunks())
    return Sheet(
        source=str(path),
        header=[re.sub(r"__index_level_\d+__", "", name) for name in table.column_names],
        columns=columns,
        lines=np.arange(1, n_rows + 1),
        decimal=options.decimal,
    )


def _arff(source: str, text: str, options: Options) -> Sheet:
    """Blank the declarations, which keeps the line numbers, and read the rest as CSV."""
    parts = re.split(r"(?im)^\s*?@data[ \t]*$", text, maxsplit=1)
    if len(parts) != 2:
        raise ValueError(f"{source}: no @data line, so it is not ARFF or it is cut off")
    attributes = _ATTRIBUTE.findall(re.sub(r"(?m)^\s*%.*", "", parts[0]))
    if re.match(r"\s*\{", parts[1]) or any("relational" in a[3].lower()[:10] for a in attributes):
        raise ValueError(f"{source}: sparse and relational ARFF are not read; use CSV or .ts")
    body = re.sub(r"(?m)^[ \t]*%.*", "", parts[1])
    body = re.sub(
        r"""(?m)(^|,)[ \t]*'((?:[^'\\\n]|\\.)*)'""",
        lambda cell: '{}"{}"'.format(cell[1], re.sub(r"\\(.)", r"\1", cell[2]).replace('"', '""')),
        body,
    )
    blanked = "\n" * text.count("\n", 0, len(text) - len(parts[1])) + body
    sheet = parse_delimited(
        source, blanked, replace(options, separator=",", decimal=".", header=0), ()
    )
    if len(sheet.columns) != len(attributes):
        raise ValueError(
            f"{source}: {len(attributes)} attributes, but rows of {len(sheet.columns)} fields"
        )
    return replace(sheet, header=["".join(attribute[:3]) for attribute in attributes])
