from fractions import Fraction

import numpy as np
import pytest

from cellfab.hdl.core.reporter import Reporter
from cellfab.hdl.lib.hard_blocks import RAM_LATENCY
from support.gateware import receive, send, serve, set_fields, simulate, together


@pytest.mark.parametrize("readiness", [0.3, 1])
@pytest.mark.parametrize(("jaccard", "score_bytes"), [(0, 1), (0, 4), (1, 2)])
def test_a_result_is_the_count_the_scores_and_the_first_best(jaccard, score_bytes, readiness):
    rng, dut = np.random.default_rng(0), Reporter()

    def script(pins):
        for n_classes in (1, 2, 7, 7, 3, 7):
            fired = int(rng.choice([6, 3000]))
            if jaccard:
                hits = rng.integers(4, size=n_classes) * (fired // 3)
                weights = hits + rng.choice([0, 6, 500], n_classes)
                stored, scores = hits + (weights << 16), hits
                ranks = [
                    Fraction(*map(int, pair))
                    for pair in zip(hits, fired + weights - hits, strict=True)
                ]
            else:
                choices = [-128, -1, 0, 127] if score_bytes == 1 else [-(2**31), -1, 65535, 65536]
                ranks = stored = scores = rng.choice(choices, n_classes)
            expected = [*fired.to_bytes(2, "little"), *scores.astype(f"<i{score_bytes}").tobytes()]
            expected.append(0x100 + int(np.argmax(ranks)))
            sizes = {"last_class": n_classes - 1, "last_score_byte": score_bytes - 1}
            set_fields(pins, dut.descriptor, jaccard=jaccard, **sizes)
            memory = np.resize(stored, 64).item
            received = yield from together(
                receive(pins, rng, dut.o, len(expected), readiness=readiness),
                send(pins, rng, dut.i, [fired]),
                serve(pins, dut.scores.index, dut.scores.score, memory, latency=RAM_LATENCY),
            )
            assert received == expected

    simulate(dut, script)
