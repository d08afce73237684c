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
    reads: Any

    def __init__(self, *, n_bytes: int, n_ports: int) -> None:
        self._depth = n_bytes // 2
        super().__init__(reads=In(SAMPLE_PORT).array(n_ports))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        memory = block_ram(m, "values", 16, self._depth)
        write, end = memory.write_port(), Signal(range(self._depth))
        with m.If(self.i.valid):
            m.d.sync += end.eq(end + 1)
        m.d.comb += [write.addr.eq(end), write.data.eq(self.i.payload), write.en.eq(self.i.valid)]
        for port in self.reads:
            read = memory.read_port()
            m.d.comb += read.addr.eq(delayed(m, (end + port.address)[: len(end)]))
            m.d.comb += port.data.eq(read.data)
        return m
