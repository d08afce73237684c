from dataclasses import replace

import numpy as np
import pytest

from cellfab.hdl.frozen import Circuit
from cellfab.hdl.frozen.compiler.costs import reservoir_luts
from cellfab.hdl.frozen.compiler.netlist import Kind
from cellfab.hdl.frozen.compiler.tables import formula
from cellfab.host.export.probes import expected_results
from cellfab.model import THRESHOLD, Comparator, Model, Network, Scaling
from cellfab.sim.random_models import (
    random_network,
    random_reservoir,
    random_ring,
    random_samples,
    with_random_head,
)
from support.heads import KINDS, edge_cases, novelty, values, with_scores


def evaluate(circuit, samples):
    """Result words from the gates, with a bit of each Python integer for each sample."""

    def transpose(words, width):
        return [sum((w >> b & 1) << k for k, w in enumerate(words)) for b in range(width)]

    ones = 2 ** len(samples) - 1
    inputs = transpose(circuit.sample.pack(samples), circuit.sample.width)
    values = {0: 0, 1: ones, **dict(zip(circuit.inputs, inputs, strict=True))}
    for gate in circuit.gates:
        results = operands = [values[wire] for wire in gate.inputs]
        if gate.kind is Kind.LUT:
            results = [formula(gate.table, operands) & ones]
        elif gate.kind is Kind.ADDER:
            carry, results = 0, []
            for a, b in zip(*([values[w] for w in word] for word in gate.addends), strict=True):
                results.append(a ^ b ^ carry)
                carry = a & b | carry & (a | b)
            results = [value ^ ones * gate.table for value in [*results[1:], carry]]
        values.update(zip(gate.outputs, results, strict=True))
    return transpose([values[wire] for wire in circuit.outputs], len(samples))


def check(model, samples, **options):
    for scores in (False, True):
        circuit = Circuit(model, scores=scores, **options)
        assert evaluate(circuit, samples) == expected_results(circuit, samples)


def bit_network(n_bits, patterns, *, sources=(), rules=(), outputs=None):
    network = Network(
        columns=np.arange(n_bits),
        thresholds=np.zeros(n_bits, int),
        bits=np.full(n_bits, THRESHOLD),
        sources=np.reshape(sources, (-1, 3)).astype(int),
        rules=np.array(rules, int),
        outputs=np.arange(n_bits) if outputs is None else np.array(outputs),
    )
    front = Scaling.of_integers(np.ones(n_bits, bool))
    return Model.of(front, network, Comparator(np.array(patterns, int), "hamming"))


def blocks(n_classes, votes):
    return np.repeat(np.eye(n_classes, dtype=int), votes, axis=1)


@pytest.mark.parametrize("measure", ["hamming", "jaccard"])
@pytest.mark.parametrize("seed", range(30))
def test_random_networks_equal_the_golden_model(seed, measure):
    rng = np.random.default_rng(seed)
    model = random_network(rng, n_classes=seed % 7 + 1, n_outputs=seed + 1, measure=measure)
    check(model, random_samples(rng, model, 64), pipeline=seed % 4)


@pytest.mark.parametrize("seed", range(8))
def test_random_reservoirs_equal_the_golden_model(seed):
    rng = np.random.default_rng(seed)
    model = random_reservoir(rng, is_bit=seed % 2, length=6, bits=4 if seed < 4 else 8)
    check(model, random_samples(rng, model, 64), pipeline=0)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("seed", range(12))
def test_random_heads_equal_the_golden_model(seed, kind):
    rng, n_scores = np.random.default_rng(seed), seed % 5 + 1
    if seed % 3:
        plain = random_network(rng, n_classes=n_scores, n_outputs=9 * seed)
    else:
        plain = random_reservoir(rng, length=3, n_groups=1, n_classes=n_scores)
    model = with_random_head(rng, plain, kind, n_ranked=rng.integers(n_scores))
    check(model, random_samples(rng, model, 64), pipeline=seed % 4)


@pytest.mark.parametrize("kind", KINDS)
def test_heads_hold_at_extreme_scores_and_thresholds(kind):
    rng = np.random.default_rng(0)
    for scores, head in edge_cases(rng, kind, 60):
        constant, sample = with_scores(scores, head)
        check(constant, sample)
        # A few votes move each score to both sides of the edge.
        varied = random_reservoir(rng, length=2, n_groups=1, n_classes=len(scores), rules=[30])
        readout = replace(varied.readout, weights=np.sign(varied.readout.weights), bias=scores)
        check(replace(varied, readout=readout, head=head), random_samples(rng, varied, 16))


