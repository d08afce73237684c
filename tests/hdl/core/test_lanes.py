import numpy as np
import pytest

from cellfab.bitfields import join
from cellfab.capacity import LANES
from cellfab.hdl.core.lanes import ADD_LATENCY, LANE_LATENCY, Lanes
from support.gateware import pulse, simulate


@pytest.mark.parametrize("is_signed", [False, True])
def test_each_lane_holds_the_sum_of_its_votes_and_weights(is_signed):
    rng, dut = np.random.default_rng(0), Lanes()

    def script(pins):
        pins.set(dut.is_signed, is_signed)
        for _ in range(2):
            yield from pulse(pins, dut.clear)
            sums, indices = [np.zeros(LANES, int)] * ADD_LATENCY, []
            for clock in range(120):
                votes, weights = rng.integers(2, size=LANES), rng.integers(16, size=LANES)
                # The last clocks are idle, so that nothing is on its way at the next clear.
                kind = rng.choice(["votes", "weights", "idle"]) if clock < 115 else "idle"
                pins.set(dut.votes, join(votes, 1) * (kind == "votes"))
                pins.set(dut.weights.valid, kind == "weights")
                pins.set(dut.weights.payload, join(weights, 4))
                added = {"votes": votes, "weights": weights - 16 * (weights > 7) * is_signed}
                sums.append(sums[-1] + added.get(kind, 0))
                indices.append(rng.integers(LANES))
                pins.set(dut.port.index, indices[-1])
                if (asked := clock - LANE_LATENCY) >= 0:
                    assert pins.get(dut.port.value) == sums[asked][indices[asked]]
                yield

    simulate(dut, script)
