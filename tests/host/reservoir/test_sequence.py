import numpy as np
import pytest

import cellfab
from cellfab import SequenceReservoir
from cellfab.host.reservoir import tasks
from cellfab.sim import golden


def on_board(model, X):
    with cellfab.Device.open("sim") as board:
        board.push(model)
        return board.decision_function(X)


def test_the_memory_task_is_as_published():
    X, y = tasks.memory_task()
    assert X.shape == (32, 210, 4) and (X.sum(axis=2) == 1).all() and (y.sum(axis=2) == 1).all()
    assert np.flatnonzero(X[5, :, 3]).tolist() == [204]
    assert X[5, :5, 0].tolist() == y[5, 205:, 0].tolist() == [1, 0, 1, 0, 0]


def test_solves_the_memory_task():
    X, y = tasks.memory_task()
    model = SequenceReservoir(rule=90, steps=8, redundancy=8, random_state=0).fit(X, y)
    assert model.score(X, y) == 1
    assert np.array_equal(on_board(model, X[21:22]) > 0, y[21:22])


def test_solves_the_xor_task_with_the_generations_that_fit():
    X, y = tasks.xor_task()
    test, train = np.split(np.random.default_rng(0).permutation(len(X)), [100])
    model = SequenceReservoir(
        rule=150, steps=500, redundancy=1, width=200, cell_map=tasks.BLOG_CELLS
    ).fit(X[train], y[train])
    assert np.array_equal(model.predict(X[test]), y[test])
    assert np.array_equal(on_board(model, X[test[:4]]), model.decision_function(X[test[:4]]))


@pytest.mark.parametrize("injection", ["overwrite", "xor"])
@pytest.mark.parametrize("span", [(1, 5), (2, 3), (5, 5)])
def test_equals_the_golden_model(injection, span, tmp_path):
    X = np.random.default_rng(0).integers(2, size=(19, 7, 3))
    model = SequenceReservoir(
        rule=45, steps=5, redundancy=2, width=7, injection=injection, span=span, random_state=0
    )
    cellfab.save(model.fit(X, np.roll(X, 1, axis=1)), tmp_path / "ring.cfab")
    model = cellfab.load(tmp_path / "ring.cfab")
    features = [golden.features(model.model_, each) for each in model.samples(X)]
    scores = [golden.tally(model.model_, each).scores for each in model.samples(X)]
    assert np.array_equal(model.transform(X), features)
    assert np.array_equal(model.decision_function(X), scores)


@pytest.mark.parametrize(
    ("settings", "X", "y", "message"),
    [
        ({}, [[0, 2]], [[1]], "X must hold only 0 and 1"),
        ({}, [[0, 1]], [[np.nan]], "y must hold only 0 and 1"),
        ({}, [[0, 1]], [[1], [0]], "y has shape"),
        ({"width": 1}, [[0, 1]], [[1]], "no room for 2 inputs"),
        ({"span": (1, 9)}, [[0, 1]], [[1]], "span must be in 1..8"),
        ({"width": 1000}, [[0, 1]], [[1]], "does not fit the board"),
    ],
)
def test_bad_input_is_named(settings, X, y, message):
    with pytest.raises(ValueError, match=message):
        SequenceReservoir(**settings).fit(X, y)


def noisy_bits():
    """Output 0 is 1 in 30% of the samples whose input 0 is, and output 1 is its complement."""
    rng = np.random.default_rng(0)
    X = rng.integers(2, size=(600, 1, 2))
    rare = X[..., 0] & (rng.random((600, 1)) < 0.3)
    return X, np.stack([rare, 1 - rare], axis=-1)


def small_ring(**settings):
    return SequenceReservoir(steps=1, redundancy=2, width=9, random_state=0, **settings)


def test_class_weights_apply_to_each_output():
    X, y = noisy_bits()
    first = X[..., :1]
    assert (small_ring().fit(X, y).predict(X) == [0, 1]).all()
    assert (small_ring(class_weight="balanced").fit(X, y).predict(X) == first ^ [0, 1]).all()
    assert (small_ring(class_weight={1: 5}).fit(X, y).predict(X) == first | [0, 1]).all()


def test_a_weighted_sequence_counts_as_its_copies():
    X, y = noisy_bits()
    counts = np.where(y[:, 0, 0], 6, np.arange(600) % 3)
    weighted = small_ring().fit(X, y, sample_weight=counts)
    copied = small_ring().fit(X.repeat(counts, axis=0), y.repeat(counts, axis=0))
    # The rounding to integers takes no notice of the weights.
    np.testing.assert_allclose(
        weighted.model_.readout.weights, copied.model_.readout.weights, atol=1
    )
    assert (weighted.predict(X) == X[..., :1] ^ [0, 1]).all()
