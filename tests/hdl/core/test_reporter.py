from fractions import Fraction

import numpy as np
import pytest

from cellfab.bitfields import to_words
from cellfab.hdl.core.reporter import Reporter
from cellfab.hdl.lib.hard_blocks import RAM_LATENCY
from cellfab.model import Tally
from cellfab.program.heads import head_fields
from cellfab.program.words import ADDRESS_BITS, HEAD
from cellfab.sim import golden
from support.gateware import receive, send, serve, set_fields, simulate, together
from support.heads import KINDS, edge_cases, with_scores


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


@pytest.mark.parametrize("readiness", [0.3, 1])
def test_the_winner_follows_the_head_of_its_own_report(readiness):
    """The heads take turns, and each is inverted once accepted, since it may then change."""
    rng, dut = np.random.default_rng(0), Reporter()
    cases = [case for kind in KINDS for case in edge_cases(rng, kind, 25)]

    def offer(pins, report):
        yield from send(pins, rng, dut.i, [report])
        pins.set(dut.i.payload, ~report)

    def script(pins):
        for turn in rng.permutation(len(cases)):
            scores, head = cases[turn]
            model, _ = with_scores(scores, head)
            winner = golden.winner(model, Tally(scores[None], np.zeros(1, int)))[0]
            size = next(size for size in (1, 2, 4) if np.abs(scores).max() < 2 ** (8 * size - 1))
            expected = [5, 0, *scores.astype(f"<i{size}").tobytes(), 0x100 + winner]
            set_fields(pins, dut.descriptor, last_class=len(scores) - 1, last_score_byte=size - 1)
            report = 5 | int(to_words(HEAD, **head_fields(model))[0]) << ADDRESS_BITS
            memory = np.resize(scores, 64).item
            received = yield from together(
                receive(pins, rng, dut.o, len(expected), readiness=readiness),
                offer(pins, report),
                serve(pins, dut.scores.index, dut.scores.score, memory, latency=RAM_LATENCY),
            )
            assert received == expected

    simulate(dut, script, max_clocks=30_000)
