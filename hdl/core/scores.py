"""The scores, and the one multiplier that moves the lanes into them."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cellfab.capacity import LANES
from cellfab.hdl.component import Component
from cellfab.hdl.core.lanes import LANE_BITS, LANE_LATENCY
from cellfab.hdl.core.sequencer import WORD_LATENCY
from cellfab.hdl.logic import Countdown, block_ram, delayed, register, struct
from cellfab.program.assembler import LANE_GAP_CLOCKS
from cellfab.program.words import CLASS_BITS, INSTRUCTION

SCORE_PORT = wiring.Signature({"index": Out(CLASS_BITS), "score": In(32)})
"""Reads a finished score, a clock after its index."""


class Scores(Component):
    """On `drain`, adds lanes to scores as the instruction says, one product a clock.

    There are two banks, swapped by `publish`, so that one sample's scores can leave by `finished`
    while the next sample's are made. A score is written four clocks after `drained` at the latest.
    """

    instruction: Any = In(struct(INSTRUCTION))
    new_instruction: Any = In(1)
    word: Any = In(64)
    advance: Any = Out(1)
    drain: Any = In(1)
    drained: Any = Out(1)
    lane: Any = Out(range(LANES))
    lane_value: Any = In(signed(LANE_BITS + 1))
    publish: Any = In(1)
    finished: Any = In(SCORE_PORT)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        instruction, weighs = self.instruction, self.instruction.weighs
        classes, lane, byte = Countdown(len(instruction.classes)), register(4), register(3)
        active, resume = Signal(), Signal()
        row_ends = active & classes.last
        # Stale only in the clock after a lane's row ends, when no other row can end.
        more_lanes = delayed(m, weighs & (lane != instruction.last_lane))

        m.d.sync += active.eq(self.drain | resume | active & ~classes.last)
        m.d.sync += classes.load(Mux(active, classes.value - 1, instruction.classes))
        m.d.comb += resume.eq(delayed(m, row_ends & more_lanes, LANE_GAP_CLOCKS))
        done = delayed(m, row_ends & ~more_lanes)
        with m.If(done | self.publish | self.new_instruction):
            m.d.sync += lane.eq(0)
        with m.Elif(active & (~weighs | classes.last)):
            m.d.sync += lane.eq(lane + 1)
        with m.If(self.new_instruction):
            m.d.sync += byte.eq(0)
        with m.Elif(active):
            m.d.sync += byte.eq(byte + 1)
        m.d.comb += [self.lane.eq(lane), self.drained.eq(delayed(m, done))]

        # An offset is needed two clocks later than a weight, so it is asked for that much later.
        takes_offset = delayed(m, active & instruction.starts, 2)
        m.d.comb += self.advance.eq(takes_offset | active & weighs & (byte == 7))
        assert LANE_LATENCY == WORD_LATENCY
        weight = self.word.word_select(delayed(m, byte, WORD_LATENCY), 8)
        factor = delayed(m, Mux(weighs, weight, instruction.factor).as_signed(), 2)
        product = delayed(m, delayed(m, self.lane_value, 2) * factor)

        memory = block_ram(m, "scores", 32, 2 * 2**CLASS_BITS)
        write, read, finished = memory.write_port(), memory.read_port(), memory.read_port()
        bank, index = Signal(), register(CLASS_BITS)
        reads = delayed(m, active, 3)
        m.d.sync += index.eq(Mux(reads, index + 1, instruction.first_class))
        before = delayed(m, Mux(instruction.starts, self.word[:32], read.data).as_signed())
        with m.If(self.publish):
            m.d.sync += bank.eq(~bank)
        m.d.comb += [
            read.addr.eq(Cat(index, bank)),
            write.addr.eq(Cat(delayed(m, index, 3), bank)),
            write.data.eq(delayed(m, (before + product)[:32])),
            write.en.eq(delayed(m, reads, 3)),
            finished.addr.eq(Cat(self.finished.index, ~bank)),
            self.finished.score.eq(finished.data),
        ]
        return m
