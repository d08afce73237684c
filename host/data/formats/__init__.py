"""A module for each file format, whose `load(path, context)` gives the file's content.

A module is imported only when a file needs it, as some of their libraries are slow to import.
"""

from importlib import import_module
from pathlib import Path

from cellfab.host.data.dataset import Context, Samples, Sound
from cellfab.host.data.errors import InputError
from cellfab.host.data.sheet import Sheet
from cellfab.host.data.suffixes import format_of


def load(path: Path, context: Context) -> Sheet | Samples | Sound:
    """Read one file. If its name does not give its format, it is delimited text."""
    module = import_module(f"{__name__}.{format_of(path) or 'delimited'}")
    try:
        return module.load(path, context)
    except (InputError, MemoryError, PermissionError, FileNotFoundError):
        raise
    except Exception as error:  # Each library has errors of its own for a damaged file.
        cause = f"damaged, or not what its name says ({error})"
        raise InputError(path, cause, "replace or remove it") from error
