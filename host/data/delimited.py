"""CSV and its relatives, from text to a `Sheet`."""

import csv
import io
from collections.abc import Collection
from functools import reduce
from statistics import multimode
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cellfab.host.data.cells import is_number, is_word
from cellfab.host.data.dataset import Options
from cellfab.host.data.layout import find_header
from cellfab.host.data.limits import check_limits
from cellfab.host.data.sheet import Sheet

_HEAD_ROWS = 200
_HEAD_CELLS = 50_000


class _Row(NamedTuple):
    cells: list[str]
    line: int
    offset: int


def parse_delimited(source: str, text: str, options: Options, known: Collection[str]) -> Sheet:
    """Split text into cells. `known` holds the keys of names that its header may have."""
    separator = options.separator or _find_separator(text)
    content = text.encode()
    head = _head(source, content, separator, options.header or 0)
    if not head:
        raise ValueError(f"{source}: no rows of data")
    width = max(multimode(len(row.cells) for row in head[len(head) // 2 :]))
    if len(head) < 4:
        width = max(len(row.cells) for row in head)
    header, first = _split_head(source, head, width, options, known)
    columns, lines, gaps, notes = _body(source, content, head[first], separator, width, options)
    if (skipped := first - (header is not None)) > 0:
        notes.append(f"{source}: {skipped} row(s) above line {head[first].line} are not data")
    names = None if header is None else _fit_header(source, header, columns)

    filled = [pc.not_equal(column, "") for column in columns]
    is_data = reduce(pc.or_, filled)
    if names:  # A board that restarts prints its header again.
        pairs = zip(columns, names, strict=True)
        is_data = pc.and_(is_data, reduce(pc.or_, (pc.not_equal(*pair) for pair in pairs)))
    rows = is_data.to_numpy(zero_copy_only=False)
    breaks = np.union1d(gaps, lines[~rows])
    if not rows.all():
        columns, lines = [column.filter(is_data) for column in columns], lines[rows]
    if (
        rows[-1:].all()
        and text.endswith(separator)
        and pc.equal(columns[-1], "").true_count == 1 < len(lines)
    ):
        if not options.skip_bad_lines:
            raise ValueError(
                f"{source}, line {lines[-1]}: the file stops before the last field, so it is cut "
                "off; mend or end the line, or give --skip-bad-lines"
            )
        notes.append(f"{source}: skipped line {lines[-1]}, which is cut off")
        columns, lines = [column[:-1] for column in columns], lines[:-1]
    while len(columns) > 1 and not (names and names[-1]) and not filled.pop().true_count:
        columns, names = columns[:-1], names and names[:-1]
    return Sheet(
        source=source,
        header=names,
        columns=columns,
        lines=lines,
        gaps=_rows_after(breaks, lines),
        separator=separator,
        decimal=options.decimal,
        notes=notes,
    )


def _find_separator(text: str) -> str:
    lines = text[:2_000_000].split("\n", _HEAD_ROWS)[:_HEAD_ROWS]
    sample = "\n".join(line[:400] for line in lines[:10] + lines[10:][-50:])
    from clevercsv import Detector  # Slow to import, and of no use for other formats.

    dialect = Detector().detect(sample, delimiters=list(",;\t|"))
    return getattr(dialect, "delimiter", "") or "\x1f"  # A single column has no separator.


def _head(source: str, content: bytes, separator: str, from_line: int) -> list[_Row]:
    """The first rows that are not empty."""
    stream = io.BytesIO(content)
    reader = csv.reader((line.decode() for line in stream), delimiter=separator)
    rows: list[_Row] = []
    line, offset = 1, 0
    for cells in reader:
        check_limits(source, columns=len(cells))
        if any(cells := [cell.strip() for cell in cells]) and line >= from_line:
            rows.append(_Row(cells, line, offset))
        if len(rows) == _HEAD_ROWS or (len(rows) > 20 and len(rows) * len(cells) > _HEAD_CELLS):
            break
        line, offset = reader.line_num + 1, stream.tell()
    return rows


def _split_head(
    source: str, head: list[_Row], width: int, options: Options, known: Collection[str]
) -> tuple[_Row | None, int]:
    """The header, and the index of the first row of data."""
    if options.header is None:
        header, first = find_header([(row.cells + [""] * width)[:width] for row in head], known)
    else:
        header, first = (0, 1) if options.header else (None, 0)
    # A capture that starts in the middle of a line must not pass for a title.
    while first > (0 if header is None else header + 1) and _all_numbers(head[first - 1].cells):
        first -= 1
    if first == len(head):
        raise ValueError(f"{source}: a header, but no rows of data")
    above = head[first - 1]
    lone_name = header is None and first == 1 and width == 2 and above.line + 1 == head[1].line
    if lone_name and all(cell.lstrip("-").isdigit() for row in head[1:] for cell in row.cells):
        raise ValueError(
            f"{source}, line {above.line}: one name above two fields; give --separator ';' "
            "if they are one number with a decimal comma, else delete the line"
        )
    return None if header is None else head[header], first


def _all_numbers(cells: list[str]) -> bool:
    return any(map(is_number, cells)) and not any(map(is_word, cells))


def _body(
    source: str, content: bytes, first: _Row, separator: str, width: int, options: Options
) -> tuple[list[pa.Array], np.ndarray, np.ndarray, list[str]]:
    """Columns of trimmed text, the line of each row, the lines of left-out empty rows, notes."""
    empty: list[int] = []
    comments: list[int] = []
    bad: list[tuple[int, int]] = []

    def sort_out(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip():
            empty.append(row.number - 1)
        elif row.text.startswith(("#", "```")):
            comments.append(row.number - 1)
        else:
            bad.append((row.number - 1, row.actual_columns))
        return "error" if bad and not options.skip_bad_lines else "skip"

    names = [str(c) for c in range(width)]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(pa.py_buffer(content)[first.offset :]),
            # Arrow numbers the rows only when it reads on one thread.
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**23),
            pyarrow.csv.ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=sort_out,
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:
        if not bad:
            raise
        row, count = bad[0]
        cause = "is cut off" if count < width else "has a stray separator or two rows run together"
        raise ValueError(
            f"{source}, line {first.line + row}: {count} field(s) where the others have {width}, "
            f"so it {cause}; mend it, or give --skip-bad-lines"
        ) from None

    left_out = [*empty, *comments, *(row for row, _ in bad)]
    lines = first.line + np.delete(np.arange(len(table) + len(left_out)), left_out or slice(0))
    if b'"' in content:
        lines = _after_quoted_line_ends(source, table, lines)
    columns = table.columns
    del table
    for c, column in enumerate(columns):
        trimmed = pc.utf8_trim_whitespace(column)
        if pc.any(pc.starts_with(trimmed, '"')).as_py():  # The quote came after a space.
            trimmed = pc.replace_substring_regex(trimmed, '^"([^"]*)"$', r"\1")
        columns[c] = trimmed.combine_chunks()
    notes = [f"{source}: skipped {len(bad):,} bad line(s), from line {first.line + row}"
             for row, _ in bad[:1]]  # fmt: skip
    return columns, lines, first.line + np.array(empty, int), notes


def _after_quoted_line_ends(source: str, table: pa.Table, lines: np.ndarray) -> np.ndarray:
    """Line numbers that allow for line ends inside cells."""
    inside = sum(pc.count_substring(column, "\n").to_numpy() for column in table.columns)
    lines = lines + np.cumsum(inside) - inside
    if len(table) and "\n" in table.columns[-1][-1].as_py()[-1:]:
        raise ValueError(f"{source}, line {lines[-1]}: a quote is never closed; close or delete it")
    return lines


def _fit_header(source: str, header: _Row, columns: list[pa.Array]) -> list[str]:
    """One name for each column."""
    names, width = header.cells, len(columns)
    if not any(names[width:]) and not any(
        pc.not_equal(column, "").true_count for column in columns[len(names) :]
    ):
        return (names + [""] * width)[:width]
    if len(names) == width - 1 and pc.count_distinct(columns[0]).as_py() >= 0.99 * len(columns[0]):
        return ["", *names]  # R writes no name above its row names.
    raise ValueError(
        f"{source}, line {header.line}: the header has {len(names)} names, but rows have {width} "
        "fields; mend it, or give its line with --header or the separator with --separator"
    )


def _rows_after(breaks: np.ndarray, lines: np.ndarray) -> np.ndarray:
    """The rows that follow an empty line, other than the spacing of a double-spaced file."""
    rows, counts = np.unique(np.searchsorted(lines, breaks), return_counts=True)
    inner = (rows > 0) & (rows < len(lines))
    rows, counts = rows[inner], counts[inner]
    return rows[counts > counts.min()] if 0 < len(rows) == len(lines) - 1 else rows
