"""Reading the data of the commands that train."""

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
        # The schema holds what the other options settled, and `test` may be in another format.
        options = Options(labels=test_labels, skip_bad_lines=reading["skip_bad_lines"])
        classes = list(about["classes"]) if training.schema.task == "classify" else []
        testing = read(test, options, schema=training.schema, classes=classes)
        about["notes"] = [*training.notes, *(f"--test: {note}" for note in testing.notes)]
    elif test_labels:
        raise ValueError("--test-labels does not apply without --test; drop it")
    inputs = [*training.files, *(testing.files if testing else ()), reading["labels"], test_labels]
    return Sets(training, testing, about, inputs)
