"""Guesses about what labels are: classes or measurements, and which of them mean normal."""

import re
from collections.abc import Sequence

import numpy as np

from cellfab.host.data.dataset import Context
from cellfab.host.data.errors import InputError
from cellfab.host.data.fields import key
from cellfab.host.data.sheet import Sheet

NORMAL_WORDS = ("normal", "ok", "good", "healthy", "nominal", "baseline", "inlier")
_ANOMALY_NAME = re.compile(r"(is)?(anomaly|anomalous|outlier|faulty?|failure)|y")
_MOST_CODES = 64
"""As many classes as a board takes."""


def is_measured(sheet: Sheet, column: int, context: Context) -> bool:
    """Whether a label column has so many numbers that it can be read as such from the start."""
    may_be = context.task in (None, "regress") and not context.options.exact_labels
    return may_be and len(set(sheet.sample(column))) > 100 and sheet.numbers(column)[1].mean() < 0.5


def are_measurements(values: np.ndarray, place: str, *, expect_codes: bool) -> bool:
    """Whether numeric labels are values of a quantity. If they may as well be classes, it asks.

    With `expect_codes`, numbers that count up from 0 or 1 are classes however many they are.
    """
    distinct, counts = np.unique(values, return_counts=True)
    are_whole = not (distinct % 1).any()
    if len(distinct) <= min(20 if are_whole else 10, max(5, len(values) / 2)):
        return False
    if not (are_whole and distinct[0] in (0, 1) and np.ptp(distinct) == len(distinct) - 1):
        return True
    are_even = len(distinct) <= _MOST_CODES and 4 * counts.min() >= counts.max()
    if (expect_codes or are_even) and len(distinct) <= max(20, len(values) / 2):
        return False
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
