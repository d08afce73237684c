"""The blocks of a reservoir pipeline, each alone and then together, against the golden model."""

import numpy as np
import pytest

from cellfab.bitfields import from_bytes, join
from cellfab.capacity import LANES, Capacity
from cellfab.hdl.core.encoder import ENCODER_LATENCY, VALUE_LATENCY, PlaneEncoder, ValueReader
from cellfab.hdl.core.pipeline import Pipeline
from cellfab.hdl.core.pool import POOL_LATENCY, POOLED, Pool
from cellfab.hdl.core.sequencer import WORD_LATENCY
from cellfab.hdl.core.stage import STAGE_LATENCY, Stage
from cellfab.hdl.ports import SAMPLE_LATENCY
from cellfab.program import compile_model
from cellfab.program.costs import LAUNCH_WORDS
from cellfab.program.words import GROUP_SETTINGS
from cellfab.sim.golden.automaton import generation
from cellfab.sim.golden.circuits import channels, pool
from cellfab.sim.golden.encoder import planes
from cellfab.sim.random_models import random_reservoir, random_samples
from support.gateware import pulse, receive, record, serve, set_fields, simulate, together, wait


class Launch:
    """A random group on int16 values, a sample, and the words that the compiler launches it by."""

    def __init__(self, rng, **fields):
        model = random_reservoir(rng, is_bit=False, n_groups=1, n_classes=1, **fields)
        (self.group,), self.sample = model.circuit.groups, random_samples(rng, model, 1)
        words = compile_model(model, Capacity()).words.tolist()
        self.instruction, *self.words = words[2 : 2 + LAUNCH_WORDS]

    def start(self, pins, group):
        for layout, word in zip(GROUP_SETTINGS, self.words, strict=False):
            set_fields(pins, group.settings, **from_bytes(layout, word.to_bytes(8, "little")))
        pins.set(group.start.payload, self.words[-1])
        yield from pulse(pins, group.start.valid)

    def reader(self, pins, port):
        window = np.pad(self.sample[0], (1024 - self.sample.size, 0), constant_values=12345)
        lookup = np.repeat(window, 16).item
        return serve(pins, port.request.address, port.value, lookup, latency=VALUE_LATENCY)

    def check(self, items, cells):
        """Compare a pool's outputs with the golden model's features of these cells."""
        items, n_channels = list(map(POOLED.from_bits, items)), self.group.n_channels
        expected = pool(self.group, cells).reshape(-1, n_channels)
        features, n_drains, first = np.zeros_like(expected), 0, 2 + LAUNCH_WORDS + 1
        for item in items:
            region = (
                n_drains if self.group.pool == "count" else (item.weights - first) // n_channels
            )
            features[region] += item.bits >> np.arange(n_channels) & 1
            n_drains += item.drain
        np.testing.assert_array_equal(features, expected)
        assert [item.last for item in items] == [0] * (len(items) - 1) + [1]
        assert n_drains == (len(expected) if self.group.pool == "count" else 1)


def feed(pins, rng, valid, payload, items, clocks, *, least_gap=0):
    """Give each item after a random gap, with junk between, and note the clock of each."""
    clock = 0
    for item in items:
        gap = least_gap + rng.choice([0, 0, 1, 4])
        pins.set(payload, rng.integers(2**17))
        yield from wait(gap)
        pins.set(payload, item)
        clocks.append(clock + gap)
        clock += gap + 1
        yield from pulse(pins, valid)
    yield from wait(12)


