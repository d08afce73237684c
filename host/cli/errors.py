"""Turns every way that a command can end into an exit status and at most one line on stderr."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

import typer

from cellfab.host.cli.console import tell

FAILED, USAGE, INTERRUPTED, PIPE_CLOSED = 1, 2, 130, 141


def run(app: typer.Typer, args: Sequence[str] | None, program: str) -> int:
    """Run an application. With CELLFAB_DEBUG set, a fault keeps its traceback."""
    if args is None:
        # The libraries make objects that never die, which would be scanned again and again.
        gc.set_threshold(200_000)
        atexit.register(gc.freeze)
    args = list(sys.argv[1:] if args is None else args) or ["--help"]
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    command = typer.main.get_command(app)
    try:
        with warnings.catch_warnings(), command.make_context(program, args) as context:
            warnings.showwarning = lambda message, *_: tell(f"warning: {message}")
            command.invoke(context)
        sys.stdout.flush()
    except typer.Exit as stop:
        return stop.exit_code
    except BrokenPipeError:
        # Python flushes stdout again as it exits, and would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return PIPE_CLOSED
    except (KeyboardInterrupt, Exception) as error:
        if os.environ.get("CELLFAB_DEBUG"):
            raise
        status, message = _explain(error)
        tell(f"{program}: {' '.join(message.split())}")
        return status
    return 0


def _explain(error: BaseException) -> tuple[int, str]:
    cause: BaseException | None = error
    while cause is not None:  # Compiled code wraps an interrupt in errors of its own.
        if isinstance(cause, KeyboardInterrupt):
            return INTERRUPTED, "interrupted"
        cause = cause.__cause__ or cause.__context__
    if hasattr(error, "format_message"):
        return USAGE, f"error: {error.format_message().rstrip('.')} (see --help)"
    if isinstance(error, OSError) and error.filename and error.strerror:
        return FAILED, f"error: {error.filename}: {error.strerror}"
    if isinstance(error, ValueError | OSError):
        return FAILED, f"error: {error}"
    if isinstance(error, MemoryError):
        return FAILED, "error: out of memory; use fewer samples or a smaller model"
    return FAILED, f"error: {type(error).__name__}: {error} (set CELLFAB_DEBUG=1 for the traceback)"
