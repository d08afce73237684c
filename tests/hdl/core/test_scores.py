import numpy as np
import pytest

from cellfab.bitfields import countdown
from cellfab.capacity import LANES
from cellfab.hdl.core.lanes import LANE_LATENCY
from cellfab.hdl.core.scores import Scores
from cellfab.hdl.core.sequencer import SEEK_LATENCY
from cellfab.program.assembler import byte_words
from support.gateware import pulse, serve, set_fields, simulate, together, until, wait


@pytest.mark.parametrize("n_classes", [1, 2, 11])
def test_each_kind_of_sum_reaches_the_scores_of_the_next_result_only(n_classes):
    rng, dut = np.random.default_rng(0), Scores()

    def program(pins, words):
        """The sequencer's part: `advance` brings the next word SEEK_LATENCY clocks later."""
        addresses = [0] * SEEK_LATENCY
        while True:
            at = addresses.pop(0)
            pins.set(dut.issue.word, words[at] if at < len(words) else -1)
            addresses.append(addresses[-1] + pins.get(dut.advance))
            yield

    def drain(pins):
        yield from pulse(pins, dut.issue.begins.sum)
        yield from pulse(pins, dut.drain)
        yield from until(pins, dut.drained)
        yield from wait(5 + rng.integers(3))

    def add(pins, words=(), **fields):
        """Run one SUM on random lanes, and return those."""
        lanes = rng.integers(-1024, 2048, LANES)
        pins.set(dut.issue.instruction, 0)
        set_fields(pins, dut.issue.instruction, classes=countdown(n_classes), **fields)
        port = serve(pins, dut.lanes.index, dut.lanes.value, lanes.item, latency=LANE_LATENCY)
        yield from together(drain(pins), port, program(pins, words))
        return lanes

    def check(pins, expected):
        for index, score in enumerate(expected):
            pins.set(dut.finished.index, index)
            yield
            assert pins.get(dut.finished.score.as_signed()) == score

    def script(pins):
        published = []
        for _ in range(3):
            offsets = rng.integers(-(2**30), 2**30, n_classes)
            weights = rng.integers(-128, 128, (5, n_classes))
            first = yield from add(pins, offsets, starts=1, factor=2)
            second = yield from add(pins, factor=16)
            third = yield from add(pins, byte_words(weights), weighs=1, last_lane=4)
            yield from check(pins, published)
            yield from pulse(pins, dut.publish)
            published = offsets + (2 * first + 16 * second)[:n_classes] + third[:5] @ weights
            yield from check(pins, published)

    simulate(dut, script)
