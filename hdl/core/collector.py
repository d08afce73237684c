"""Takes pooled features to the lanes."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from cellfab.capacity import LANES
from cellfab.hdl.component import Component
from cellfab.hdl.core.pool import POOLED
from cellfab.hdl.core.sequencer import WORD_LATENCY
from cellfab.hdl.logic import delayed, pulses, register
from cellfab.program.words import ADDRESS_BITS

_DRAIN_AFTER = 64
"""Features; two more windows' worth can follow, and 128 nibbles still fit a lane."""
_SETTLE_CLOCKS = 4
"""With the clocks that a drain takes to start, long enough for the last weights to be added."""


class Collector(Component):
    """Looks up the weights of each feature that is 1, one a clock; or, if `counting`, counts them.

    It pulses `drain` when the lanes must be emptied, waits for `drained`, and pulses `finished`
    after the last drain of a group.
    """

    counting: Any = In(1)
    i: Any = In(stream.Signature(POOLED))
    seek: Any = Out(pulses(ADDRESS_BITS))
    weights_arrive: Any = Out(1)
    votes: Any = Out(pulses(LANES))
    drain: Any = Out(1)
    drained: Any = In(1)
    finished: Any = Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pooled = self.i.payload
        pending, weights, last = Signal(LANES), register(ADDRESS_BITS), register()
        paused, draining = Signal(), Signal()
        n_added = Signal(range(_DRAIN_AFTER + 1))
        idle = pending == 0
        offered = self.i.valid & ~paused

        m.d.comb += [
            self.i.ready.eq(idle & ~paused),
            self.votes.valid.eq(offered & self.counting),
            self.votes.payload.eq(pooled.bits),
        ]
        arriving = Mux(offered & ~self.counting, pooled.bits, 0)
        m.d.sync += pending.eq(Mux(idle, arriving, pending & (pending - 1)))
        with m.If(idle):
            m.d.sync += weights.eq(pooled.weights)

        lowest = [pending[k] & (pending[:k] == 0) for k in range(LANES)]
        lane = Cat(Cat(lowest[k] for k in range(LANES) if k >> bit & 1).any() for bit in range(4))
        found = delayed(m, ~idle)
        m.d.comb += [
            self.seek.payload.eq(delayed(m, (weights + delayed(m, lane))[:ADDRESS_BITS])),
            self.seek.valid.eq(delayed(m, found)),
            self.weights_arrive.eq(delayed(m, self.seek.valid, WORD_LATENCY + 1)),
        ]

        taken = offered & idle
        with m.If(draining & self.drained):
            m.d.sync += [paused.eq(0), draining.eq(0), n_added.eq(0), last.eq(0)]
        with m.Else():
            m.d.sync += [
                paused.eq(paused | taken & pooled.drain | n_added[-1]),
                draining.eq(draining | paused & idle),
                n_added.eq(n_added + found),
                last.eq(paused & last | taken & pooled.last),
            ]
        m.d.comb += self.drain.eq(delayed(m, draining & ~delayed(m, draining), _SETTLE_CLOCKS))
        m.d.sync += self.finished.eq(draining & self.drained & last)
        return m
