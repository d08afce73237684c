"""`cellfab export`."""

from pathlib import Path
from typing import Annotated

import typer


def export(
    model: Annotated[Path, typer.Argument(help="A model file from `cellfab train`.")],
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", help="The Verilog file; by default, MODEL with .v."),
    ] = None,
    pipeline: Annotated[
        str,
        typer.Option(help="`none`, `full`, or the most LUT levels between two registers."),
    ] = "3",
    scores: Annotated[
        bool, typer.Option("--scores", help="Give each class's score as well as the winner.")
    ] = False,
    name: Annotated[str, typer.Option(help="The name of the module.")] = "cellfab_model",
) -> None:
    """Write a model as a Verilog circuit that gives one result a clock, with a test bench."""
    from cellfab import load
    from cellfab.host.frozen.export import export_verilog

    levels = {"none": "0", "full": "1"}.get(pipeline, pipeline)
    if not levels.isdecimal():
        raise ValueError(f"--pipeline must be none, full or a number of levels, got {pipeline!r}")
    estimator = load(model)
    output = output or model.with_suffix(".v")
    if output.exists() and output.samefile(model):
        raise ValueError(f"{output} is the model itself: choose another file with -o")
    done = export_verilog(estimator, output, name=name, pipeline=int(levels), scores=scores)
    typer.echo(
        f"{done.module}: about {done.circuit.luts:,} LUT4, latency {done.circuit.latency} clocks\n"
        f"{done.testbench}: its test bench, which reads {done.vectors.name}"
    )
