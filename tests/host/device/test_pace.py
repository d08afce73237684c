"""How well the link is used, counted in simulated clocks at the board's real baud rate."""

import numpy as np
import pytest

from cellfab.host.device.driver import Driver
from cellfab.protocol import Frame, Opcode, encode
from cellfab.sim.random_models import random_network, random_samples
from cellfab.sim.virtual_board import DIVISOR, VirtualBoard, VirtualLink
from support.boards import clocks_for_one

CLOCKS_A_BYTE = 10 * DIVISOR


def loaded(**sizes):
    rng = np.random.default_rng(0)
    model, link = random_network(rng, **sizes), VirtualLink(VirtualBoard())
    driver = Driver(link)
    start = link.now()
    driver.load(model)
    return rng, model, driver, link.now() - start


def test_two_thousand_cells_load_in_under_150_ms():
    *_, seconds = loaded(n_integers=0, n_bits=784, n_inputs=784, n_cells=2000, n_outputs=2000)
    assert seconds < 0.15


@pytest.mark.parametrize(
    ("n_rows", "sizes"),
    [
        pytest.param(150, {"n_integers": 0, "n_bits": 784}, id="requests are slowest"),
        pytest.param(12, {"n_integers": 1024, "n_bits": 0}, id="requests fill the window"),
        pytest.param(200, {"n_classes": 64}, id="replies are slowest"),
        pytest.param(400, {"n_cells": 8000, "n_outputs": 2000}, id="the core is slowest"),
        pytest.param(600, {"n_cells": 3900, "n_outputs": 600}, id="link and core are level"),
    ],
)
def test_a_batch_keeps_the_slowest_part_busy(n_rows, sizes):
    rng, model, driver, _ = loaded(**sizes)
    samples, board = random_samples(rng, model, n_rows), driver.connection.transport.board
    requests = sum(len(encode(Frame(0, 0, row.tobytes()))) for row in driver.wire.pack(samples))
    replies = n_rows * len(encode(Frame(0, 0, bytes(driver.wire.result.itemsize))))
    core = n_rows * clocks_for_one(model, samples[0])
    start = board.clock
    driver.score(samples)
    assert max(CLOCKS_A_BYTE * requests, CLOCKS_A_BYTE * replies, core) > 0.9 * (
        board.clock - start
    )


def test_stop_and_wait_pays_for_the_adapters_latency():
    link = VirtualLink(VirtualBoard())
    for number in range(10):
        link.write(b"\x7e" + encode(Frame(Opcode.INFO, number)))
        assert link.read(1.0)
    assert link.now() == pytest.approx(10 * 0.016)


def test_a_single_request_gets_past_that_latency():
    rng, model, driver, _ = loaded()
    start = driver.connection.transport.now()
    driver.score(random_samples(rng, model, 1))
    assert driver.connection.transport.now() - start < 0.003
