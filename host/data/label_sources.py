"""Labels that are not in the data: those of a file apart, and those in the files' paths."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from cellfab.host.data import formats
from cellfab.host.data.dataset import Context, Dataset, Options
from cellfab.host.data.fields import key
from cellfab.host.data.guesses import files as guesses
from cellfab.host.data.guesses.columns import LABEL_NAMES
from cellfab.host.data.labels import array_labels, look_up, make_labels
from cellfab.host.data.sheet import Sheet


def with_labels(data: Dataset, context: Context, *, one_each: bool) -> Dataset:
    """The data, labelled as the options say, or else by its paths if it has no labels of its own.

    A file of labels that fits neither the samples nor the files is passed on as it is.
    """
    options, trained = context.options, context.schema
    if not context.labelled:
        return replace(data, y=None)
    if options.labels:
        return replace(data, y=_listed_labels(Path(options.labels), data, options))
    if not options.label_from and (data.y is not None or (len(data.files) == 1 and not trained)):
        return data
    if trained and options.label_from in (None, "name"):
        parts = ["whole-name", "unnumbered", "folder", "unnumbered folder", "upper folder"]
        parts = parts[:2] if options.label_from else parts
        parts.insert(0, trained.label_from if trained.label_from in parts else "unnumbered")
    else:
        parts = [guesses.label_source(data.files, options, one_each=one_each)]
    if not trained:
        context.notes.append(
            f"label: each file's {parts[0].replace('unnumbered', 'name less its number')}"
        )
        data = replace(data, schema=replace(data.schema, label_from=parts[0]))
    labels, n_known = [], 0
    for spellings in map(guesses.spellings, data.files):
        names = [spellings[part] for part in parts]
        known = [context.classes[i] for i in look_up(names, context.classes) if i >= 0]
        labels.append(known[0] if known else names[0])
        n_known += bool(known)
    if trained and not (n_known or options.label_from):
        return data
    return replace(data, y=make_labels(labels, data.file_of))


def _listed_labels(path: Path, data: Dataset, options: Options) -> np.ndarray:
    """The labels of a file: beside the data files' names, or in the order of samples or files."""
    plain = Options(header=0, encoding=options.encoding)
    sheet = formats.load(path, Context(plain, None, (), True, []))
    assert isinstance(sheet, Sheet)
    texts = [
        np.array(words, object)[codes]
        for words, codes in map(sheet.words, range(len(sheet.columns)))
    ]
    if len(texts) > 1 and all(set(one) <= {"0", "1"} for one in texts):
        return array_labels(np.array(texts, int).T)
    named = [
        c
        for c, one in enumerate(texts)
        if key((sheet.header or one)[c if sheet.header else 0]) in LABEL_NAMES
    ]
    y = texts[named[0] if named else -1]
    for column in texts if len(data.files) > 1 < len(texts) else ():
        rows = {Path(name).name: row for row, name in enumerate(column)}
        found = [rows.get(Path(file).name, rows.get(Path(file).stem, -1)) for file in data.files]
        if -1 not in found and len(set(found)) == len(found):
            return array_labels(y[found])[data.file_of]
    may_be_a_name = not sheet.header and y[0] not in y[1:]
    y = y[1:] if may_be_a_name and (named or len(y) not in (len(data), len(data.files))) else y
    return array_labels(y)[data.file_of] if len(y) == len(data.files) > 1 else array_labels(y)
