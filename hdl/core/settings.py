"""The registers that set up a reservoir group."""

from amaranth import Module
from amaranth.lib.wiring import Component, In, Out

from cellfab.hdl.lib.logic import delayed, pulses, register, struct
from cellfab.program.words import GROUP_SETTINGS, GROUP_START

SETTINGS = struct({name: width for word in GROUP_SETTINGS for name, width in word.items()})
START = struct(GROUP_START)


class GroupSettings(Component):
    """Captures the words of a LAUNCH, which arrive on consecutive clocks, the first with `first`.

    Each settings word shows on `settings` a clock after it arrives, and stays until the next
    LAUNCH. The last word is not kept: it passes straight through as `start`.
    """

    first: In(1)
    word: In(64)
    settings: Out(SETTINGS)
    start: Out(pulses(START))

    def elaborate(self, platform: object) -> Module:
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
