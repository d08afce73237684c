"""Sheets in which each row is a sample."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellfab.host.data import layout
from cellfab.host.data.columns import (
    SHORTEST_SERIES,
    learn_columns,
    match_columns,
    sheet_labels,
    sheet_values,
)
from cellfab.host.data.dataset import Dataset, Options, Schema
from cellfab.host.data.sheet import Sheet


def read_rows(
    sheets: Sequence[Sheet], options: Options, schema: Schema | None, classes: Sequence[object]
) -> Dataset:
    """One table of all the sheets' rows, or the series or images that those rows are."""
    learning, notes = schema is None, list[str]()
    if schema is None:
        schema, notes = learn_columns(sheets, options, labelled=options.labels is None)
    roles = [match_columns(sheet, schema, options, classes) for sheet in sheets]
    pairs = list(zip(sheets, roles, strict=True))
    blocks = [sheet_values(sheet, role.features, schema) for sheet, role in pairs]
    X = blocks[0] if len(blocks) == 1 else np.concatenate(blocks)
    labels = [sheet_labels(sheet, role.label) for sheet, role in pairs if role.label is not None]
    y = np.concatenate(labels) if len(labels) == len(sheets) else None
    if learning:
        schema = _with_kind(schema, X, options, sheets[0])
        if schema.kind != "table" and options.kind is None:
            notes.append("each row is taken as a series; --kind table reads separate features")
        if schema.kind == "table" and y is not None and _looks_recorded(notes, y):
            notes.append("if this is one long recording, --window N cuts it into samples")
    return Dataset(
        X=X.reshape(len(X), *schema.shape) if X[0].size == np.prod(schema.shape) else X,
        y=y,
        schema=schema,
        files=[sheet.source for sheet in sheets],
        file_of=np.repeat(np.arange(len(sheets), dtype=np.int32), list(map(len, sheets))),
        lines=np.concatenate([sheet.lines for sheet in sheets]),
        notes=notes,
    )


def _with_kind(schema: Schema, X: np.ndarray, options: Options, sheet: Sheet) -> Schema:
    width = X.shape[1]
    label_first = not schema.named and schema.label == schema.columns[0]
    is_ucr = label_first and sheet.separator == "\t" and width >= SHORTEST_SERIES
    looks_like_series = not schema.categories and (is_ucr or layout.is_series(X))
    kind = options.kind or ("image" if options.size else "series" if looks_like_series else "table")
    if kind == "series":
        return replace(schema, kind=kind, shape=(1, width))
    if kind == "image":
        shape = options.size or (round(width**0.5),) * 2
        if shape[0] * shape[1] != width:
            raise ValueError(
                f"{sheet.source}: {width} values are not an image of {shape[0]}x{shape[1]}; "
                "give its --size HEIGHTxWIDTH"
            )
        return replace(schema, kind=kind, shape=shape)
    return schema


def _looks_recorded(notes: list[str], y: np.ndarray) -> bool:
    return any("(time)" in note for note in notes) and np.mean(y[1:] != y[:-1]) < 0.05
