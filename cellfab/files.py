"""Writes files whole or not at all, and never over one that it was not told to replace."""

import os
import re
import shutil
from pathlib import Path
from secrets import token_hex


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace the content of `path`. A failure or an interrupt leaves it as it was.

    A file keeps its mode. A pipe or a device cannot be replaced, so it is written to.
    """
    if Path(path).exists() and not Path(path).is_file():
        Path(path).write_bytes(content)
        return
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            if target.exists():
                shutil.copymode(target, partial)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def starts_like(path: Path, pattern: bytes) -> bool:
    """Whether a regular file's first bytes match a pattern, by which cellfab knows its own."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return bool(re.match(pattern, file.read(4096), re.DOTALL))


def require_replaceable(path: Path, *, is_ours: bool) -> None:
    """Guard an output whose name cellfab chose: any file there must be one that cellfab wrote."""
    if path.exists() and not is_ours:
        raise ValueError(
            f"{path} is in the way, and cellfab did not write it: move it, or choose another output"
        )
