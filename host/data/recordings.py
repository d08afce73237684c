"""Sheets in which each row is a moment and each column a channel: sensor captures."""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from cellfab.host.data.columns import (
    learn_columns,
    match_columns,
    named_label,
    sheet_labels,
    sheet_values,
)
from cellfab.host.data.dataset import Dataset, Options, Schema, series_schema, stack_series
from cellfab.host.data.file_labels import file_labels
from cellfab.host.data.labels import check_present, distinct_labels, make_labels
from cellfab.host.data.limits import check_limits
from cellfab.host.data.sheet import Sheet

Span = tuple[int, int]
"""The first row of a sample, and one past its last."""


def are_recordings(sheets: Sequence[Sheet], options: Options, schema: Schema | None) -> bool:
    """Whether rows are moments, and not samples."""
    sheet = sheets[0]
    if schema:
        # A series model that never saw columns takes a channel to a column, or a sample to a row.
        upright = not schema.features and len(sheet.columns) < math.prod(schema.shape)
        return schema.cut is not None or (schema.kind == "series" and upright)
    if options.window or options.kind in ("table", "image"):
        return bool(options.window)
    if named_label(sheet, options) is None and len(sheets) > 1 and not _end_in_text(sheets):
        return True
    if len(sheets) == 1 and len(sheet.gaps) == 0:
        return False
    # Empty lines also part the classes of a sorted table, but not every few rows of one class.
    columns = [named_label(one, options) for one in sheets]
    labels = [
        sheet_labels(one, -1 if c is None else c) for one, c in zip(sheets, columns, strict=True)
    ]
    n_runs = sum(len(_runs(one, y, one.gaps)) for one, y in zip(sheets, labels, strict=True))
    lengths = _lengths(sheets)
    n_classes = len(distinct_labels(np.concatenate(labels))[0])
    return n_runs == len(lengths) >= max(6, 2 * n_classes) and np.median(lengths) >= 8


def _end_in_text(sheets: Sequence[Sheet]) -> bool:
    return all(sheet.numbers(len(sheet.columns) - 1)[1].all() for sheet in sheets)


def read_recordings(
    sheets: Sequence[Sheet],
    options: Options,
    schema: Schema | None,
    classes: Sequence[object],
    *,
    labelled: bool,
) -> Dataset:
    """Cut recordings into series. Unless `labelled`, a label column has no say in the cuts."""
    trained, notes = schema, list[str]()
    if schema is None:
        schema, notes = learn_columns(
            sheets, options, labelled=len(sheets) == 1 or _end_in_text(sheets)
        )
        if schema.label is None:
            notes.insert(0, "label: the name of each file or its folder")
    names: Sequence[str | None] = [None] * len(sheets)
    if labelled and (trained or schema.label is None):
        names = file_labels([Path(sheet.source) for sheet in sheets], classes, options.label_from)
    roles = [match_columns(sheet, schema, options, classes) for sheet in sheets]
    row_labels = [
        None if role.label is None or not labelled else _row_labels(sheet, role.label)
        for sheet, role in zip(sheets, roles, strict=True)
    ]
    window = options.window or (schema.shape[1] if schema.cut == "window" else None)
    stride = options.stride or schema.stride or window or 0
    cut = "window" if window else schema.cut or _choose_cut(sheets, names, schema)
    length = window or (schema.shape[1] if trained else _usual_length(sheets, cut))

    regular = _regular(sheets, trained)

    series: list[np.ndarray] = []
    y, places, n_rows, n_used = [], [], 0, 0
    for index, (sheet, role, labels) in enumerate(zip(sheets, roles, row_labels, strict=True)):
        X = sheet_values(sheet, role.features, schema).T
        runs = _runs(sheet, labels, _gaps_that_count(sheet, cut, length, trained is not None))
        if window:
            spans = _windows(runs, window, stride, sheet.source)
        else:
            spans = _whole_samples(sheet, runs, length, options, regular=regular)
        n_used += sum(b - max(a, last) for (_, last), (a, b) in pairwise([(0, 0), *spans]))
        check_limits(sheet.source, values=(len(series) + len(spans)) * len(X) * length)
        series += [X[:, start:stop] for start, stop in spans]
        y += [names[index] if labels is None else labels[start] for start, _ in spans]
        places += [(index, sheet.lines[start], n_rows + start) for start, _ in spans]
        n_rows += len(sheet)
    if not series:
        raise ValueError(f"{sheets[0].source}: no recording has the {length} rows of a sample")

    X = stack_series(series)
    how = {"window": f"{window} rows, every {stride}", "gaps": "the rows between empty lines"}
    unused = f"; {n_rows - n_used:,} of {n_rows:,} rows are in none" if n_used < n_rows else ""
    notes.append(f"a sample is {how.get(cut, 'a file')}{unused}")
    if trained is None:
        shaped = series_schema(X)
        schema = replace(schema, kind="series", shape=shaped.shape, any_length=shaped.any_length)
        schema = replace(schema, cut=cut, stride=stride or None)
    file_of, lines, starts = np.array(places).T
    return Dataset(
        X=X,
        y=None if None in y else make_labels(*distinct_labels(np.array(y, object))),
        schema=schema,
        files=[sheet.source for sheet in sheets],
        file_of=file_of,
        lines=lines,
        starts=starts if window else None,
        notes=notes,
    )


