"""Pools a reservoir group's row over its regions."""

from amaranth import Cat, Module, Mux
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out

from cellfab.capacity import LANES, MAX_REGIONS_ACROSS
from cellfab.hdl.core.encoder import GROUP
from cellfab.hdl.lib.hard_blocks import RAM_LATENCY, BlockRam
from cellfab.hdl.lib.logic import Countdown, delayed, pulses, register, struct
from cellfab.program.words import ADDRESS_BITS, INSTRUCTION

POOLED = data.StructLayout({"bits": LANES, "weights": ADDRESS_BITS, "drain": 1, "last": 1})
"""A feature for each lane. `weights` is the address of lane 0's weights, `drain` asks for the lanes
to be moved into the scores afterwards, and `last` marks the end of the group."""

_MERGE_CLOCKS = RAM_LATENCY + 1
"""From a position to the OR of its region so far."""
POOL_LATENCY = _MERGE_CLOCKS + 1


class Pool(Component):
    """Gives the OR of each region, POOL_LATENCY clocks after the region's last position.

    For a count pool it passes every position on instead, and asks for a drain at the end of each
    region, so that the lanes do the counting. An output with no bit set and no drain is left out.
    `running` is up from the start to the row's last position, and later inputs are ignored.
    """

    instruction: In(struct(INSTRUCTION))
    group: In(GROUP)
    i: In(pulses(LANES))
    o: Out(pulses(POOLED))
    running: Out(1)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings, start = self.group.settings, self.group.start
        counting, last_lane = register(), register(4)
        with m.If(start.valid):
            m.d.sync += counting.eq(self.instruction.weighs)
            m.d.sync += last_lane.eq(self.instruction.last_lane)
        across, down = Countdown(len(settings.region_width)), Countdown(len(settings.region_height))
        column, line = Countdown(len(settings.width)), Countdown(len(start.payload.lines))
        region, top_line = register(range(MAX_REGIONS_ACROSS)), register()
        takes = self.i.valid & self.running
        leaves_region, bottom_line = across.last | column.last, down.last | line.last
        ends = column.last & line.last

        with m.If(start.valid):
            m.d.sync += self.running.eq(1)
        with m.Elif(self.i.valid & ends):
            m.d.sync += self.running.eq(0)
        with m.If(start.valid | self.i.valid & column.last):
            m.d.sync += [column.load(settings.width), across.load(settings.region_width)]
            m.d.sync += region.eq(0)
        with m.Elif(self.i.valid):
            m.d.sync += [column.step(), across.step(then=settings.region_width)]
            m.d.sync += region.eq(region + across.last)
        with m.If(start.valid):
            m.d.sync += [line.load(start.payload.lines), down.load(settings.region_height)]
            m.d.sync += top_line.eq(1)
        with m.Elif(self.i.valid & column.last):
            m.d.sync += [line.step(), down.step(then=settings.region_height)]
            m.d.sync += top_line.eq(down.last)

        # `stretch` gathers one line of a region, and `above` keeps the lines before it.
        above = BlockRam(m, "above", LANES, MAX_REGIONS_ACROSS)
        stretch, opens = register(LANES), register()
        with m.If(self.i.valid):
            m.d.sync += stretch.eq(Mux(opens, 0, stretch) | self.i.payload)
        with m.If(start.valid | self.i.valid):
            m.d.sync += opens.eq(start.valid | leaves_region | counting)
        pooled = delayed(m, stretch | Mux(delayed(m, top_line), 0, above.read(region)))
        keeps = delayed(m, takes & leaves_region, _MERGE_CLOCKS)
        above.write(delayed(m, region, _MERGE_CLOCKS), pooled, when=keeps)

        flags = Cat(
            takes & (counting | leaves_region & bottom_line), ends | counting & leaves_region, ends
        )
        complete, drain, last = delayed(m, flags, _MERGE_CLOCKS)
        weights, passed = register(ADDRESS_BITS), delayed(m, complete)
        with m.If(start.valid):
            m.d.sync += weights.eq(self.instruction.target)
        with m.Elif(passed):  # The extra low bit is a carry in: this adds `last_lane + 1`.
            m.d.sync += weights.eq((Cat(1, weights) + Cat(1, last_lane))[1:])
        m.d.sync += self.o.valid.eq(complete & (drain | pooled.any()))
        m.d.comb += [
            self.o.payload.bits.eq(delayed(m, pooled)),
            self.o.payload.weights.eq(weights),
            self.o.payload.drain.eq(delayed(m, drain)),
            self.o.payload.last.eq(delayed(m, last)),
        ]
        return m
