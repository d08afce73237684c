"""A UART: eight data bits, no parity, one stop bit."""

from typing import Any

from amaranth import Cat, Const, Module, Signal
from amaranth.lib import stream
from amaranth.lib.cdc import FFSynchronizer
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.logic import Countdown, pulses, register
from cellfab.program.words import countdown

_MAX_BAUD_ERROR = 0.01
_MIN_DIVISOR = 4


def baud_divisor(clock_hz: float, baud: int) -> int:
    """Clocks a bit. Refuses a rate that the clock cannot make closely enough."""
    divisor = max(round(clock_hz / baud), _MIN_DIVISOR)
    error = abs(clock_hz / divisor / baud - 1)
    if error > _MAX_BAUD_ERROR:
        raise ValueError(
            f"a {clock_hz / 1e6:g} MHz clock misses {baud:,} baud by {error:.0%}: "
            f"use {clock_hz / divisor:,.0f} baud"
        )
    return divisor


class UartReceiver(Component):
    """Samples each bit in its middle. A byte with no stop bit is dropped."""

    pin: Any = In(1, init=1)
    o: Any = Out(pulses(8))

    def __init__(self, *, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        level, receiving = Signal(init=1), Signal()
        m.submodules.synchronizer = FFSynchronizer(self.pin, level, init=1)
        timer = Countdown(self._divisor.bit_length() + 1)
        # Starts as ones; the start bit's 0 reaches the bottom as the stop bit is due.
        bits = register(9)
        m.d.comb += self.o.payload.eq(bits[:8])
        m.d.sync += self.o.valid.eq(0)
        with m.If(~receiving):
            m.d.sync += [receiving.eq(~level), bits.eq(-1)]
            m.d.sync += timer.load(countdown(self._divisor // 2))
        with m.Else():
            m.d.sync += timer.step(then=countdown(self._divisor))
            with m.If(timer.last):
                m.d.sync += bits.eq(Cat(bits[1:], level))
                is_stop_bit, was_a_glitch = ~bits[0], bits.all() & level
                m.d.sync += receiving.eq(~is_stop_bit & ~was_a_glitch)
                m.d.sync += self.o.valid.eq(is_stop_bit & level)
        return m


class UartTransmitter(Component):
    """Sends bytes with no gap between them, as long as the next is waiting."""

    i: Any = In(stream.Signature(8))
    pin: Any = Out(1, init=1)

    def __init__(self, *, divisor: int) -> None:
        self._divisor = divisor
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        timer = Countdown(self._divisor.bit_length() + 1)
        bits, empty = Signal(9), Signal()
        m.d.sync += empty.eq(bits == 0)
        m.d.comb += self.i.ready.eq(timer.last & empty)
        with m.If(~timer.last):
            m.d.sync += timer.step()
        with m.Elif(~empty):
            m.d.sync += [Cat(self.pin, bits).eq(bits), timer.load(countdown(self._divisor))]
        with m.Elif(self.i.valid):
            m.d.sync += [self.pin.eq(0), bits.eq(Cat(self.i.payload, Const(1)))]
            m.d.sync += timer.load(countdown(self._divisor))
        return m
