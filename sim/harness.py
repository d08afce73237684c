"""The design as every simulator takes it: the top level, wired to a flash chip."""

from typing import Any

import numpy as np
from amaranth import Cat, Module
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cellfab.capacity import Capacity
from cellfab.hdl.component import Component
from cellfab.hdl.core import LoadableCore
from cellfab.hdl.top import Top
from cellfab.sim.flash_chip import FlashChip


def core_with_junk(capacity: Capacity) -> LoadableCore:
    """Silicon starts with junk in its model memory, where a simulator would have zeros."""
    junk = np.random.default_rng(0).integers(2**64, size=capacity.memory_words, dtype=np.uint64)
    return LoadableCore(capacity, power_up_words=junk.tolist())


class Harness(Component):
    """`leds` is ready, error and the winner, from the bottom up. `busy`: the core has a job."""

    rx: Any = In(1, init=1)
    tx: Any = Out(1, init=1)
    flash_address: Any = Out(24)
    flash_byte: Any = In(8, init=255)
    leds: Any = Out(8)
    busy: Any = Out(1)

    def __init__(self, top: Top) -> None:
        self._top = top
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.top = top = self._top
        m.submodules.chip = chip = FlashChip()
        wiring.connect(m, top.flash, chip.pins)
        m.d.comb += [
            top.rx.eq(self.rx),
            self.tx.eq(top.tx),
            self.flash_address.eq(chip.address),
            chip.content.eq(self.flash_byte),
            self.leds.eq(Cat(top.ready, top.error, top.winner)),
            self.busy.eq(top.core.job.valid),
        ]
        return m
