import numpy as np
import pytest

from cellfab.bitfields import to_words
from cellfab.hdl.core.encoder import VALUE_LATENCY
from cellfab.hdl.core.network import CELL_LATENCY, NetworkUnit
from cellfab.hdl.core.sequencer import WORD_LATENCY
from cellfab.program.words import CELL, INPUT
from support.gateware import pulse, record, serve, set_fields, simulate, together, wait

N_INPUTS, N_CELLS = 9, 70


@pytest.mark.parametrize("zeroes_a", [False, True])
def test_cells_vote_on_time_whichever_nodes_they_read(zeroes_a):
    rng, dut = np.random.default_rng(0), NetworkUnit(nodes=128)
    values, thresholds = rng.choice([-32768, -1, 0, 1, 32767], (2, N_INPUTS))
    # Sources up to six back take every forwarding path, and the RAM.
    a, b, c = N_INPUTS + np.arange(N_CELLS) - rng.integers(1, 7, (3, N_CELLS))
    a = np.minimum(a, N_INPUTS + np.arange(N_CELLS) - 1 - zeroes_a)
    rules = rng.choice([30, 45, 75, 89, 110, 150], N_CELLS)
    patterns, counted = rng.integers(1, 2**16, N_CELLS), rng.integers(2, size=N_CELLS)
    nodes = (values > thresholds).astype(int).tolist()
    for k in range(N_CELLS):
        nodes.append(
            rules[k] >> (4 * nodes[a[k]] * (not zeroes_a) + 2 * nodes[b[k]] + nodes[c[k]]) & 1
        )
    ones, votes, fired = np.flatnonzero(nodes[N_INPUTS:]), [], []

    def run(pins, op, words, **instruction):
        set_fields(pins, dut.issue.instruction, **instruction)
        yield from pulse(pins, dut.issue.begins[op])
        yield from wait(WORD_LATENCY - 1)
        for word in words:
            pins.set(dut.issue.word, word)
            yield from pulse(pins, dut.issue.streams[op])
        pins.set(dut.issue.word, -1)
        yield from wait(CELL_LATENCY + 2)

    def script(pins):
        pins.set(dut.afresh, 1)
        inputs = to_words(INPUT, address=np.arange(N_INPUTS), threshold=thresholds)
        request, value = dut.reader.request, dut.reader.value
        yield from together(
            run(pins, "inputs", inputs, target=0),
            serve(pins, request, value, lambda at: values[at % N_INPUTS], latency=VALUE_LATENCY),
        )
        cells = to_words(CELL, a=a, b=b, c=c, rule=rules, pattern=patterns, counted=counted)
        yield from together(
            run(pins, "cells", cells, target=N_INPUTS, store=1, resets=zeroes_a),
            record(pins, dut.votes.any(), dut.votes, votes),
            record(pins, dut.fired, dut.fired, fired),
        )

    simulate(dut, script)
    assert 10 < len(ones) < N_CELLS - 10
    assert votes == [(k + WORD_LATENCY + CELL_LATENCY, patterns[k]) for k in ones]
    assert fired == [(k + WORD_LATENCY + CELL_LATENCY + 1, 1) for k in ones if counted[k]]
