"""Takes pooled features to the lanes."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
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
_SETTLE_CLOCKS = 3
"""With the clocks that a drain takes to start, long enough for the last weights to be added."""


class Collector(Component):
    """Looks up the weights of each feature that is 1, one a clock; or, if `counting`, counts them.

    It works from `begin` to the last drain of a group, and then pulses `finished`. When the lanes
    must be emptied, it pulses `drain` and waits for `drained`.
    """

    begin: Any = In(1)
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
        pending, weights, last = register(LANES), register(ADDRESS_BITS), register()
        working, paused, draining = Signal(), Signal(init=1), Signal()
        n_added = Signal(range(_DRAIN_AFTER + 1))
        idle = Signal(init=1)
        offered = self.i.valid & ~paused

        m.d.comb += [
            self.i.ready.eq(idle & ~paused),
            self.votes.valid.eq(offered & self.counting),
            self.votes.payload.eq(pooled.bits),
        ]
        with m.If(idle):
            m.d.sync += [pending.eq(pooled.bits), weights.eq(pooled.weights)]
        with m.Else():
            m.d.sync += pending.eq(pending & (pending - 1))
        m.d.sync += idle.eq(Mux(idle, ~offered | self.counting, ~_several(pending)))

        lowest = [pending[k] & (pending[:k] == 0) for k in range(LANES)]
        lane = Cat(Cat(lowest[k] for k in range(LANES) if k >> bit & 1).any() for bit in range(4))
        found = delayed(m, ~idle & pending.any())
        m.d.comb += [
            self.seek.payload.eq(delayed(m, (weights + delayed(m, lane))[:ADDRESS_BITS])),
            self.seek.valid.eq(delayed(m, found)),
            self.weights_arrive.eq(delayed(m, self.seek.valid, WORD_LATENCY + 1)),
        ]

        # Only `paused` has to follow the input at once; the rest can be a clock late.
        resumes, was_idle = Signal(), delayed(m, idle & paused)
        with m.If(~paused):
            m.d.sync += last.eq(self.i.valid & idle & pooled.last)
        stopping = self.i.valid & pooled.drain & idle
        m.d.sync += [
            resumes.eq(self.begin | draining & self.drained & ~last),
            paused.eq(~resumes & (paused | stopping | n_added[-1])),
            n_added.eq(Mux(resumes, 0, n_added + found)),
            working.eq(self.begin | working & ~self.finished),
            draining.eq(working & paused & was_idle & ~resumes),
            self.finished.eq(draining & self.drained & last),
        ]
        m.d.comb += self.drain.eq(delayed(m, draining & ~delayed(m, draining), _SETTLE_CLOCKS))
        return m


def _several(bits: Value) -> Value:
    """Whether more than one bit is set, as a shallow tree."""
    if len(bits) == 1:
        return Const(0)
    low, high = bits[: len(bits) // 2], bits[len(bits) // 2 :]
    return low.any() & high.any() | _several(low) | _several(high)