@pytest.mark.parametrize("shift", range(4))
def test_a_level_follows_every_score_and_clips_at_both_ends(shift):
    model = replace(bit_network(70, blocks(1, 70)), head=values(1, shift))
    results = evaluate(Circuit(model), np.tri(71, 70, -1, dtype=int))
    scores = range(-70, 71, 2)
    assert results == [min(max(s // 2**shift + 16, 0), 31) | s % 256 << 8 for s in scores]


def test_a_class_that_would_read_as_unknown_is_refused():
    head = novelty("sum", 257, 0, n_ranked=256)
    with pytest.raises(ValueError, match="room for 255 classes"):
        Circuit(replace(bit_network(257, blocks(257, 1)), head=head))


@pytest.mark.parametrize(
    "thresholds", [[0], [-1], [5, 6, 7], [-9, -8, 3], [255, 256], [-32768, 32767], [16383]]
)
def test_thresholds_hold_near_every_power_of_two(thresholds):
    count = len(thresholds)
    model = bit_network(count, blocks(count, 1))
    network = replace(model.circuit, columns=np.zeros(count, int), thresholds=np.array(thresholds))
    centres = np.r_[2 ** np.arange(16), -(2 ** np.arange(16)), thresholds]
    values = (centres[:, None] + np.arange(-2, 8)).clip(-32768, 32767).reshape(-1, 1)
    check(Model.of(Scaling.of_integers(np.array([False])), network, model.readout), values)


@pytest.mark.parametrize("votes", [1, 2, 127, 128, 255, 256])
def test_counts_do_not_overflow(votes):
    samples = np.vstack([blocks(2, votes), np.ones((1, 2 * votes), int), 1 - blocks(2, votes)])
    check(bit_network(2 * votes, blocks(2, votes)), samples)


def test_the_lowest_class_wins_a_tie():
    circuit = Circuit(bit_network(5, blocks(5, 1)))
    samples = np.array([[0, 0, 0, 0, 0], [0, 1, 1, 0, 0], [1, 0, 0, 0, 1], [0, 0, 0, 1, 1]])
    assert evaluate(circuit, samples) == [0, 1, 0, 3]


def test_a_vote_costs_little_more_than_one_lut_argmax_included():
    assert Circuit(bit_network(630, blocks(10, 63))).luts < 1.3 * 630


def test_constant_duplicate_and_unread_cells_cost_nothing():
    plain = bit_network(4, blocks(2, 1), sources=[0, 1, 2], rules=[110], outputs=[4, 3])
    cluttered = bit_network(
        4,
        blocks(2, 1),
        sources=[[0, 1, 2], [2, 1, 0], [0, 1, 3], [4, 5, 6], [1, 2, 3]],
        rules=[110, 124, 255, 128, 30],  # 124 mirrors 110, and 128 is "all three".
        outputs=[7, 3],
    )
    assert Circuit(cluttered, pipeline=0).luts == Circuit(plain, pipeline=0).luts == 1


def test_more_pipelining_has_more_latency():
    model = random_network(np.random.default_rng(0))
    none, full, default, loose = (Circuit(model, pipeline=n).latency for n in (0, 1, 3, 999))
    assert (none, loose) == (0, 1)
    assert full > default > 1


def test_a_reservoir_too_large_is_refused_with_its_size():
    rules = {"rules": np.full(16, 30), "steps": np.full(16, 3), "distances": [1, 2, 3]}
    model = random_reservoir(np.random.default_rng(0), length=784, n_groups=8, **rules)
    with pytest.raises(ValueError, match=r"about \d{3},\d{3} LUT4.*fewer channels"):
        Circuit(model)


def test_the_size_of_a_refusal_is_near_the_true_one():
    flat = {"taps": (1,), "thresholds": [0] * 4, "pool": "any", "region": (1, 1)}
    cells = {"rules": [94] * 4, "steps": range(4), "distances": [1, 1, 1]}
    model = random_reservoir(np.random.default_rng(0), length=200, n_groups=1, **flat, **cells)
    rough = reservoir_luts(model.circuit, model.front.is_bit, model.readout.weights)
    assert rough == pytest.approx(Circuit(model, pipeline=0, scores=True).luts, rel=0.3)


def test_a_ring_is_refused():
    with pytest.raises(ValueError, match="keeps its state"):
        Circuit(random_ring(np.random.default_rng(0)))
