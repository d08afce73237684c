"""Writes a bitstream, and perhaps a model, to a board's flash."""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from cellfab.boards.board import Board
from cellfab.protocol import FLASH_MODEL_ADDRESS


def find_programmer(board: Board) -> str:
    """Returns the first program on the PATH that can write this board's flash."""
    names = list(board.programmers())
    found = next(filter(shutil.which, names), None)
    if found is None:
        raise OSError(f"writing the flash needs {' or '.join(names)}: install it")
    return found


def write_flash(board: Board, bitstream: Path, model_image: bytes | None) -> None:
    """Writes the flash. With no `model_image`, a model that it already holds stays there."""
    programmer = find_programmer(board)
    with TemporaryDirectory() as scratch:
        # The model goes first, since the board starts as soon as each write ends.
        parts = {0: bitstream.absolute()}
        if model_image is not None:
            parts = {FLASH_MODEL_ADDRESS: Path(scratch, "model.bin"), **parts}
            parts[FLASH_MODEL_ADDRESS].write_bytes(model_image)
        for address, file in parts.items():
            offset = ["-o", str(address)] if address else []
            command = [programmer, *board.programmers()[programmer], *offset, str(file)]
            if subprocess.run(command, stdout=sys.__stderr__).returncode:
                raise OSError(
                    f"{programmer} could not write the flash: check the cable, "
                    "and that you may use the USB device"
                )
