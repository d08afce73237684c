"""Reading the data of the commands that train."""

from typing import Any, NamedTuple

from cellfab.host.cli import summary
from cellfab.host.data import Dataset, Options, read
from cellfab.host.data.errors import SKIP, InputError
from cellfab.host.data.reader import options_for_other_formats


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
    # The schema holds what the options settled, so `test` gets only those that `data` cannot use.
    passed = {name: reading[name] for name in options_for_other_formats(data)} if test else {}
    kept = {name: value for name, value in reading.items() if name not in passed}
    training, testing = read(data, Options(**kept, **samples)), None
    if training.schema.targets and len(training.schema.targets) <= len(reading["more_labels"]):
        raise ValueError("--label names one column twice; give it once for each target")
    about = summary.about_data(training)
    if test:
        options = Options(labels=test_labels, skip_bad_lines=reading["skip_bad_lines"], **passed)
        classes = list(about["classes"]) if training.schema.task == "classify" else []
        try:
            testing = read(test, options, schema=training.schema, classes=classes)
        except InputError as error:
            place, cause, *hints = error.args
            raise InputError(place, cause, *map(_for_test, filter(None, hints))) from error
        about["notes"] = [*training.notes, *(f"--test: {note}" for note in testing.notes)]
    elif test_labels:
        raise ValueError("--test-labels does not apply without --test; drop it")
    inputs = [*training.files, *(testing.files if testing else ()), reading["labels"], test_labels]
    return Sets(training, testing, about, inputs)


def _for_test(hint: str) -> str:
    """A hint about the files of `--test`, where an option would go to the training files."""
    hint = hint.replace("--labels", "--test-labels")
    needs_evaluate = hint.startswith("give --") and not hint.startswith((SKIP, "give --test"))
    return f"{hint} to `cellfab evaluate`" if needs_evaluate else hint
