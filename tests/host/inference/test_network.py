"""The bit-sliced kernels against the golden model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellfab import CorpseClassifier
from cellfab.host.corpse.prune import prune
from cellfab.model import THRESHOLD, Comparator, Model, Network, Scaling
from cellfab.sim import golden
from cellfab.sim.random_models import random_network, random_samples


def holding(model):
    clf = CorpseClassifier()
    clf.model_ = model
    return clf


def voters(hits, measure="hamming"):
    """On a sample of 1, `hits[k]` votes fire for class k; every class has as many voters."""
    width = max(*hits, 1)
    outputs = np.concatenate([np.arange(width) >= count for count in hits]).astype(int)
    network = Network([0], [0], [THRESHOLD], [[0, 0, 0]], [0], outputs)
    patterns = np.repeat(np.eye(len(hits), dtype=int), width, axis=1)
    return holding(Model.of(Scaling.of_integers([True]), network, Comparator(patterns, measure)))


@given(
    seed=st.integers(0, 2**32),
    n_rows=st.sampled_from([1, 63, 256, 257, 900]),
    dtype=st.sampled_from([bool, np.uint8, np.int16, np.int64, np.float32]),
    bit_share=st.sampled_from([0, 0.5, 1]),
    measure=st.sampled_from(["hamming", "jaccard"]),
)
def test_scores_equal_the_golden_models(seed, n_rows, dtype, bit_share, measure):
    rng = np.random.default_rng(seed)
    n_integers, n_classes = round(70 * (1 - bit_share)), rng.integers(2, 20)
    model = random_network(rng, n_integers=n_integers, n_bits=70 - n_integers, n_classes=n_classes)
    comparator = Comparator(model.readout.patterns, measure)
    clf = holding(Model.of(model.front.conversion, model.circuit, comparator))
    X = random_samples(rng, model, n_rows) + rng.integers(-1, 2, size=(n_rows, 70))
    X = X.astype(dtype)
    if dtype == np.float32:
        X = np.where(rng.random(X.shape) < 0.1, np.nan, X / 2)
    expected = golden.tally(clf.model_, clf.samples(X))
    assert np.array_equal(clf.decision_function(X), clf.model_.decision(expected))
    assert np.array_equal(clf.predict(X), golden.winner(clf.model_, expected))


def test_packed_bits_and_threads_give_the_same_answers():
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(20_000, 77), dtype=np.uint8)
    y = X[:, 3] + X[:, 76]
    clf = CorpseClassifier(60, n_jobs=3, random_state=0).fit(X[:500], y[:500])
    assert np.array_equal(clf.predict(X), y)
    assert np.array_equal(clf.predict_packed(np.packbits(X, axis=1)), y)
    with pytest.raises(ValueError, match="10 uint8 to a row"):
        clf.predict_packed(X)


@pytest.mark.parametrize("count", [15, 16, 127, 128, 255, 256, 32767, 32768, 70000])
def test_counters_do_not_overflow(count):
    X = np.ones((1, 1), np.uint8)
    assert voters([count, 0, 1]).decision_function(X).tolist() == [
        [3 * count - 1, count - 1, count + 1]
    ]
    assert voters([count, 0]).decision_function(X).tolist() == [-2 * count]


@pytest.mark.parametrize("measure", ["hamming", "jaccard"])
@pytest.mark.parametrize(
    ("hits", "winner"), [([3, 3], 0), ([1, 5, 5], 1), ([0, 0, 0], 0), ([4, 1, 2, 3, 4], 0)]
)
def test_the_lowest_index_wins_a_tie(hits, winner, measure):
    clf = voters(hits, measure)
    assert clf.predict([[1]]).tolist() == [winner]
    assert clf.predict_proba([[1]]).argmax() == winner


@given(seed=st.integers(0, 2**32), n_outputs=st.integers(1, 20))
def test_pruning_keeps_the_features_and_only_nodes_that_are_read(seed, n_outputs):
    rng = np.random.default_rng(seed)
    model = random_network(rng, n_cells=80, n_outputs=n_outputs)
    simple = rng.choice([0xF0, 0xCC, 0xAA, 0, 255, 0x3C], 80)
    rules = np.where(rng.random(80) < 0.4, simple, model.circuit.rules)
    network, samples = replace(model.circuit, rules=rules), random_samples(rng, model, 200)
    pruned = prune(network)
    assert np.array_equal(
        golden.network_features(pruned, samples), golden.network_features(network, samples)
    )
    assert {*pruned.sources.ravel(), *pruned.outputs} == set(range(pruned.n_nodes))
    assert prune(pruned).n_nodes == pruned.n_nodes


def test_pruning_sees_through_ignored_pins_and_wires():
    sources, rules = [[1, 0, 0], [3, 0, 2]], [0xF0, 0x50]  # A wire; then "pin 0 and not pin 2".
    pruned = prune(Network([0, 1, 2], [5, 6, 7], [THRESHOLD] * 3, sources, rules, [4]))
    assert pruned.thresholds.tolist() == [6, 7]
    assert pruned.sources.tolist() == [[0, 0, 1]]