def test_the_reader_gives_a_value_or_one_of_its_bits():
    rng, dut = np.random.default_rng(0), ValueReader()
    window, expected = rng.integers(-(2**15), 2**15, 1024), []

    def ask(pins):
        for clock in range(100):
            address, is_bit = rng.integers(2**14), rng.integers(2)
            set_fields(pins, dut.port.request, address=address, is_bit=is_bit)
            value = window[address // 16]
            expected.append(value >> address % 16 & 1 if is_bit else value)
            if clock >= VALUE_LATENCY:
                assert pins.get(dut.port.value) == expected[clock - VALUE_LATENCY]
            yield

    def script(pins):
        port = dut.sample
        memory = serve(pins, port.address, port.data, window.item, latency=SAMPLE_LATENCY)
        yield from together(ask(pins), memory)

    simulate(dut, script)


@pytest.mark.parametrize("edges", ["ring", "zero"])
@pytest.mark.parametrize("taps", [(1,), (-8, 7), (-1, -1, 2, -1, 2, -1, -1, 2, -1)])
def test_the_encoder_gives_the_planes_of_its_row(taps, edges):
    rng, dut, clocks, seen = np.random.default_rng(0), PlaneEncoder(), [], []
    fields = {"rules": [30] * 4, "lag": 2, "pool": "count", "thresholds": [-258, -1, 0, 125]}
    launch = Launch(rng, length=13, taps=taps, edges=edges, distances=[1, 2, 2], **fields)
    row = join(planes(launch.group, launch.sample)[0].T, 1).tolist()
    # A ring leads in by the sum of its distances; zero edges end in positions marked `past_end`.
    expected = row[-5:] + row + row[:5] if edges == "ring" else row + [0b10000] * 5

    def script(pins):
        yield from launch.start(pins, dut.group)
        turns = range(len(expected) * len(taps))
        yield from together(
            feed(pins, rng, dut.run, dut.group.start.payload, turns, clocks),
            launch.reader(pins, dut.reader),
            record(pins, dut.o.valid, dut.o.payload, seen),
        )

    simulate(dut, script)
    due = np.array(clocks[len(taps) - 1 :: len(taps)]) + ENCODER_LATENCY
    assert seen == list(zip(due, expected, strict=True))


@pytest.mark.parametrize("edges", ["ring", "zero"])
@pytest.mark.parametrize("distance", [1, 5, 127])
def test_a_stage_is_one_generation_of_its_active_lanes(distance, edges):
    rng, dut, clocks, seen = np.random.default_rng(0), Stage(), [], []
    cells = rng.integers(2, size=(LANES, 37), dtype=np.uint8)
    rules, active = rng.integers(256, size=LANES), rng.random(LANES) < 0.7
    stepped = np.where(active[:, None], generation(cells, rules[:, None], distance, edges), cells)
    row = join(cells.T, 1)
    around = row[np.arange(-distance, len(row) + distance) % len(row)].tolist()
    inputs = around if edges == "ring" else row.tolist() + [1 << LANES] * distance

    def script(pins):
        pins.set(dut.rules, sum(int(join(rules >> k & 1, 1)) << k * LANES for k in range(8)))
        pins.set(dut.active, join(active, 1))
        pins.set(dut.ring, edges == "ring")
        pins.set(dut.start.payload, -distance)
        yield from pulse(pins, dut.start.valid)
        yield from together(
            feed(pins, rng, dut.i.valid, dut.i.payload, inputs, clocks),
            record(pins, dut.o.valid, dut.o.payload, seen),
        )

    simulate(dut, script)
    due = np.array(clocks[-len(row) :]) + STAGE_LATENCY
    assert seen == list(zip(due, join(stepped.T, 1), strict=True))


POOLS = [
    {"pool": "any", "width": 7, "region": (2, 3)},
    {"pool": "any", "width": 35, "region": (1, 1)},
    {"pool": "count", "region": (1, 8)},
]


@pytest.mark.parametrize("fields", POOLS)
def test_the_pool_gives_each_regions_features_and_ignores_what_follows(fields):
    rng, dut, clocks, seen = np.random.default_rng(0), Pool(), [], []
    launch = Launch(rng, length=35, rules=[30] * 7, **fields)
    cells = (rng.random((1, 7, 35)) < 0.15).astype(np.uint8)

    def script(pins):
        pins.set(dut.instruction, launch.instruction)
        yield from launch.start(pins, dut.group)
        yield from together(
            feed(pins, rng, dut.i.valid, dut.i.payload, [*join(cells[0].T, 1), 127, 127], clocks),
            record(pins, dut.o.valid, dut.o.payload, seen),
        )
        assert not pins.get(dut.running)

    simulate(dut, script)
    launch.check([item for _, item in seen], cells)
    assert seen[-1][0] == clocks[34] + POOL_LATENCY


@pytest.mark.parametrize("edges", ["ring", "zero"])
@pytest.mark.parametrize("fields", POOLS)
def test_a_pipeline_loses_nothing_while_its_output_stalls(fields, edges):
    rng, dut = np.random.default_rng(0), Pipeline(stages=3, queue_depth=64)
    cells = {"rules": rng.integers(256, size=LANES), "distances": [1, 3, 2], "taps": (1,)}
    launch = Launch(rng, length=140, edges=edges, **fields | cells)

    def run(pins):
        pins.set(dut.chosen, 1)
        pins.set(dut.issue.instruction, launch.instruction)
        yield from pulse(pins, dut.issue.begins.launch)
        yield from wait(WORD_LATENCY - 1)
        for word in [*launch.words, -1]:
            pins.set(dut.issue.word, word)
            yield
        items = []
        while not (items and POOLED.from_bits(items[-1]).last):
            items += yield from receive(pins, rng, dut.o, 1, readiness=0.25)
        launch.check(items, channels(launch.group, launch.sample))

    simulate(dut, lambda pins: together(run(pins), launch.reader(pins, dut.reader)))