def _row_labels(sheet: Sheet, column: int) -> np.ndarray:
    labels = sheet_labels(sheet, column)
    check_present(labels, lambda row: sheet.place(row, column))
    return labels


def _choose_cut(sheets: Sequence[Sheet], names: Sequence[str | None], schema: Schema) -> str:
    several_a_class = len(sheets) > len(set(names))
    if schema.label or 2 * sum(len(sheet.gaps) > 0 for sheet in sheets) > len(sheets):
        return "gaps"
    if not several_a_class and not any(len(sheet.gaps) > 1 for sheet in sheets):
        raise ValueError(
            f"{sheets[0].source}: one file for each class, with no empty lines between samples; "
            "give the rows of a sample with --window N, or --kind table if each row is one"
        )
    return "file" if several_a_class else "gaps"


def _lengths(sheets: Sequence[Sheet]) -> np.ndarray:
    return np.concatenate([np.diff([0, *sheet.gaps, len(sheet)]) for sheet in sheets])


def _usual_length(sheets: Sequence[Sheet], cut: str) -> int:
    lengths = np.sort(_lengths(sheets) if cut == "gaps" else list(map(len, sheets)))
    return int(lengths[len(lengths) // 2])


def _regular(sheets: Sequence[Sheet], trained: Schema | None) -> bool:
    """Whether samples are meant to have one length."""
    if trained:
        return not trained.any_length
    lengths = _lengths(sheets)
    return bool(np.bincount(lengths).max() >= max(2, 0.6 * len(lengths)))


def _gaps_that_count(sheet: Sheet, cut: str, length: int, trained: bool) -> np.ndarray:
    """A file that is one sample may have a stray empty line, as may a run of windows."""
    if cut == "file" and not (trained and len(sheet) > 1.5 * length):
        return sheet.gaps[:0]
    if cut == "window" and len(sheet) % length == 0 and (sheet.gaps % length != 0).sum() == 1:
        return sheet.gaps[sheet.gaps % length == 0]
    return sheet.gaps


def _runs(sheet: Sheet, labels: np.ndarray | None, gaps: np.ndarray) -> list[Span]:
    """Stretches of rows with no gap and one label."""
    changes = gaps[:0] if labels is None else np.flatnonzero(labels[1:] != labels[:-1]) + 1
    return list(pairwise([0, *np.union1d(gaps, changes).tolist(), len(sheet)]))


def _windows(runs: list[Span], window: int, stride: int, source: str) -> list[Span]:
    starts = [range(start, stop - window + 1, stride) for start, stop in runs]
    if not any(starts):
        raise ValueError(
            f"{source}: no {window} rows in a row have one label and no gap (the most is "
            f"{max(stop - start for start, stop in runs)}); shorten --window, or name the --label"
        )
    return [(start, start + window) for run in starts for start in run]


def _whole_samples(
    sheet: Sheet, runs: list[Span], length: int, options: Options, *, regular: bool
) -> list[Span]:
    """Runs as samples. Where they have one length, a stray or lost empty line is mended."""
    if not regular:
        if len(runs) == 1 and len(sheet) > 10 * length:
            raise ValueError(_odd_length(sheet, runs[0], length, "give --window N to cut it"))
        return runs
    spans: list[Span] = []
    for start, stop in runs:
        if spans and stop - spans[-1][0] == length:
            spans[-1] = spans[-1][0], stop
        elif (stop - start) % length == 0:
            spans += [(at, at + length) for at in range(start, stop, length)]
        else:
            spans.append((start, stop))
    odd = [span for span in spans if not length / 2 <= span[1] - span[0] <= 2 * length]
    if odd and not options.skip_bad_lines:
        hint = "mend it, cut it with --window N, or leave it out with --skip-bad-lines"
        raise ValueError(_odd_length(sheet, odd[0], length, hint))
    return [span for span in spans if span not in odd]


def _odd_length(sheet: Sheet, span: Span, length: int, hint: str) -> str:
    return (
        f"{sheet.source}, line {sheet.lines[span[0]]}: a sample of {span[1] - span[0]:,} row(s) "
        f"starts here, where others have {length}; {hint}"
    )
