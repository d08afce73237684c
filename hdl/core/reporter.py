"""Sends a result, and finds the winner while the scores go by."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import stream
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.core.scores import SCORE_PORT
from cellfab.hdl.logic import above, delayed, register, select, struct
from cellfab.hdl.ports import FRAME_BYTE
from cellfab.program.words import ADDRESS_BITS, CLASS_BITS
from cellfab.protocol import DESCRIPTOR

_COMPARE_CLOCKS = 7


class Reporter(Component):
    """For each count of fired outputs on `i`, sends it, the scores and the winner on `o`.

    A Jaccard score holds the hits below the pattern's weight. `hits / (fired + weight)` orders
    classes as the ratio does, and two of those are compared by cross-multiplication.
    """

    descriptor: Any = In(struct(DESCRIPTOR))
    i: Any = In(stream.Signature(ADDRESS_BITS))
    scores: Any = Out(SCORE_PORT)
    o: Any = Out(stream.Signature(FRAME_BYTE))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        fired, index, winner = register(ADDRESS_BITS), register(CLASS_BITS), register(CLASS_BITS)
        byte, score = register(2), self.scores.score
        m.d.comb += self.scores.index.eq(index)
        is_last_class = delayed(m, index == self.descriptor.last_class[:CLASS_BITS])
        is_last_byte = delayed(m, byte == self.descriptor.last_score_byte)

        in_fired, in_score, in_winner, compare = Signal(), Signal(), Signal(), Signal()
        compared = delayed(m, compare, _COMPARE_CLOCKS)
        leads = Signal()
        m.d.sync += leads.eq(compared & ((index == 0) | self._beats_leader(m, fired, leads)))
        with m.If(leads):
            m.d.sync += winner.eq(index)

        fired_byte = Mux(byte[0], fired[8:], fired[:8])
        score_byte = select(byte, [score.word_select(k, 8) for k in range(4)])
        outgoing = Mux(in_score, score_byte, Mux(in_fired, fired_byte, winner))
        m.d.comb += [
            self.o.payload.byte.eq(delayed(m, outgoing)),
            self.o.payload.last.eq(in_winner),
        ]
        sent = delayed(m, self.o.valid & self.o.ready)
        with m.If(self.o.valid):
            m.d.sync += self.o.valid.eq(~self.o.ready)
        with m.Else():
            m.d.sync += self.o.valid.eq((in_fired | in_score | in_winner) & ~sent)

        busy = Signal()
        m.d.comb += self.i.ready.eq(~busy)
        m.d.sync += compare.eq(0)
        with m.If(~busy):
            m.d.sync += [fired.eq(self.i.payload), index.eq(0), byte.eq(0)]
            m.d.sync += [busy.eq(self.i.valid), in_fired.eq(self.i.valid)]
        with m.If(compared):
            m.d.sync += in_score.eq(1)
        with m.If(sent):
            m.d.sync += byte.eq(byte + 1)
            with m.If(in_fired & byte[0]):
                m.d.sync += [in_fired.eq(0), byte.eq(0), compare.eq(1)]
            with m.If(in_score & is_last_byte):
                m.d.sync += [in_score.eq(0), byte.eq(0), index.eq(index + 1)]
                m.d.sync += [in_winner.eq(is_last_class), compare.eq(~is_last_class)]
            with m.If(in_winner):
                m.d.sync += [in_winner.eq(0), busy.eq(0)]
        return m

    def _beats_leader(self, m: Module, fired: Signal, leads: Signal) -> Value:
        """Whether the score is above the leader's, once it has held for _COMPARE_CLOCKS."""
        jaccard, low = self.descriptor.jaccard, self.scores.score[:16]
        high = delayed(m, (self.scores.score[16:] + Mux(jaccard, fired, 0))[:16])
        leader_low, leader_high = register(16), register(16)
        with m.If(leads):
            m.d.sync += [leader_low.eq(low), leader_high.eq(high)]

        def product(a: Value, b: Value) -> Value:
            return delayed(m, delayed(m, a) * delayed(m, b))

        ours, theirs = product(low, leader_high), product(leader_low, high)
        by_ratio = _wide_above(m, ours[:16], ours[16:30], theirs[:16], theirs[16:30])
        by_score = _wide_above(m, low, high.as_signed(), leader_low, leader_high.as_signed())
        return Mux(jaccard, by_ratio, by_score)


def _wide_above(m: Module, low: Value, high: Value, rival_low: Value, rival_high: Value) -> Value:
    """A wide comparison of steady values, with a register in the middle of its carry chain."""
    low_above = delayed(m, above(low, rival_low))
    ours, theirs = Cat(low_above, high), Cat(0, rival_high)
    if high.shape().signed:
        ours, theirs = ours.as_signed(), theirs.as_signed()
    return delayed(m, above(ours, theirs))
