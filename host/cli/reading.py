"""Reading the data of the commands that train."""

from dataclasses import replace
from typing import Any, NamedTuple

from cellfab.host.cli import summary
from cellfab.host.data import Dataset, Options, read


class Sets(NamedTuple):
    training: Dataset
    testing: Dataset | None
    about: dict[str, Any]
    inputs: list[str | None]
    """Every file that was named or read, which no output may replace."""


def read_sets(
    data: list[str],
    test: list[str] | None,
    test_labels: str | None,
    samples: dict[str, Any],
    reading: dict[str, Any],
) -> Sets:
    """The kind `flat` is a choice of model, and leaves the kind of the samples open."""
    if samples["kind"] == "flat":
        samples = samples | {"kind": None}
    training, testing = read(data, Options(**reading, **samples)), None
    about = summary.about_data(training)
    if test:
        options = replace(Options(**reading), labels=test_labels)
        testing = read(test, options, schema=training.schema, classes=list(about["classes"]))
    inputs = [*training.files, *(testing.files if testing else ()), reading["labels"], test_labels]
    return Sets(training, testing, about, inputs)
