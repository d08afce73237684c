"""Where the sample is kept."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib.wiring import In

from cellfab.hdl.component import Component
from cellfab.hdl.logic import block_ram, delayed, pulses
from cellfab.hdl.ports import SAMPLE_PORT


class Window(Component):
    """The last `n_bytes` that arrived on `i`, addressed back from the newest.

    A whole sample replaces the one before; a shorter payload slides it along.
    """

    i: Any = In(pulses(16))
    read: Any = In(SAMPLE_PORT)

    def __init__(self, *, n_bytes: int) -> None:
        self._depth = n_bytes // 2
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        memory = block_ram(m, "values", 16, self._depth)
        write, read = memory.write_port(), memory.read_port()
        end = Signal(range(self._depth))
        with m.If(self.i.valid):
            m.d.sync += end.eq(end + 1)
        m.d.comb += [
            write.addr.eq(end),
            write.data.eq(self.i.payload),
            write.en.eq(self.i.valid),
            read.addr.eq(delayed(m, (end + self.read.address)[: len(end)])),
            self.read.data.eq(read.data),
        ]
        return m
