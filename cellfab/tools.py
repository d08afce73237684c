"""Running the programs that synthesise, place and compile."""

import shutil
import subprocess
import sysconfig
from pathlib import Path


def run_tool(command: list[str], directory: Path, *, stdin: str = "", package: str = "") -> str:
    """Returns what it printed. Raises OSError with its first complaint, or with what to install."""
    tool = shutil.which(command[0], path=sysconfig.get_path("scripts")) or shutil.which(command[0])
    if tool is None:
        raise OSError(f"{command[0]} is missing: install {package or 'it'}")
    done = subprocess.run(
        [tool, *command[1:]], cwd=directory, input=stdin, capture_output=True, text=True
    )
    if done.returncode:
        lines = (done.stdout + done.stderr).splitlines() or ["no message"]
        reason = next((line for line in lines if "error" in line.lower()), lines[-1])
        raise OSError(f"{Path(tool).name} failed: {reason}")
    return done.stdout
