"""The sixteen small counters that add up every feature, of a network or a reservoir."""

from amaranth import Cat, Module, Mux, signed
from amaranth.lib.wiring import Component, In, Out, Signature

from cellfab.capacity import LANES, MAX_COUNT
from cellfab.hdl.lib.logic import delayed, pulses, register, select

LANE_BITS = MAX_COUNT.bit_length()
ADD_LATENCY = 2
"""Clocks from a vote or a weight until a lane holds it: one to pick the addend and one to add."""
LANE_LATENCY = 2
"""Clocks from `index` to `value`: one for each of two four-way multiplexers."""
LANE_PORT = Signature({"index": Out(range(LANES)), "value": In(signed(LANE_BITS + 1))})


class Lanes(Component):
    """Adds to each lane its bit of `votes` or its 4-bit field of `weights`, in ADD_LATENCY clocks.

    `port` reads a lane in LANE_LATENCY clocks. `is_signed` makes the weights and the lanes two's
    complement. `clear` sets all lanes to 0 in the next clock.
    """

    votes: In(LANES)
    weights: In(pulses(4 * LANES))
    is_signed: In(1)
    clear: In(1)
    port: In(LANE_PORT)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        lanes, index = [], self.port.index
        for k in range(LANES):
            nibble = Mux(self.weights.valid, self.weights.payload.word_select(k, 4), 0)
            addend = delayed(m, Cat(nibble | self.votes[k], nibble[3] & self.is_signed))
            lane = register(LANE_BITS)
            m.d.sync += lane.eq(Mux(self.clear, 0, lane + addend.as_signed()))
            lanes.append(lane)
        fours = [delayed(m, select(index[:2], lanes[k : k + 4])) for k in range(0, LANES, 4)]
        lane = delayed(m, select(delayed(m, index[2:]), fours))
        m.d.comb += self.port.value.eq(Cat(lane, lane[-1] & self.is_signed))
        return m
