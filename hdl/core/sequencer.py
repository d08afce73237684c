"""The program memory, and the logic that steps through it."""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import data
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component, In, Out, Signature

from cellfab.hdl.lib.hard_blocks import RAM_LATENCY
from cellfab.hdl.lib.logic import Countdown, counter, delayed, fields, pulses, register, struct
from cellfab.program.words import ADDRESS_BITS, INSTRUCTION, Op

WORD_LATENCY = RAM_LATENCY + 1
"""Clocks from an address to its word, which has a register after the RAM."""
SEEK_LATENCY = 1 + WORD_LATENCY
_FETCH_GAP_CLOCKS = 4
"""Clocks from reading an instruction's last word to the next fetch, in which its cells finish."""

OPS = data.StructLayout({op.name.lower(): 1 for op in Op})
_FLAGS = dict.fromkeys(("running", "begins", "streams"), Out(OPS))
ISSUE = Signature({"instruction": Out(struct(INSTRUCTION)), "word": Out(64), **_FLAGS})
"""What the sequencer tells every block that it drives.

The current `instruction` is held, with its bit of `running` up, and its bit of `begins` pulses in
its first clock. The words of INPUTS, CELLS and LAUNCH are on `word` on consecutive clocks, from
WORD_LATENCY clocks after that, and are marked by their bit of `streams`.
"""


class Sequencer(Component):
    """Stores a program, and runs it from address 0 at each pulse on `start`.

    After a pulse on `rewind`, `load` fills the memory, 16 bits at a time.

    SUM and COLLECT fetch their own words: `advance` moves to the next and `seek` to any, which is
    on `o` SEEK_LATENCY clocks later. They last until `summed` and `collected` pulse.
    """

    rewind: In(1)
    load: In(pulses(16))
    start: In(1)
    advance: In(1)
    seek: In(pulses(ADDRESS_BITS))
    summed: In(1)
    collected: In(1)
    o: Out(ISSUE)

    def __init__(self, *, memory_words: int, power_up_words: Sequence[int] = ()) -> None:
        self._memory_words, self._power_up_words = memory_words, power_up_words
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        address = register(ADDRESS_BITS)
        word, word_stored = self._memory(m, address)

        # These are flags and not an FSM, because they select the next address in the same clock.
        fetch, jump, streaming = Signal(), Signal(), Signal()
        arriving = fields(INSTRUCTION, word)
        arrives = delayed(m, fetch, WORD_LATENCY)
        decoded = Cat(arriving.op == op for op in Op)
        instruction, op = register(struct(INSTRUCTION)), register(OPS)
        words = Countdown(len(arriving.words))
        m.d.sync += self.o.begins.eq(decoded & arrives.replicate(len(Op)))
        m.d.comb += [self.o.instruction.eq(instruction), self.o.word.eq(word)]
        m.d.comb += self.o.running.eq(op)
        with m.If(arrives):
            m.d.sync += [instruction.eq(arriving), op.eq(decoded), words.load(arriving.words)]
            m.d.sync += streaming.eq(arriving.op.matches(Op.INPUTS, Op.CELLS, Op.LAUNCH))
        with m.Elif(streaming):
            m.d.sync += [words.step(), streaming.eq(~words.last)]
        marks = delayed(m, streaming, WORD_LATENCY - 1)
        m.d.sync += self.o.streams.eq(op.as_value() & marks.replicate(len(Op)))

        laps = register(ADDRESS_BITS)
        lap_ends, again = delayed(m, self.o.begins.loop), delayed(m, laps != words.value[:-1])
        with m.If(delayed(m, self.start | lap_ends)):
            m.d.sync += laps.eq(Mux(jump, laps + 1, 0))

        streamed = delayed(m, streaming & words.last, _FETCH_GAP_CLOCKS - 1)
        m.d.sync += [
            jump.eq(lap_ends & again | self.collected),
            fetch.eq(self.start | streamed | jump | lap_ends & ~again | self.summed & op.sum),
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
        """Returns the word at `address`, and a pulse as each loaded word is completed."""
        # An iCE40's single-port RAM has one address, and cannot be read while it is written.
        m.submodules.program = memory = Memory(
            shape=64, depth=self._memory_words, init=self._power_up_words, attrs={"program": 1}
        )
        write, read = memory.write_port(granularity=16), memory.read_port()
        quarter, enables = counter(m, 2, restart=self.rewind, step=self.load.valid), Signal(4)
        m.d.sync += enables.eq(Cat(self.load.valid & (quarter == k) for k in range(4)))
        m.d.comb += [
            write.addr.eq(address),
            write.data.eq(delayed(m, self.load.payload).replicate(4)),
            write.en.eq(enables),
            read.addr.eq(address),
            read.en.eq(enables == 0),
        ]
        return delayed(m, read.data), enables[-1]
