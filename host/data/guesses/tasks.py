"""Guesses about what labels are: classes or measurements, and which of them mean normal."""

import re
from collections.abc import Sequence

import numpy as np

from cellfab.host.data.dataset import Context, Schema
from cellfab.host.data.errors import InputError
from cellfab.host.data.fields import key
from cellfab.host.data.sheet import Sheet

NORMAL_WORDS = ("normal", "ok", "good", "healthy", "nominal", "baseline", "inlier")
_ANOMALY_NAME = re.compile(r"(is)?(anomaly|anomalous|outlier|faulty?|failure)|y")
_CLASS_NAME = re.compile(r"(label|class|category)(id|no|code|index)?")
_MOST_CODES = 64
"""As many classes as a board takes."""


def is_measured(sheet: Sheet, column: int, context: Context) -> bool:
    """Whether a label column has so many numbers that it can be read as such from the start."""
    may_be = context.task in (None, "regress") and not context.options.exact_labels
    return may_be and len(set(sheet.sample(column))) > 100 and sheet.numbers(column)[1].mean() < 0.5


def are_measurements(values: np.ndarray, schema: Schema, place: str) -> bool:
    """Whether numeric labels are values of a quantity. If they may as well be classes, it asks."""
    distinct, counts = np.unique(values, return_counts=True)
    are_whole = not (distinct % 1).any()
    if len(distinct) <= min(20 if are_whole else 10, max(5, len(values) / 2)):
        return False
    are_few, are_steps = len(distinct) <= _MOST_CODES, are_whole and (np.diff(distinct) == 1).all()
    if len(distinct) <= max(20, len(values) / 2):
        # Classes are collected in about equal numbers, but a quantity thins out towards its ends.
        are_even = are_few and 4 * counts.min() >= max(counts.max(), 12)
        is_named = are_whole and bool(_CLASS_NAME.fullmatch(key(schema.label or "")))
        are_indices = are_steps and (is_named or schema.kind != "table")
        if are_even or are_indices or (is_named and are_few):
            return False
    if not (are_steps and distinct[0] in (0, 1)):
        return True
    cause = f"the labels have {len(distinct):,} values, which may be classes or measurements"
    raise InputError(place, cause, "give --task classify", "give --task regress")


def anomaly_column(sheet: Sheet) -> int | None:
    """The last column, if it marks anomalies by its name or by its words."""
    last = len(sheet.columns) - 1
    texts = set(map(key, sheet.sample(last)))
    is_flag = texts <= {"0", "1", "-1", "0.0", "1.0", "-1.0", "true", "false"}
    is_named = is_flag and _ANOMALY_NAME.fullmatch(key(sheet.names[last]))
    return last if is_named or texts & set(NORMAL_WORDS) else None


def normal_labels(labels: Sequence[object]) -> list[object]:
    """Those that are a word such as "normal"; or 0 beside 1, False beside True, or 1 beside -1."""
    for pair in ((0, 1), ("False", "True"), (1, -1)):
        if set(labels) <= set(pair):
            return [pair[0]]
    return [label for label in labels if key(str(label)) in NORMAL_WORDS]
