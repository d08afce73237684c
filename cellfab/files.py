"""Writing a file whole or not at all."""

import os
from pathlib import Path
from secrets import token_hex


def write_atomically(path: str | os.PathLike[str], content: bytes) -> None:
    """Replace `path` with `content`. A failure or an interrupt leaves it as it was."""
    target = Path(path).resolve()
    partial = target.with_name(f".{target.name}.{token_hex(4)}.partial")
    try:
        with partial.open("xb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        partial.unlink(missing_ok=True)
