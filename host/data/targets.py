"""Settles the task, and turns labels into what it learns: classes, values, or normal and not."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cellfab.host.data import labels
from cellfab.host.data.dataset import Context, Dataset
from cellfab.host.data.errors import InputError, listed
from cellfab.host.data.fields import look_up
from cellfab.host.data.guesses import tasks as guesses


def with_targets(data: Dataset, context: Context) -> Dataset:
    """Labelled data with the `y` of its task. In training the schema gets the task too."""
    y, task, schema = labels.present(data, context), context.task, data.schema
    if task == "detect":
        return _normal_or_not(data, y, context)
    values = y.astype(float) if y.dtype != object else _as_floats(y)
    if task is None and not (context.options.exact_labels or schema.label_from):
        is_numeric = not np.isnan(values).any()
        if y.ndim > 1 or (is_numeric and guesses.are_measurements(values, schema, data.files[0])):
            task = "regress"
            data.notes.append("the labels are measurements, to regress on; --task overrules that")
    if task != "regress":
        return replace(data, y=labels.as_classes(replace(data, y=y), context))
    for row in np.argwhere(~np.isfinite(values))[:1, 0].tolist():
        cause = f"the target is missing or is no finite number ({y[[row]].tolist()[0]!r})"
        raise InputError(data.place(row), cause, "mend it")
    names = [f"output {k}" for k in range(values.shape[1])] if values.ndim > 1 else ["value"]
    names = schema.targets or ([schema.label] if schema.label and schema.named else names)
    return replace(data, y=values, schema=replace(schema, task=task, targets=names))


def _as_floats(y: np.ndarray) -> np.ndarray:
    """Labels as numbers, with NaN for any that is none."""
    from pandas import factorize, to_numeric

    codes, distinct = factorize(y, use_na_sentinel=False)
    return to_numeric(distinct, errors="coerce").astype(float)[codes]


def _normal_or_not(data: Dataset, y: np.ndarray, context: Context) -> Dataset:
    """Labels as 1 for a normal sample and -1 for an anomaly."""
    words, codes = labels.distinct_labels(y)
    stated, trained = context.options.normal, context.schema
    usual = [*(trained.normal if trained else []), *guesses.normal_labels(words)]
    known: Sequence[object] = stated or usual
    if trained and trained.normal and not stated and max(look_up(words, trained.normal)) >= 0:
        known = trained.normal
    if len(words) == 1 and not (trained or stated):
        known = words
    is_normal = np.array(look_up(words, known)) >= 0
    # New data may hold only anomalies, if its labels are of a kind that the model has seen.
    if not is_normal.any() and (stated or not trained or not (known or context.options.label_from)):
        cause = f"none of the labels ({listed(words, 4)}) is known to mean normal"
        raise InputError(data.files[0], cause, "give --normal LABEL")
    normal = [str(word) for word, is_so in zip(words, is_normal, strict=True) if is_so]
    if others := [str(word) for word, is_so in zip(words, is_normal, strict=True) if not is_so]:
        data.notes.append(f"normal: {listed(normal, 4) or 'none'}; anomalies: {listed(others, 4)}")
    learnt = replace(data.schema, task="detect", normal=normal, anomalous=others)
    return replace(
        data, y=np.where(is_normal, 1, -1)[codes], schema=data.schema if trained else learnt
    )
