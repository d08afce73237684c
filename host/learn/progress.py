"""The progress bar that training shows."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def progress(description: str, total: int, *, verbose: bool | int) -> Iterator[Callable[..., None]]:
    """Show a bar of `total` steps on stderr if `verbose`; it is wiped when the work ends.

    Yields `advance(note="")`, to call after each step. The note, a loss say, stands by the bar.
    """
    if not verbose:
        yield lambda note="": None
        return

    # Imported here so that a quiet fit does not pay for rich.
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn, TimeElapsedColumn

    console = Console(stderr=True)
    with Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=console,
        transient=True,
        redirect_stdout=False,
        disable=not (console.is_terminal or console.is_jupyter),
    ) as bar:
        task = bar.add_task(description, total=total, note="")
        yield lambda note="": bar.update(task, advance=1, note=note)
