"""What every study needs: its options, the data sets, parallel jobs and somewhere to write."""

import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
import typer
from joblib import Parallel, delayed
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cellfab.host.cli import errors
from cellfab.host.learn.progress import progress

sys.path.insert(1, str(Path(__file__).resolve().parents[1] / "benchmarks"))
import datasets

__all__ = ["RESULTS", "Data", "Jobs", "Output", "Results", "Small", "datasets", "each", "run"]

RESULTS = Path("build/studies")
Data = Annotated[Path, typer.Argument(exists=True, file_okay=False, help="See docs/studies.md.")]
Output = Annotated[Path, typer.Option(help="The folder for tables and plots.")]
Jobs = Annotated[int, typer.Option(help="Processes; -1 is one a core.")]
Small = Annotated[bool, typer.Option("--small", help="A few rules and runs, to try the study.")]


def run(study: Callable[..., None]) -> None:
    """Run a function as a command."""
    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(study)
    sys.exit(errors.run(app, sys.argv[1:] or ["--"], Path(sys.argv[0]).name))


def each(job: Callable[..., Any], cases: Iterable[tuple], jobs: int) -> list[Any]:
    """`job(*case)` for every case, in order, with a progress bar."""
    calls, results = [delayed(job)(*case) for case in cases], []
    with progress(job.__name__.replace("_", " "), len(calls), verbose=True) as advance:
        for result in Parallel(jobs, return_as="generator")(calls):
            results.append(result)
            advance()
    return results


class Results:
    """A folder of tables and plots."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.folder = folder

    def table(self, name: str, table: pd.DataFrame, title: str | None = None) -> None:
        """Write a table and, if it has a title, print it too."""
        table.to_csv(self.folder / f"{name}.csv", index=False, float_format="%.6g")
        if title:
            text = table.to_string(index=False, na_rep="", float_format="{:.4g}".format)
            print(f"\n{title}\n{text}", flush=True)

    def plot(self, name: str, axes: Axes) -> None:
        axes.figure.savefig(self.folder / f"{name}.png", dpi=100)

    @staticmethod
    def axes(width: float, height: float, rows: int = 1, columns: int = 1) -> Any:
        """Axes on a new figure of so many inches."""
        return Figure((width, height), layout="constrained").subplots(rows, columns)
