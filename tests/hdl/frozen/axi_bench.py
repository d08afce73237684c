"""Runs in the simulator: cocotbext-axi sends the vectors and takes the results, both stalling."""

import itertools
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, with_timeout
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource


def pauses(seed):
    rng = random.Random(seed)
    return (rng.random() < 0.4 for _ in itertools.count())


@cocotb.test()
async def results_equal_the_vectors(dut):
    lines = Path("vectors.hex").read_text().split()
    vectors = [[bytes.fromhex(word)[::-1] for word in line.split("_")] for line in lines]
    Clock(dut.clk, 10, "ns").start()
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)
    source.set_pause_generator(pauses(1))
    sink.set_pause_generator(pauses(2))
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0

    for _, sample in vectors:
        await source.send(sample)
    for expected, _ in vectors:
        assert bytes((await with_timeout(sink.recv(), 10, "us")).tdata) == expected
    await ClockCycles(dut.clk, 100)
    assert sink.empty()
