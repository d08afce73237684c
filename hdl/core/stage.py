"""One generation of a reservoir group, with a lane for each channel and a position a clock."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from cellfab.capacity import LANES
from cellfab.hdl.core.encoder import position
from cellfab.hdl.lib.hard_blocks import RAM_LATENCY, BlockRam
from cellfab.hdl.lib.logic import apply_rule, choose, counter, delayed, pulses, register
from cellfab.program.words import DISTANCE_BITS

STAGE_LATENCY = RAM_LATENCY + 1


class Stage(Component):
    """Applies each lane's rule with neighbours at distance d, and copies the lanes not `active`.

    `start` begins a row and carries -d. Each input is the right neighbour of the cell that comes
    out STAGE_LATENCY clocks later. The centre and the left neighbour are read from a delay line,
    so a distance is only an address. The first d inputs give no output. On a `ring` the first 2d
    give none, so the input must lead in with the end of the row.
    """

    start: In(pulses(DISTANCE_BITS))
    ring: In(1)
    rules: In(8 * LANES)
    active: In(LANES)
    i: In(pulses(position(LANES)))
    o: Out(pulses(position(LANES)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        minus_d, incoming = self.start.payload, self.i.payload
        line = BlockRam(m, "line", LANES, 2 ** (DISTANCE_BITS + 1))
        newest = counter(m, DISTANCE_BITS + 1, restart=self.start.valid, step=self.i.valid)
        line.write(newest, incoming.bits, when=self.i.valid)
        centre_at, has_centre = self._pointer(m, Cat(minus_d, Const(1)), self.i.valid)
        left_at, has_left = self._pointer(m, Cat(Const(0), minus_d), self.i.valid)
        _, centre_past_end = self._pointer(m, minus_d, self.i.valid & incoming.past_end)

        left = Mux(delayed(m, has_left), line.read(left_at), 0)
        centre, right = line.read(centre_at), delayed(m, incoming.bits)
        past_end = delayed(m, centre_past_end)
        bits = choose(self.active, apply_rule(self.rules, left, centre, right), centre)
        gives = self.i.valid & Mux(self.ring, has_left, has_centre)
        m.d.comb += [
            self.o.valid.eq(delayed(m, gives, STAGE_LATENCY)),
            self.o.payload.bits.eq(delayed(m, Mux(past_end, 0, bits))),
            self.o.payload.past_end.eq(delayed(m, past_end)),
        ]
        return m

    def _pointer(self, m: Module, negative_start: Value, moves: Value) -> tuple[Signal, Signal]:
        """Returns a counter that starts below zero, and whether it has reached zero yet."""
        pointer, reached_zero = register(len(negative_start)), register()
        following = pointer + 1
        with m.If(self.start.valid):
            m.d.sync += [pointer.eq(negative_start), reached_zero.eq(0)]
        with m.Elif(moves):
            m.d.sync += [pointer.eq(following), reached_zero.eq(reached_zero | following[-1])]
        return pointer, reached_zero
