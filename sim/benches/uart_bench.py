"""Runs inside the simulator: sends a file of requests with no gap, and saves the replies."""

import logging
from pathlib import Path
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import Timer, with_timeout
from cocotbext.uart import UartSink, UartSource

from cellfab.protocol import FLAG

REQUESTS, REPLIES = "requests.bin", "replies.bin"
DIVISOR = 4
"""Icarus is slow, so a bit is as short as the UART allows."""
_CLOCK_NS = 20


@cocotb.test()
async def converse(dut: Any) -> None:
    requests, replies = Path(REQUESTS).read_bytes(), bytearray()
    baud = 10**9 // (DIVISOR * _CLOCK_NS)
    source = UartSource(dut.rx, baud=baud)
    dut.flash_byte.value = 0xFF
    Clock(dut.clk, _CLOCK_NS, "ns", impl="gpi").start(start_high=False)
    # The UART's edges must not fall on the clock's.
    await Timer(_CLOCK_NS + 3, "ns")
    sink = UartSink(dut.tx, baud=baud)
    for end in (source, sink):
        end.log.setLevel(logging.WARNING)
    source.write_nowait(requests)
    while replies.count(FLAG) < requests.count(FLAG):
        replies += await with_timeout(sink.read(), 2, "ms")
    Path(REPLIES).write_bytes(replies)
