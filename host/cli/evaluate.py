"""`cellfab evaluate`."""

from dataclasses import asdict
from typing import Any

from cellfab.host.cli.console import percent, show, show_json, show_table, tell
from cellfab.host.cli.options import Data, Json, ModelFile, Port, file_options, with_options


@with_options(reading=file_options)
def evaluate(
    model: ModelFile, data: Data, reading: dict[str, Any], port: Port = None, as_json: Json = False
) -> None:
    """Print a model's accuracy on labelled data, overall and for each class."""
    from cellfab import read_model
    from cellfab.host.data import Options
    from cellfab.host.evaluate.datasets import read_for
    from cellfab.host.evaluate.metrics import measure

    loaded = read_model(model)
    samples = read_for(loaded, data, Options(**reading))
    for note in samples.notes:
        tell(note)
    result = measure(loaded, samples, port)
    if as_json:
        show_json(asdict(result))
        return
    accuracy, low, high = (percent(x, result.samples) for x in (result.accuracy, *result.interval))
    counts = f"{result.correct:,} of {result.samples:,}"
    show("accuracy", f"{accuracy} ({counts}), 95% interval {low} to {high}")
    show("kappa", "undefined" if result.kappa is None else f"{result.kappa:.3f}")
    print()
    rows = [
        (
            one.label,
            f"{one.samples:,}",
            f"{one.precision:.1%}",
            f"{one.recall:.1%}",
            f"{one.f1:.1%}",
        )
        for one in result.classes
    ]
    show_table([("class", "samples", "precision", "recall", "F1"), *rows])
