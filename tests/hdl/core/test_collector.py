import numpy as np
import pytest

from cellfab.capacity import LANES
from cellfab.hdl.core.collector import Collector
from cellfab.hdl.core.lanes import ADD_LATENCY
from cellfab.hdl.core.pool import POOLED
from cellfab.hdl.core.sequencer import SEEK_LATENCY
from support.gateware import pulse, record, send, simulate, together, until, wait


def collect(features, *, counting):
    """Return the clocks and payloads of each output, with the scores slow to answer a drain."""
    rng, dut = np.random.default_rng(1), Collector()
    seen = {"seek": [], "weights": [], "votes": [], "drain": []}

    def scores(pins):
        while True:
            yield from until(pins, dut.drain)
            yield from wait(rng.integers(1, 9))
            yield from pulse(pins, dut.drained)

    def run(pins):
        pins.set(dut.counting, counting)
        yield from wait(5)
        yield from pulse(pins, dut.begin)
        yield from until(pins, dut.finished)

    simulate(
        dut,
        lambda pins: together(
            run(pins),
            send(pins, rng, dut.i, [POOLED.const(each).as_bits() for each in features]),
            scores(pins),
            record(pins, dut.seek.valid, dut.seek.payload, seen["seek"]),
            record(pins, dut.weights_arrive, dut.weights_arrive, seen["weights"]),
            record(pins, dut.votes.any(), dut.votes, seen["votes"]),
            record(pins, dut.drain, dut.drain, seen["drain"]),
        ),
    )
    return {name: np.reshape(pairs, (-1, 2)).T for name, pairs in seen.items()}


def random_features(choices, *, drain_every):
    rng = np.random.default_rng(0)
    return [
        {
            "bits": int(rng.choice(choices)),
            "weights": int(rng.integers(2**14 - LANES)),
            "drain": k % drain_every == 0,
            "last": k == 40,
        }
        for k in range(1, 41)
    ]


@pytest.mark.parametrize("choices", [[0, 1, 0x8000, 0x0410, 0xBEEF], [0xFFFF]])
def test_each_bit_fetches_its_weights_and_no_lane_can_overflow(choices):
    features = random_features(choices, drain_every=40)
    seen = collect(features, counting=False)
    ones = [each["weights"] + k for each in features for k in range(LANES) if each["bits"] >> k & 1]
    assert seen["seek"][1].tolist() == ones
    arrivals, drains = seen["weights"][0], seen["drain"][0]
    assert (arrivals == seen["seek"][0] + SEEK_LATENCY).all() and not seen["votes"].size
    # Scores reads its first lane a clock after a drain, and each weight must be in by then.
    batch = np.searchsorted(drains, arrivals)
    assert (arrivals + ADD_LATENCY <= drains[batch] + 1).all()
    assert len(drains) > 1 and np.bincount(batch).max() <= 128


def test_counted_features_vote_between_the_drains_that_they_ask_for():
    features = random_features([1, 0x8000, 0xBEEF], drain_every=8)
    seen = collect(features, counting=True)
    assert seen["votes"][1].tolist() == [each["bits"] for each in features]
    assert np.searchsorted(seen["drain"][0], seen["votes"][0]).tolist() == sorted([*range(5)] * 8)
    assert len(seen["drain"][0]) == 5 and not seen["seek"].size
