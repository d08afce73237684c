"""The design that every simulator runs: the top level, wired to a model of the flash chip."""

import numpy as np
from amaranth import ClockDomain, Module
from amaranth.lib.wiring import Component, In, Out, connect

from cellfab.capacity import Capacity
from cellfab.hdl.core import LoadableCore
from cellfab.hdl.top import Top
from cellfab.sim.flash_chip import FlashChip


def core_with_junk(capacity: Capacity) -> LoadableCore:
    """Returns a core whose program memory starts with junk, as silicon does, and not zeros."""
    junk = np.random.default_rng(0).integers(2**64, size=capacity.memory_words, dtype=np.uint64)
    return LoadableCore(capacity, power_up_words=junk.tolist())


class Harness(Component):
    """Gives a simulator the UART's pins, the flash's contents and the LEDs as plain ports.

    `flash_byte` must be the byte at `flash_address`. From bit 0 up, `leds` holds ready, error and
    the winner. `busy` is up while the core works on a sample.
    """

    clk: In(1)
    rx: In(1, init=1)
    tx: Out(1, init=1)
    flash_address: Out(24)
    flash_byte: In(8, init=255)
    leds: Out(8)
    busy: Out(1)

    def __init__(self, top: Top) -> None:
        self._top = top
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        # A simulation starts from the registers' initial values, and is faster with no reset.
        m.domains.sync = sync = ClockDomain(reset_less=True)
        m.submodules.top = top = self._top
        m.submodules.chip = chip = FlashChip()
        connect(m, top.flash, chip.pins)
        m.d.comb += [
            sync.clk.eq(self.clk),
            top.rx.eq(self.rx),
            self.tx.eq(top.tx),
            self.flash_address.eq(chip.address),
            chip.content.eq(self.flash_byte),
            self.leds.eq(top.leds),
            self.busy.eq(top.busy),
        ]
        return m
