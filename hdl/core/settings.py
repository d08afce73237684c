"""The registers that set up a reservoir group."""

from typing import Any

from amaranth import Module
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.logic import delayed, pulses, register, struct
from cellfab.program.words import GROUP_SETTINGS, GROUP_START

SETTINGS = struct({name: width for word in GROUP_SETTINGS for name, width in word.items()})
START = struct(GROUP_START)


class GroupSettings(Component):
    """Keeps a group's words, which follow `first` on consecutive clocks; the last is `start`."""

    first: Any = In(1)
    word: Any = In(64)
    settings: Any = Out(SETTINGS)
    start: Any = Out(pulses(START))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        turn = self.first
        for layout in map(struct, GROUP_SETTINGS):
            held = register(layout)
            with m.If(turn):
                m.d.sync += held.eq(self.word)
            m.d.comb += [self.settings[name].eq(held[name]) for name in layout.members]
            turn = delayed(m, turn)
        m.d.comb += [self.start.valid.eq(turn), self.start.payload.eq(self.word)]
        return m
