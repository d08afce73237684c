"""One generation of the reservoir: a lane is a channel, and a clock is a position in the row."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.core.encoder import cells
from cellfab.hdl.logic import apply_rule, block_ram, choose, delayed, pulses, register
from cellfab.program.words import DISTANCE_BITS


class Stage(Component):
    """Applies each lane's rule at distance d, or copies the lanes that are not `active`.

    `start` carries -d. An incoming cell is the right neighbour; centre and left come from two
    copies of a delay line, so a distance is only an address. The output starts d cells after the
    input, or 2d on a ring, whose input leads in with the end of the row.
    """

    start: Any = In(pulses(DISTANCE_BITS))
    ring: Any = In(1)
    rules: Any
    active: Any
    i: Any
    o: Any

    def __init__(self, *, lanes: int) -> None:
        self._lanes = lanes
        super().__init__(
            rules=In(8 * lanes),
            active=In(lanes),
            i=In(pulses(cells(lanes))),
            o=Out(pulses(cells(lanes))),
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        line = block_ram(m, "line", self._lanes, 2 ** (DISTANCE_BITS + 1))
        write, centre, left = line.write_port(), line.read_port(), line.read_port()
        newest = register(DISTANCE_BITS + 1)
        with m.If(self.start.valid):
            m.d.sync += newest.eq(0)
        with m.Elif(self.i.valid):
            m.d.sync += newest.eq(newest + 1)

        minus_d, incoming = self.start.payload, self.i.payload
        centre_at, has_centre = self._pointer(m, Cat(minus_d, Const(1)), self.i.valid)
        left_at, has_left = self._pointer(m, Cat(Const(0), minus_d), self.i.valid)
        _, centre_past_end = self._pointer(m, minus_d, self.i.valid & incoming.past_end)
        m.d.comb += [
            write.addr.eq(newest),
            write.data.eq(incoming.bits),
            write.en.eq(self.i.valid),
            centre.addr.eq(centre_at),
            left.addr.eq(left_at),
        ]

        right, left_inside = delayed(m, incoming.bits), delayed(m, has_left)
        past_end = delayed(m, centre_past_end)
        stepped = apply_rule(self.rules, Mux(left_inside, left.data, 0), centre.data, right)
        bits = choose(self.active, stepped, centre.data)
        m.d.comb += [
            self.o.valid.eq(delayed(m, self.i.valid & Mux(self.ring, has_left, has_centre), 2)),
            self.o.payload.bits.eq(delayed(m, Mux(past_end, 0, bits))),
            self.o.payload.past_end.eq(delayed(m, past_end)),
        ]
        return m

    def _pointer(self, m: Module, negative_start: Any, moves: Any) -> tuple[Signal, Signal]:
        """A counter that starts below zero, and whether it has reached zero yet."""
        pointer, reached_zero = register(len(negative_start)), register()
        following = pointer + 1
        with m.If(self.start.valid):
            m.d.sync += [pointer.eq(negative_start), reached_zero.eq(0)]
        with m.Elif(moves):
            m.d.sync += [pointer.eq(following), reached_zero.eq(reached_zero | following[-1])]
        return pointer, reached_zero
