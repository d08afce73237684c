"""A FIFO in block RAM whose flags all come straight from registers."""

from typing import Any

from amaranth import Module, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.logic import block_ram, pulses


class Fifo(Component):
    """Takes an item every clock, and gives one every second clock.

    The writer is never stalled: it must not get more than `depth - 1` items ahead. `room` falls
    within two clocks of the FIFO being half full, so that a pipeline before it can run dry.
    """

    i: Any
    o: Any
    room: Any = Out(1)

    def __init__(self, shape: Any, *, depth: int) -> None:
        if depth < 4 or depth & (depth - 1):
            raise ValueError(f"depth must be a power of two from 4 up, got {depth}")
        self._shape, self._depth = shape, depth
        super().__init__(i=In(pulses(shape)), o=Out(stream.Signature(shape)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        memory = block_ram(m, "items", self._shape, self._depth)
        write, read = memory.write_port(), memory.read_port()
        head, tail = Signal(range(self._depth)), Signal(range(self._depth))
        # A clock out of date after a read, which is harmless: `o.valid` is up in that clock.
        waiting = Signal()
        m.d.sync += [waiting.eq(head != tail), self.room.eq(~(tail - head)[len(head) - 1])]
        m.d.comb += [
            write.addr.eq(tail),
            write.data.eq(self.i.payload),
            write.en.eq(self.i.valid),
            read.addr.eq(head),
            read.en.eq(~self.o.valid),
            self.o.payload.eq(read.data),
        ]
        with m.If(self.i.valid):
            m.d.sync += tail.eq(tail + 1)
        with m.If(waiting & ~self.o.valid):
            m.d.sync += [head.eq(head + 1), self.o.valid.eq(1)]
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        return m
