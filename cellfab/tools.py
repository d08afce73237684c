"""Runs the external programs that synthesise, place and compile."""

import shutil
import subprocess
import sysconfig
from pathlib import Path

_TIMEOUT_MINUTES = 20
"""A router may never finish on a chip that is nearly full."""


def run_tool(command: list[str], directory: Path, *, stdin: str = "", package: str = "") -> str:
    """Runs a command in `directory`, and returns its standard output.

    Raises OSError with the tool's first error, or with the `package` to install if it is missing.
    """
    tool = shutil.which(command[0], path=sysconfig.get_path("scripts")) or shutil.which(command[0])
    if tool is None:
        raise OSError(f"{command[0]} is missing: install {package or 'it'}")
    try:
        done = subprocess.run(
            [tool, *command[1:]],
            cwd=directory,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=60 * _TIMEOUT_MINUTES,
        )
    except subprocess.TimeoutExpired:
        raise OSError(
            f"{Path(tool).name} has not ended in {_TIMEOUT_MINUTES} minutes: "
            "make the design smaller, or try another --seed"
        ) from None
    if done.returncode:
        lines = (done.stdout + done.stderr).splitlines() or ["no message"]
        reason = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise OSError(f"{Path(tool).name} failed: {reason}")
    return done.stdout
