"""Finds a novelty's verdict or a value's level from the scores, a bit at a time."""

from amaranth import Cat, Module, Mux, Value
from amaranth.lib.wiring import Component, In, Out

from cellfab.hdl.lib.logic import counter, delayed, register, select, struct
from cellfab.program.words import HEAD, LEVEL_LOW_BITS

_BIT_CLOCKS = 2
"""From asking for a bit to having it: the reporter selects its byte, and this block the bit."""


class Decider(Component):
    """Takes `head` while `load` is up, and then reads one score in each 32 clocks of `reading`.

    The score's bytes come on `byte`, lowest first, each a clock after it is asked for: the first by
    `reading`, and the others by a pulse on `next_byte`, which also pulses in the last clock.
    `negative` is the score's sign, and is steady from two clocks before `reading` rises to two
    after it falls. By then `verdict` is 255 if the scores so far are rejected, the level of a
    value, or else 0.

    One shift register holds the head's parameter, and a one-bit adder adds a score to it. The
    register keeps that total only for a sum, where it is what is left of the threshold. A rejection
    is then final, so the sum itself may pass 32 bits.
    """

    head: In(struct(HEAD))
    load: In(1)
    reading: In(1)
    negative: In(1)
    byte: In(8)
    next_byte: Out(1)
    verdict: Out(8)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place = counter(m, 3, restart=~self.reading, step=self.reading)
        m.d.comb += self.next_byte.eq(place.all())
        # The byte is a clock late, so `place` has already moved on by one.
        bit = delayed(m, select(place, list(self.byte.rotate_left(1))))
        soon_active = delayed(m, self.reading, _BIT_CLOCKS - 1)
        active = delayed(m, soon_active)

        parameter, is_sum, is_level = register(32), register(), register()
        rejected, carry, level = register(), register(), register(LEVEL_LOW_BITS + 1)
        subtracts = delayed(m, is_sum & ~self.negative)
        ours, addend = parameter[0], bit ^ subtracts
        m.d.sync += carry.eq(Mux(active, _majority(ours, addend, carry), subtracts))
        with m.If(active):
            m.d.sync += parameter.eq(Cat(parameter[1:], ours ^ is_sum & (addend ^ carry)))
        with m.Elif(self.load):
            m.d.sync += parameter.eq(self.head.parameter)

        with m.If(self.load):
            m.d.sync += [is_sum.eq(self.head.sum), is_level.eq(self.head.level)]
            m.d.sync += [rejected.eq(self.head.nearest), level.eq(0)]
        with m.Elif(active & is_level):
            # Past the mask, a bit that is not the sign means that the level is clipped.
            with m.If(ours):
                m.d.sync += level.eq(Cat(level[1:-1], bit, ~self.negative))
            with m.Elif(bit != self.negative):
                m.d.sync += level.eq((~self.negative).replicate(len(level)))
        with m.Elif(active & ~soon_active):
            # These are the sign bits, and this is the sign of the 33-bit total.
            is_too_far = _majority(ours, addend, ~carry)
            m.d.sync += rejected.eq(Mux(is_sum, rejected | is_too_far, rejected & is_too_far))
        m.d.comb += self.verdict.eq(level | rejected.replicate(8))
        return m


def _majority(a: Value, b: Value, c: Value) -> Value:
    return a & b | c & (a | b)
