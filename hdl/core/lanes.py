"""Sixteen small counters, through which every feature of either engine passes."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib.wiring import In, Out

from cellfab.capacity import LANES, MAX_COUNT
from cellfab.hdl.component import Component
from cellfab.hdl.logic import delayed, pulses, register, select

LANE_BITS = MAX_COUNT.bit_length()
LANE_LATENCY = 2


class Lanes(Component):
    """Each lane adds its bit of `votes` or its nibble of `weights`, which shows two clocks later.

    `value` is the lane at `index`, LANE_LATENCY clocks later.
    """

    votes: Any = In(LANES)
    weights: Any = In(pulses(4 * LANES))
    is_signed: Any = In(1)
    clear: Any = In(1)
    index: Any = In(range(LANES))
    value: Any = Out(signed(LANE_BITS + 1))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        lanes = []
        for k in range(LANES):
            nibble = Mux(self.weights.valid, self.weights.payload.word_select(k, 4), 0)
            addend = delayed(m, Cat(nibble | self.votes[k], nibble[3] & self.is_signed))
            lane: Signal = register(LANE_BITS)
            m.d.sync += lane.eq(Mux(self.clear, 0, lane + addend.as_signed()))
            lanes.append(lane)
        fours = [delayed(m, select(self.index[:2], lanes[k : k + 4])) for k in range(0, LANES, 4)]
        lane = delayed(m, select(delayed(m, self.index[2:]), fours))
        m.d.comb += self.value.eq(Cat(lane, lane[-1] & self.is_signed))
        return m
