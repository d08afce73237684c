"""Holds the program and steps through it."""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.logic import Countdown, delayed, fields, pulses, register, struct
from cellfab.program.words import ADDRESS_BITS, INSTRUCTION, Op

WORD_LATENCY = 2
_ENGINE_TAIL = 4
"""Clocks from asking for an instruction's last word until the next may be fetched."""

OPS = data.StructLayout({op.name.lower(): 1 for op in Op})


class Sequencer(Component):
    """`word` is the memory at `address`, WORD_LATENCY clocks later.

    A pulse on `start` runs the program. Each instruction is held on `instruction` and its bit of
    `running`, and announced by its bit of `begins`. INPUTS, CELLS and LAUNCH then get their words,
    marked by their bit of `streams`. SUM and COLLECT move `address`, and pulse `finish`.
    """

    rewind: Any = In(1)
    load: Any = In(pulses(16))
    start: Any = In(1)
    advance: Any = In(1)
    seek: Any = In(pulses(ADDRESS_BITS))
    finish: Any = In(1)
    address: Any = Out(ADDRESS_BITS)
    word: Any = Out(64)
    instruction: Any = Out(struct(INSTRUCTION))
    running: Any = Out(OPS)
    begins: Any = Out(OPS)
    streams: Any = Out(OPS)

    def __init__(self, *, memory_words: int, power_up_words: Sequence[int] = ()) -> None:
        self._memory_words, self._power_up_words = memory_words, power_up_words
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        address = register(ADDRESS_BITS)
        word, word_stored = self._memory(m, address)
        m.d.comb += [self.address.eq(address), self.word.eq(word)]

        fetch, jump, streaming = Signal(), Signal(), Signal()
        arriving = fields(INSTRUCTION, word)
        arrives = delayed(m, fetch, WORD_LATENCY)
        decoded = Cat(arriving.op == op for op in Op)
        instruction, op = register(struct(INSTRUCTION)), register(OPS)
        words = Countdown(INSTRUCTION["words"])
        m.d.sync += self.begins.eq(decoded & arrives.replicate(len(Op)))
        m.d.comb += [self.instruction.eq(instruction), self.running.eq(op)]
        with m.If(arrives):
            m.d.sync += [instruction.eq(arriving), op.eq(decoded), words.load(arriving.words)]
            m.d.sync += streaming.eq(arriving.op.matches(Op.INPUTS, Op.CELLS, Op.LAUNCH))
        with m.Elif(streaming):
            m.d.sync += [words.step(), streaming.eq(~words.last)]
        marks = delayed(m, streaming, WORD_LATENCY - 1)
        m.d.sync += self.streams.eq(op.as_value() & marks.replicate(len(Op)))

        laps = register(ADDRESS_BITS)
        lap_ends, again = delayed(m, self.begins.loop), delayed(m, laps != words.value[:-1])
        with m.If(delayed(m, self.start | lap_ends)):
            m.d.sync += laps.eq(Mux(jump, laps + 1, 0))

        streamed = delayed(m, streaming & words.last, _ENGINE_TAIL - 1)
        m.d.sync += [
            jump.eq(lap_ends & again | self.finish & op.collect),
            fetch.eq(self.start | streamed | jump | lap_ends & ~again | self.finish & op.sum),
        ]
        with m.If(self.rewind | self.start):
            m.d.sync += address.eq(0)
        with m.Elif(jump):
            m.d.sync += address.eq(instruction.target)
        with m.Elif(self.seek.valid):
            m.d.sync += address.eq(self.seek.payload)
        with m.Elif(fetch | streaming | self.advance | word_stored):
            m.d.sync += address.eq(address + 1)
        return m

    def _memory(self, m: Module, address: Signal) -> tuple[Signal, Signal]:
        """Returns the word that is read, and a pulse as each loaded word is completed."""
        # One address, and no read during a write, is what an iCE40's single-port RAM allows.
        m.submodules.program = memory = Memory(
            shape=64, depth=self._memory_words, init=self._power_up_words, attrs={"program": 1}
        )
        write, read = memory.write_port(granularity=16), memory.read_port()
        quarter, enables = register(2), Signal(4)
        m.d.sync += enables.eq(Cat(self.load.valid & (quarter == k) for k in range(4)))
        with m.If(self.rewind):
            m.d.sync += quarter.eq(0)
        with m.Elif(self.load.valid):
            m.d.sync += quarter.eq(quarter + 1)
        m.d.comb += [
            write.addr.eq(address),
            write.data.eq(delayed(m, self.load.payload).replicate(4)),
            write.en.eq(enables),
            read.addr.eq(address),
            read.en.eq(enables == 0),
        ]
        return delayed(m, read.data), enables[-1]
