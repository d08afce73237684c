"""A model of the SPI flash chip that a board boots from. It can only be read."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import Component, In, Out

from cellfab.hdl.lib.logic import delayed
from cellfab.hdl.link.flash import FLASH_PINS, READ, WAKE

_WAKE_CLOCKS = 144
"""The chip ignores commands for 3 us after a WAKE, which is this many clocks at 48 MHz."""


class FlashChip(Component):
    """Starts in deep sleep, as configuration leaves it, and ignores READ until it has had a WAKE.

    It samples the pins with the design's clock. `content` must be the byte at `address`.
    """

    pins: In(FLASH_PINS)
    address: Out(24)
    content: In(8)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        pins = self.pins
        clock_before = delayed(m, pins.clock)
        rises, falls = pins.clock & ~clock_before, ~pins.clock & clock_before
        command, n_bits, place = Signal(32), Signal(range(33)), Signal(3)
        awake_for = Signal(range(_WAKE_CLOCKS + 1))
        is_awake, obeys, driven = awake_for == _WAKE_CLOCKS, Signal(), Signal(init=1)

        with m.If((awake_for != 0) & ~is_awake):
            m.d.sync += awake_for.eq(awake_for + 1)
        with m.If(~pins.select):
            m.d.sync += [n_bits.eq(0), place.eq(0), obeys.eq(is_awake), driven.eq(1)]
            with m.If((n_bits == 8) & (command[:8] == WAKE) & (awake_for == 0)):
                m.d.sync += awake_for.eq(1)
        with m.Elif(rises & (n_bits != 32)):
            m.d.sync += [command.eq(Cat(pins.copi, command)), n_bits.eq(n_bits + 1)]
        with m.Elif(falls & (n_bits == 32) & obeys & (command[24:] == READ)):
            m.d.sync += [driven.eq(self.content.bit_select(~place, 1)), place.eq(place + 1)]
            m.d.sync += command[:24].eq(command[:24] + place.all())
        m.d.comb += [self.address.eq(command[:24]), pins.cipo.eq(Mux(pins.select, driven, 1))]
        return m
