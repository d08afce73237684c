"""The engine behind its stream ports: strides, restarts and a change of model, under stalls."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cellfab.capacity import Capacity
from cellfab.hdl.core import LoadableCore
from cellfab.hdl.stream_ports import StreamPorts
from cellfab.requests import core_image
from cellfab.sim import golden
from cellfab.sim.random_models import random_network, random_ring, random_samples, with_random_head
from cellfab.wire import WireFormat
from support.gateware import pulse, receive, send, simulate, together, wait
from support.heads import KINDS

CAPACITY = Capacity(memory_words=128, nodes=64, sample_bytes=16, stages=0)


def load(pins, rng, dut, model):
    *most, last = core_image(model, CAPACITY)
    yield from send(pins, rng, dut.model, most)
    assert not pins.get(dut.loaded)
    pins.set(dut.model_last, 1)
    yield from send(pins, rng, dut.model, [last])
    pins.set(dut.model_last, 0)


def results(model, samples):
    tally = golden.tally(model, samples)
    rows = np.zeros(len(samples), WireFormat(model).result)
    rows["fired"], rows["scores"] = tally.fired, tally.scores
    rows["winner"] = golden.winner(model, tally)
    return list(rows.tobytes())


def run(dut, feed, expected):
    """Results are taken so slowly that a new model, or a restart, meets one that is still owed."""

    def script(pins):
        taken = receive(pins, np.random.default_rng(0), dut.result, len(expected), readiness=0.05)
        assert (yield from together(taken, feed(pins))) == expected
        yield from wait(200)
        assert not pins.get(dut.result.valid)

    simulate(dut, script, max_clocks=10_000)


def test_windows_follow_the_stride_and_start_again_after_a_restart_or_a_new_model():
    rng, dut = np.random.default_rng(1), StreamPorts(LoadableCore(CAPACITY))
    sizes = {"n_integers": 5, "n_bits": 0, "n_cells": 12, "n_outputs": 12}
    first, second = (random_network(rng, n_classes=n, **sizes) for n in (2, 3))
    signals = [random_samples(rng, first, 3).ravel()[:length] for length in (10, 11, 7)]
    expected = [
        byte
        for model, signal, stride in zip((first, first, second), signals, (2, 2, 1), strict=True)
        for byte in results(model, sliding_window_view(signal, 5)[::stride])
    ]

    def feed(pins):
        pins.set(dut.stride, 2)
        yield from load(pins, rng, dut, first)
        yield from send(pins, rng, dut.values, signals[0])
        yield from pulse(pins, dut.restart)
        yield from send(pins, rng, dut.values, signals[1])
        yield from load(pins, rng, dut, second)
        pins.set(dut.stride, 1)
        yield from send(pins, rng, dut.values, signals[2])

    run(dut, feed, expected)


def test_a_result_that_is_still_owed_keeps_its_head_when_the_next_model_comes():
    rng, dut = np.random.default_rng(2), StreamPorts(LoadableCore(CAPACITY))
    plain = random_network(rng, n_integers=5, n_bits=0, n_cells=12, n_outputs=12)
    models = [*(with_random_head(rng, plain, kind, n_ranked=2) for kind in KINDS), plain]
    samples = random_samples(rng, plain, 4)

    def feed(pins):
        pins.set(dut.stride, 5)
        for model in models:
            yield from load(pins, rng, dut, model)
            yield from send(pins, rng, dut.values, samples.ravel())

    run(dut, feed, [byte for model in models for byte in results(model, samples)])


def test_a_ring_keeps_its_state_until_a_restart():
    rng, dut = np.random.default_rng(0), StreamPorts(LoadableCore(CAPACITY))
    model = random_ring(rng, size=7, steps=2, n_classes=1, bits=4, injection="xor")
    samples = random_samples(rng, model, 3)
    assert results(model, np.vstack([samples, samples])) != 2 * results(model, samples)

    def feed(pins):
        pins.set(dut.stride, 1)
        yield from load(pins, rng, dut, model)
        for _ in range(2):
            yield from send(pins, rng, dut.values, WireFormat(model).pack(samples).view("<u2").flat)
            yield from pulse(pins, dut.restart)

    run(dut, feed, 2 * results(model, samples))
