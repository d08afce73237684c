"""The scores, and the one multiplier that moves the lanes into them."""

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import Component, In, Out

from cellfab.hdl.core.lanes import LANE_LATENCY, LANE_PORT
from cellfab.hdl.core.sequencer import ISSUE, WORD_LATENCY
from cellfab.hdl.lib.hard_blocks import MULTIPLY_LATENCY, RAM_LATENCY, BlockRam, multiplied
from cellfab.hdl.lib.logic import Countdown, counter, delayed
from cellfab.program.words import CLASS_BITS, LANE_GAP_CLOCKS

SCORE_PORT = wiring.Signature({"index": Out(CLASS_BITS), "score": In(32)})
"""Reads a finished score, RAM_LATENCY clocks after its index."""

_PRODUCT_CLOCKS = LANE_LATENCY + 1 + MULTIPLY_LATENCY
"""From choosing a lane to its product. The operands have a register on their way to the DSP."""
_OLD_SCORE_CLOCKS = _PRODUCT_CLOCKS - 1
"""From choosing a lane to the old score or the offset, which is registered before the adder."""
_UPDATE_CLOCKS = RAM_LATENCY + 2
"""From reading a score to writing it, with a register on each side of the adder."""


class Scores(Component):
    """At a pulse on `drain`, adds the lanes to the scores as issued, one product a clock.

    It takes offsets and weights from the program, and pulses `advance` for each next word.
    `drained` pulses two clocks after the last lane was chosen, and the last score is written four
    clocks after that.

    A pulse on `publish` swaps two banks, so that one sample's scores can be read at `finished`
    while the next sample's are made.
    """

    issue: In(ISSUE)
    advance: Out(1)
    drain: In(1)
    drained: Out(1)
    lanes: Out(LANE_PORT)
    publish: In(1)
    finished: In(SCORE_PORT)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        instruction, word = self.issue.instruction, self.issue.word
        weighs, begins = instruction.weighs, self.issue.begins.sum | self.issue.begins.collect
        classes, active, resume = Countdown(len(instruction.classes)), Signal(), Signal()
        row_ends = active & classes.last
        # A row is one lane's products. This is stale for a clock after one ends, inside the gap.
        more_lanes = delayed(m, weighs & (self.lanes.index != instruction.last_lane))

        m.d.sync += active.eq(self.drain | resume | active & ~classes.last)
        m.d.sync += classes.load(Mux(active, classes.value - 1, instruction.classes))
        m.d.comb += resume.eq(delayed(m, row_ends & more_lanes, LANE_GAP_CLOCKS))
        done = delayed(m, row_ends & ~more_lanes)
        rewinds = done | self.publish | begins
        lane = counter(m, 4, restart=rewinds, step=active & (~weighs | classes.last))
        byte = counter(m, 3, restart=begins, step=active)
        m.d.comb += [self.lanes.index.eq(lane), self.drained.eq(delayed(m, done))]

        takes_offset = delayed(m, active & instruction.starts, _OLD_SCORE_CLOCKS - WORD_LATENCY)
        m.d.comb += self.advance.eq(takes_offset | active & weighs & (byte == 7))
        assert LANE_LATENCY == WORD_LATENCY
        weight = word.word_select(delayed(m, byte, WORD_LATENCY), 8)
        factor = delayed(m, Mux(weighs, weight, instruction.factor).as_signed())
        product = multiplied(m, delayed(m, self.lanes.value), factor)

        scores, bank = BlockRam(m, "scores", 32, 2 * 2**CLASS_BITS), Signal()
        reads = delayed(m, active, _OLD_SCORE_CLOCKS - RAM_LATENCY)
        index = counter(m, CLASS_BITS, restart=~reads, step=reads, start=instruction.first_class)
        old = Mux(instruction.starts, word[:32], scores.read(Cat(index, bank)))
        new = delayed(m, (delayed(m, old.as_signed()) + product)[:32])
        address = Cat(delayed(m, index, _UPDATE_CLOCKS), bank)
        scores.write(address, new, when=delayed(m, reads, _UPDATE_CLOCKS))
        m.d.comb += self.finished.score.eq(scores.read(Cat(self.finished.index, ~bank)))
        with m.If(self.publish):
            m.d.sync += bank.eq(~bank)
        return m
