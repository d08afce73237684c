"""Runs the emitted Verilog at its UART pins, in Icarus under cocotb, where an X fails the run."""

import shutil
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from cocotb_tools.runner import get_runner

from cellfab.capacity import Capacity
from cellfab.hdl.top import Top
from cellfab.protocol import Decoder, Opcode
from cellfab.requests import encode_all, load_requests
from cellfab.sim.benches import uart_bench
from cellfab.sim.harness import core_with_junk
from cellfab.sim.vectors import Vector
from cellfab.sim.virtual_board.library import FLATTEN, harness_rtlil, run_yosys

_CAPACITY = Capacity(memory_words=1024)


def run(vectors: Sequence[Vector], *, waves: Path | None = None) -> list[bytes]:
    """Returns the result bytes for each golden vector."""
    owners, requests = [], []
    for index, vector in enumerate(vectors):
        for opcode, payload in (*load_requests(vector.model, _CAPACITY), *vector.requests()):
            owners.append(index if opcode in (Opcode.CLASSIFY, Opcode.STEP) else None)
            requests.append((opcode, payload))

    top = Top(core_with_junk(_CAPACITY), divisor=uart_bench.DIVISOR, with_flash=False)
    with TemporaryDirectory() as name:
        folder = Path(name)
        # Amaranth's own Verilog leaves some combinational outputs at X in Icarus.
        run_yosys(harness_rtlil(top), f"{FLATTEN}; write_verilog harness.v", folder)
        (folder / uart_bench.REQUESTS).write_bytes(encode_all(requests))
        runner, log = get_runner("icarus"), folder / "log"
        common: dict[str, Any] = {"hdl_toplevel": "harness", "build_dir": folder}
        common["waves"] = bool(waves)
        runner.build(sources=[folder / "harness.v"], timescale=("1ns", "1ns"), **common)
        runner.test(test_module=uart_bench.__name__, log_file=log, **common)
        if waves:
            shutil.copy(folder / "harness.fst", waves / "icarus.fst")
        if not (folder / uart_bench.REPLIES).exists():
            raise OSError(f"the cocotb bench failed:\n{log.read_text()[-2000:]}")
        replies = Decoder().feed((folder / uart_bench.REPLIES).read_bytes())
    return [
        b"".join(reply.payload for reply in replies if owners[reply.sequence] == index)
        for index in range(len(vectors))
    ]
