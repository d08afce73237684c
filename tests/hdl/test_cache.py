"""The virtual board's cache, on a copy of the sources and with a stand-in for the compiler."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import cellfab

OPEN_A_BOARD = """
import sys
from cellfab.capacity import Capacity
from cellfab.sim.virtual_board import library

def compile_nothing(rtlil, directory, first):
    print("compiled")
    (directory / "board.so").touch()
    return directory / "board.so"

library._compile = compile_nothing
assert library.loadable_library(Capacity(stages=0, memory_words=64, nodes=64), 4).exists()
print("elaborated" * ("amaranth" in sys.modules))
"""


def test_a_board_is_compiled_again_exactly_when_its_design_changes(tmp_path):
    package = shutil.copytree(
        Path(cellfab.__file__).parent, tmp_path / "cellfab", ignore=shutil.ignore_patterns("host")
    )

    def open_a_board():
        environment = os.environ | {"CELLFAB_CACHE": str(tmp_path / "cache")}
        command = [sys.executable, "-c", OPEN_A_BOARD]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()

    def append(name, line):
        with (package / name).open("a") as source:
            print(line, file=source)

    assert open_a_board() == ["compiled", "elaborated"]
    assert open_a_board() == []
    append("hdl/lib/fifo.py", "# Only a comment.")
    assert open_a_board() == ["elaborated"]
    append("hdl/lib/logic.py", "def above(value, rival): return value > rival")
    assert open_a_board() == ["compiled", "elaborated"]
