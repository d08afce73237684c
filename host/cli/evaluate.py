"""`cellfab evaluate`."""

from dataclasses import asdict
from typing import Any

from cellfab.host.cli.console import show_json, tell
from cellfab.host.cli.options import Data, Json, ModelFile, Port, file_options, with_options


@with_options(reading=file_options)
def evaluate(
    model: ModelFile, data: Data, reading: dict[str, Any], port: Port = None, as_json: Json = False
) -> None:
    """Print a model's figures on labelled data: accuracy, R² or AUC, and details."""
    from cellfab import read_model
    from cellfab.host.cli.figures import show_score
    from cellfab.host.data import Options
    from cellfab.host.evaluate.datasets import read_for
    from cellfab.host.evaluate.tasks import TASKS
    from cellfab.host.evaluate.training import measure

    loaded = read_model(model)
    samples = read_for(loaded, data, Options(**reading))
    for note in samples.notes:
        tell(note)
    result = measure(loaded, samples, port)
    if as_json:
        show_json(asdict(result))
        return
    show_score(result, TASKS[loaded.task].measure)
