"""`cellfab predict`."""

import csv
import re
import sys
from typing import Annotated, Any

from typer import Option

from cellfab.host.cli.console import printable, tell
from cellfab.host.cli.options import Data, Json, ModelFile, Port, file_options, with_options


@with_options(reading=file_options)
def predict(
    model: ModelFile,
    data: Data,
    reading: dict[str, Any],
    port: Port = None,
    source: Annotated[
        bool, Option("--source", help="Add each sample's file and line, as for several files.")
    ] = False,
    as_json: Json = False,
) -> None:
    """Print a CSV of each sample's predicted label and its probability."""
    from cellfab import read_model
    from cellfab.host.cli.console import show_json
    from cellfab.host.data import Options
    from cellfab.host.evaluate.board import tally_of
    from cellfab.host.evaluate.datasets import read_for

    loaded = read_model(model)
    samples = read_for(loaded, data, Options(**reading), labelled=False)
    for note in samples.notes:
        tell(note)
    probabilities = loaded.probabilities(tally_of(loaded, samples, port))
    spell = (lambda text: text) if as_json else as_field
    labels = [spell(label) for label in loaded.classes.labels.tolist()]
    columns = {
        "label": [labels[index] for index in probabilities.argmax(axis=1).tolist()],
        "probability": probabilities.max(axis=1).round(4).tolist(),
    }
    if source or len(samples.files) > 1:
        files = [spell(file) for file in samples.files]
        columns["file"] = [files[index] for index in samples.file_of.tolist()]
        columns["line"] = samples.lines.tolist()
    if as_json:
        show_json(columns)
        return
    writer = csv.writer(sys.stdout, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*columns.values(), strict=True))


def as_field(value: Any) -> Any:
    """A CSV field that neither a terminal nor a spreadsheet will take for a command."""
    if not isinstance(value, str):
        return value
    is_formula = re.match(r"\s*[-+=@](?![\d.]*$)|\s*[=@]\d", value)
    return "'" * bool(is_formula) + "\n".join(map(printable, value.split("\n")))
