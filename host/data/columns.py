"""Which columns of a sheet a model reads, and their values as numbers."""

import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellfab.host.data import layout
from cellfab.host.data.cells import MISSING, as_words, is_number, is_word
from cellfab.host.data.dataset import Options, Schema
from cellfab.host.data.labels import label_key, look_up, make_labels, slips
from cellfab.host.data.limits import check_limits
from cellfab.host.data.sheet import Sheet, listed

MAX_CATEGORIES = 64
"""A text column gets a 0/1 feature for each of its commonest values, up to this many."""
SHORTEST_SERIES = 12


class Roles(NamedTuple):
    """Indices of a sheet's columns."""

    features: list[int]
    label: int | None


def named_label(sheet: Sheet, options: Options, trained: str | None = None) -> int | None:
    """The label column, if an option or the header says which it is."""
    if options.label is not None:
        return sheet.choose(options.label, "--label")
    names = [*([trained] if trained else []), *layout.LABEL_NAMES] if sheet.header else []
    return next((c for c in map(sheet.find, names) if c is not None), None)


def learn_columns(
    sheets: Sequence[Sheet], options: Options, *, labelled: bool
) -> tuple[Schema, list[str]]:
    """The schema of one row of these sheets, judged on the longest, and notes on the choices."""
    sheet = max(sheets, key=lambda sheet: (sheet.header is not None, len(sheet)))
    keep, ignore, text = (
        {sheet.choose(name, f"--{option}") for name in getattr(options, option)}
        for option in ("keep", "ignore", "text")
    )
    left_out = {c: why for c, why in _unread(sheet).items() if c not in keep | text}
    for c, name in enumerate(sheet.names):
        if lacking := [one.source for one in sheets if one.header and one.find(name) is None]:
            left_out[c] = f"not in {lacking[0]}"
    rest = [c for c in range(len(sheet.columns)) if c not in left_out and c not in ignore]
    label = named_label(sheet, options)
    if label is None and labelled and rest:
        label = _unnamed_label(sheet, rest)
        numbers = np.unique(sheet.numbers(label)[0])
        if len(numbers) > 10 and (numbers > np.floor(numbers)).any():
            raise ValueError(
                f"{sheet.source}: the last column, {sheet.names[label]!r}, holds measurements and "
                "not classes; name the label with --label or, for captures, give the files of "
                "all the classes"
            )
    categories = {}
    for c in rest:
        n_words = sum(map(is_word, sample := sheet.sample(c))) if sheet.numbers(c)[1].any() else 0
        if c == label or not (c in text or (n_words and layout.holds_categories(sample, n_words))):
            continue
        values = _common_values(sheets, sheet.names[c], c)
        if len(values) > max(12, sum(map(len, sheets)) / 2) and c not in keep | text:
            left_out[c] = "text that seldom repeats"
        else:
            categories[sheet.names[c]] = sorted(values[:MAX_CATEGORIES])
    left_out.pop(label, None)  # type: ignore[arg-type]
    features = [sheet.names[c] for c in rest if c != label and c not in left_out]
    notes = [f"label: column {sheet.names[label]!r}"] if label is not None else []
    if left_out:
        reasons = [f"{sheet.names[c]!r} ({why})" for c, why in left_out.items()]
        notes.append(f"left out: {listed(reasons)}; --keep NAME reads one")
    if categories:
        notes.append(f"text categories: {listed([repr(name) for name in categories])}")
    if not features:
        hint = "--keep NAME reads a column" if left_out else "name the separator with --separator"
        raise ValueError(f"{sheet.source}: no column to learn from ({'; '.join(notes)}); {hint}")
    schema = Schema(
        kind="table",
        shape=(len(features) + sum(len(values) - 1 for values in categories.values()),),
        features=features,
        categories=categories,
        columns=sheet.names,
        named=sheet.header is not None,
        label=None if label is None else sheet.names[label],
    )
    return schema, notes


def _unread(sheet: Sheet) -> dict[int, str]:
    """The columns that are no features, and what each is."""
    found = {}
    for c, name in enumerate(sheet.header or sheet.names):
        numbers, words = sheet.numbers(c)
        if not words.any() and np.isnan(numbers).all():
            found[c] = "empty"
        elif why := layout.bookkeeping(name, sheet.sample(c), numbers[:5000], first=c == 0):
            found[c] = why
    return found


def _unnamed_label(sheet: Sheet, columns: list[int]) -> int:
    """The last column, but for the UCR archive's series, which have no header and start with it."""
    first, last = columns[0], columns[-1]
    if sheet.header or len(columns) <= SHORTEST_SERIES or sheet.numbers(last)[1].any():
        return last
    if sheet.numbers(first)[1].all():
        return first
    as_first, as_last = (layout.class_count(sheet.numbers(c)[0]) for c in (first, last))
    if as_first >= as_last:
        return last
    if as_last == np.inf or re.search(r"_(TRAIN|TEST)\.tsv", Path(sheet.source).name):
        return first
    if sheet.separator == "\t":
        raise ValueError(
            f"{sheet.source}: the first column or the last could be the label; "
            f"give --label {first + 1} or --label {last + 1}"
        )
    return last


