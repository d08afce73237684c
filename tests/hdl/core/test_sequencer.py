import numpy as np

from cellfab.bitfields import from_bytes
from cellfab.hdl.core.sequencer import SEEK_LATENCY, WORD_LATENCY, Sequencer
from cellfab.program.assembler import Assembler
from cellfab.program.words import INSTRUCTION, Op
from support.gateware import pulse, simulate, until, wait

STREAMED = (Op.INPUTS, Op.CELLS, Op.LAUNCH)


def program(rng):
    asm = Assembler()
    asm.run(Op.INPUTS, rng.integers(2**64, size=1, dtype=np.uint64))
    top = asm.address
    asm.run(Op.CELLS, rng.integers(2**64, size=5, dtype=np.uint64))
    asm.instruction(Op.LOOP, target=top, words=2)
    asm.instruction(Op.SUM)
    asm.data(rng.integers(2**64, size=2, dtype=np.uint64))
    asm.run(Op.LAUNCH, rng.integers(2**64, size=7, dtype=np.uint64))
    asm.instruction(Op.COLLECT, target=asm.address + 4)
    asm.data(rng.integers(2**64, size=3, dtype=np.uint64))
    asm.instruction(Op.END)
    return asm.words()


def trace(words):
    """Each instruction in the order of running, with the words that it consumes."""
    address, laps = 0, 0
    while True:
        fields = from_bytes(INSTRUCTION, words[address].to_bytes(8, "little"))
        op = Op(fields["op"])
        count = (fields["words"] + 2) % 2**15 if op in STREAMED else 2 * (op == Op.SUM)
        yield op, words[address], words[address + 1 : address + 1 + count]
        if op == Op.END:
            return
        laps += op == Op.LOOP
        jumps = op == Op.COLLECT or (op == Op.LOOP and laps <= fields["words"])
        address = fields["target"] if jumps else address + 1 + count


def test_a_loaded_program_runs_in_order_with_its_words():
    rng, dut = np.random.default_rng(0), Sequencer(memory_words=32)
    image = program(rng)
    words, issue = image.tolist(), dut.o

    def consume(pins, op, expected):
        if op in STREAMED:
            yield from wait(WORD_LATENCY)
            for word in expected:
                assert (pins.get(issue.streams), pins.get(issue.word)) == (1 << op, word)
                yield
            assert not pins.get(issue.streams)
        elif op == Op.SUM:
            for word in expected:
                yield from wait(SEEK_LATENCY + rng.integers(3))
                assert pins.get(issue.word) == word
                yield from pulse(pins, dut.advance)
            yield from pulse(pins, dut.summed)
        elif op == Op.COLLECT:
            for address in rng.integers(len(words), size=4):
                pins.set(dut.seek.payload, address)
                yield from pulse(pins, dut.seek.valid)
                yield from wait(SEEK_LATENCY - 1)
                assert pins.get(issue.word) == words[address]
            yield from pulse(pins, dut.collected)
        else:
            yield

    def script(pins):
        yield from pulse(pins, dut.load.valid)  # What a broken load left behind.
        yield from pulse(pins, dut.rewind)
        for halfword in image.astype("<u8").view("<u2"):
            pins.set(dut.load.payload, halfword)
            yield from pulse(pins, dut.load.valid)
            yield from wait(rng.integers(2))
        for _ in range(2):
            yield from wait(3)
            yield from pulse(pins, dut.start)
            for op, instruction, consumed in trace(words):
                yield from until(pins, issue.begins.as_value().any())
                assert pins.get(issue.begins) == pins.get(issue.running) == 1 << op
                assert pins.get(issue.instruction) == instruction
                yield from consume(pins, op, consumed)

    assert [op for op, *_ in trace(words)].count(Op.CELLS) == 3
    simulate(dut, script)
