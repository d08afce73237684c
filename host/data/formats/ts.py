"""The UEA archive's format: a sample a line, with a colon after each axis."""

from pathlib import Path

import numpy as np

from cellfab.host.data.dataset import Context, Samples, stack_series
from cellfab.host.data.errors import InputError
from cellfab.host.data.formats.streams import read_text
from cellfab.host.data.labels import array_labels


def load(path: Path, context: Context) -> Samples:
    lines = [line.strip() for line in read_text(path, context)[0].split("\n")]
    tags = [line.lower().split() for line in lines if line.startswith("@")]
    true = {tag[0]: tag[2:] for tag in tags if tag[1:2] == ["true"]}
    numbers = [n for n, line in enumerate(lines, 1) if line[:1] not in "#%@"]
    if ["@data"] not in tags or "@timestamps" in true or not numbers:
        raise InputError(path, "no @data, or data with time stamps", "save the values as CSV")
    series: list[np.ndarray] = []
    labels, is_labelled = [], "@classlabel" in true or "@targetlabel" in true
    for number in numbers:
        fields = lines[number - 1].replace("?", "nan").split(":")
        labels.append(fields.pop().strip() if is_labelled else "")
        try:
            series.append(_sample(fields))
            same = slice(None if "@equallength" in true else 1)
            is_whole = series[-1].shape[same] == series[0].shape[same]
        except ValueError:
            is_whole = False
        if not is_whole or labels[-1].lower() not in (
            true.get("@classlabel") or [labels[-1].lower()]
        ):
            cause = "not the declared axes of numbers and class, so it is cut off or damaged"
            raise InputError(f"{path}, line {number}", cause, "mend or delete it")
    y = array_labels(np.array(labels, object)) if is_labelled else None
    return Samples(str(path), stack_series(series), y, np.array(numbers), "series")


def _sample(fields: list[str]) -> np.ndarray:
    """Axes of comma-separated values as one array, in which short ones end in NaN."""
    axes = [np.array(field.split(","), float) for field in fields]
    length = max(map(len, axes))
    return np.array(
        [np.pad(axis, (0, length - len(axis)), constant_values=np.nan) for axis in axes]
    )
