#!/usr/bin/env python3
"""Train a CORPSE network, push it to a board, and check the board's scores against the host's.

    host/train_corpse.py DATA [--solver ga] --port sim

It takes every option of `cellfab train`.
"""

import os
import sys
from importlib.util import find_spec
from pathlib import Path


def main() -> int:
    """Run here if cellfab is installed, and else in the checkout's environment."""
    environment = Path(__file__).resolve().parents[1] / ".venv"
    if find_spec("cellfab") and find_spec("typer"):
        from cellfab.host.cli import train_corpse

        return train_corpse()
    python = environment / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if python.exists() and Path(sys.prefix).resolve() != environment.resolve():
        os.execv(python, [str(python), __file__, *sys.argv[1:]])
    print(f"cellfab is not installed: run `make setup` in {environment.parent}", file=sys.stderr)
    return 1


if __name__ == "__main__":
    sys.exit(main())
