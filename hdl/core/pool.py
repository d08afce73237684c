"""Cuts a reservoir's row into windows."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from cellfab.capacity import LANES, MAX_WINDOWS_ACROSS
from cellfab.hdl.component import Component
from cellfab.hdl.core.settings import SETTINGS, START
from cellfab.hdl.logic import Countdown, block_ram, delayed, pulses, register, struct
from cellfab.program.words import ADDRESS_BITS, INSTRUCTION

POOLED = data.StructLayout({"bits": LANES, "weights": ADDRESS_BITS, "drain": 1, "last": 1})
"""`weights` is the address of lane 0's. After `drain`, the lanes must be moved into the scores."""


class Pool(Component):
    """ORs each window's cells; or, for a count, passes them on and asks for a drain at its end.

    Outputs with no bit set and nothing to ask are left out. `running` lasts from `start` to the
    row's last cell, and later cells are ignored.
    """

    instruction: Any = In(struct(INSTRUCTION))
    settings: Any = In(SETTINGS)
    start: Any = In(pulses(START))
    i: Any = In(pulses(LANES))
    o: Any = Out(pulses(POOLED))
    running: Any = Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, counting, last_lane = self.settings, register(), register(4)
        with m.If(self.start.valid):
            m.d.sync += [
                counting.eq(self.instruction.weighs),
                last_lane.eq(self.instruction.last_lane),
            ]
        across, down = Countdown(len(settings.window_width)), Countdown(len(settings.window_height))
        column, line = Countdown(len(settings.width)), Countdown(len(self.start.payload.lines))
        window, top_line = register(range(MAX_WINDOWS_ACROSS)), register()
        takes = self.i.valid & self.running
        leaves_window, bottom_line = across.last | column.last, down.last | line.last
        ends = column.last & line.last

        with m.If(self.start.valid):
            m.d.sync += self.running.eq(1)
        with m.Elif(self.i.valid & ends):
            m.d.sync += self.running.eq(0)
        with m.If(self.start.valid | self.i.valid & column.last):
            m.d.sync += [column.load(settings.width), across.load(settings.window_width)]
            m.d.sync += window.eq(0)
        with m.Elif(self.i.valid):
            m.d.sync += [column.step(), across.step(then=settings.window_width)]
            m.d.sync += window.eq(window + across.last)
        with m.If(self.start.valid):
            m.d.sync += [line.load(self.start.payload.lines), down.load(settings.window_height)]
            m.d.sync += top_line.eq(1)
        with m.Elif(self.i.valid & column.last):
            m.d.sync += [line.step(), down.step(then=settings.window_height)]
            m.d.sync += top_line.eq(down.last)

        # `stretch` gathers one line of a window, and `above` keeps the lines before it.
        above = block_ram(m, "above", LANES, MAX_WINDOWS_ACROSS)
        write, read = above.write_port(), above.read_port()
        stretch, opens = register(LANES), register()
        with m.If(self.i.valid):
            m.d.sync += stretch.eq(Mux(opens, 0, stretch) | self.i.payload)
        with m.If(self.start.valid | self.i.valid):
            m.d.sync += opens.eq(self.start.valid | leaves_window | counting)
        pooled = delayed(m, stretch | Mux(delayed(m, top_line), 0, read.data))
        m.d.comb += [
            read.addr.eq(window),
            write.addr.eq(delayed(m, window, 2)),
            write.data.eq(pooled),
            write.en.eq(delayed(m, takes & leaves_window, 2)),
        ]

        flags = Cat(
            takes & (counting | leaves_window & bottom_line), ends | counting & leaves_window, ends
        )
        complete, drain, last = delayed(m, flags, 2)
        weights, passed = register(ADDRESS_BITS), delayed(m, complete)
        with m.If(self.start.valid):
            m.d.sync += weights.eq(self.instruction.target)
        with m.Elif(passed):  # The extra low bit is a carry in: this adds `last_lane + 1`.
            m.d.sync += weights.eq((Cat(1, weights) + Cat(1, last_lane))[1:])
        valid = Signal()
        m.d.sync += valid.eq(complete & (drain | pooled.any()))
        m.d.comb += [
            self.o.valid.eq(valid),
            self.o.payload.bits.eq(delayed(m, pooled)),
            self.o.payload.weights.eq(weights),
            self.o.payload.drain.eq(delayed(m, drain)),
            self.o.payload.last.eq(delayed(m, last)),
        ]
        return m