def _common_values(sheets: Sequence[Sheet], name: str, position: int) -> list[str]:
    """The values of a text column, commonest first, each in its commonest spelling."""
    counts: Counter[str] = Counter()
    for sheet in sheets:
        column = sheet.find(name) if sheet.header else position
        if column is not None and column < len(sheet.columns):
            words, codes = as_words(sheet.columns[column])
            for word, count in zip(words, np.bincount(codes).tolist(), strict=True):
                counts[str(label_key(word))] += count
    unwanted = {*MISSING, *slips(counts)}
    return [word for word, _ in counts.most_common() if word not in unwanted]


def match_columns(
    sheet: Sheet, schema: Schema, options: Options, classes: Sequence[object] = ()
) -> Roles:
    """Find a schema's columns in a sheet: by name if both have names, else by position."""
    label = named_label(sheet, options, schema.label if schema.named else None)
    if sheet.header and schema.named:
        found = [sheet.find(name) for name in schema.features]
        if None in found:
            absent = [repr(n) for n, c in zip(schema.features, found, strict=True) if c is None]
            raise ValueError(
                f"{sheet.source}: no column {listed(absent)}, which the model reads; "
                f"the file has {listed(sheet.names)}"
            )
        features = [c for c in found if c is not None]
        return Roles(features, None if label in features else label)

    width = len(sheet.columns)
    wanted = len(schema.features) or (schema.shape[0] if schema.cut else int(np.prod(schema.shape)))
    order = schema.columns
    if width == len(order) - 1 and schema.label and not _holds(sheet, width - 1, classes):
        order = [name for name in order if name != schema.label]
    if not sheet.header and width == len(order):
        position = {name: c for c, name in enumerate(order)}
        if label is None or label == position.get(schema.label or ""):
            features = [position[name] for name in schema.features]
            return Roles(features, position.get(schema.label or ""))
    rest = [c for c in range(width) if c != label]
    if len(rest) > wanted:
        unread = {c for c, why in _unread(sheet).items() if why != "empty"}
        rest = [c for c in rest if c not in unread]
    if label is None and len(rest) == wanted + 1:
        ends = [c for c in (rest[-1], rest[0]) if _holds(sheet, c, classes)]
        rest.remove(label := ends[0] if len(ends) == 1 else _unnamed_label(sheet, rest))
        if classes and label not in ends:
            raise ValueError(
                f"{sheet.source}: {wanted + 1} columns, but the model reads {wanted} and neither "
                "the first nor the last holds its classes; delete one, or name it with --label"
            )
    if len(rest) != wanted:
        raise ValueError(
            f"{sheet.source}: {len(rest)} columns, but the model reads {wanted}; "
            "give the columns that it was trained on"
        )
    return Roles(rest, label)


def _holds(sheet: Sheet, column: int, classes: Sequence[object]) -> bool:
    """Whether most of a column is labels that the model knows."""
    return bool(np.mean(np.array(look_up(sheet.sample(column), classes)) >= 0) > 0.8)


def sheet_labels(sheet: Sheet, column: int) -> np.ndarray:
    return make_labels(*as_words(sheet.columns[column]))


def sheet_values(sheet: Sheet, columns: Sequence[int], schema: Schema) -> np.ndarray:
    """A row of floats for each row of the sheet. Missing numbers are NaN."""
    width = len(schema.feature_names) or len(columns)
    check_limits(sheet.source, values=len(sheet) * width)
    X = np.empty((width, len(sheet)))
    start = 0
    for column, name in zip(columns, schema.features or [""] * len(columns), strict=True):
        values = schema.categories.get(name)
        block = _numbers(sheet, column)[None] if values is None else _one_hot(sheet, column, values)
        X[start : start + len(block)] = block
        start += len(block)
    return X.T


def _numbers(sheet: Sheet, column: int) -> np.ndarray:
    numbers, words = sheet.numbers(column)
    if (faulty := words | np.isinf(numbers)).any():
        row = int(faulty.argmax())
        cell = str(sheet.columns[column][row])
        hint = "mend or empty it (at training, --text NAME and --ignore NAME also settle a column)"
        if words[row] and is_number(cell):
            hint = "use one decimal mark throughout, and name it with --decimal"
        raise ValueError(f"{sheet.place(row, column)}: {cell!r} is not a finite number; {hint}")
    return numbers


def _one_hot(sheet: Sheet, column: int, values: Sequence[str]) -> np.ndarray:
    words, codes = as_words(sheet.columns[column])
    found = np.array(look_up(words, values))
    if new := [repr(w) for w, i in zip(words, found, strict=True) if i < 0 and w not in MISSING]:
        name = sheet.names[column]
        sheet.notes.append(f"{sheet.source}: {listed(new, 3)} in {name!r} read as no category")
    return found[codes] == np.arange(len(values))[:, None]
