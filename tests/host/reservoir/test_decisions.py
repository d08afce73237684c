"""Rare classes, weights and probabilities."""

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier

from cellfab import ReservoirClassifier

SHAPES = {"flat": (8,), "image": (6, 6), "series": (24,)}
SMALL = {"flat": {}, "image": {"n_channels": 64}, "series": {"n_channels": 256}}
READOUTS = ["ridge", "svm", "softmax"]


def overlapping(kind, sizes, gap, seed=0):
    """Two classes of noise that lie `gap` apart in four of their values."""
    y = np.repeat([0, 1], sizes)
    X = np.random.default_rng(seed).normal(size=(len(y), *SHAPES[kind]))
    X.reshape(len(y), -1)[:, :4] += gap * y[:, None]
    return X, y


def small(kind, **settings):
    return ReservoirClassifier(kind, **SMALL[kind], **settings, random_state=0)


@pytest.mark.parametrize("kind", SHAPES)
def test_a_rare_class_is_recalled_as_well_as_by_a_forest(kind):
    (X, y), (X_new, y_new) = (overlapping(kind, (n, n // 50), 1.6, n) for n in (2000, 10_000))
    ours = ReservoirClassifier(kind, random_state=0).fit(X, y).predict(X_new)
    forest = RandomForestClassifier(30, random_state=0).fit(X.reshape(len(X), -1), y)
    theirs = forest.predict(X_new.reshape(len(X_new), -1))
    assert ours[y_new == 1].mean() >= max(theirs[y_new == 1].mean(), 0.45)
    assert (ours == y_new).mean() > 0.965


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("readout", READOUTS)
def test_weights_move_the_decision(kind, readout):
    (X, y), (X_new, _) = overlapping(kind, (300, 100), 0.7), overlapping(kind, (200, 200), 0.7, 1)

    def share_of_ones(sample_weight=None, **settings):
        model = small(kind, readout=readout, **settings).fit(X, y, sample_weight=sample_weight)
        return model.predict(X_new).mean()

    plain, balanced = share_of_ones(class_weight={}), share_of_ones(class_weight="balanced")
    assert plain + 0.05 < balanced and 0.35 < balanced < 0.65
    assert share_of_ones(class_weight={1: 20}) > balanced + 0.1
    assert share_of_ones(np.where(y, 6.5, 0.1)) > balanced + 0.1


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("readout", READOUTS)
def test_weights_decide_between_conflicting_samples(kind, readout):
    X, y = overlapping(kind, (100, 100), 4)
    is_trusted = np.arange(200) % 4 == 0
    model = small(kind, readout=readout)
    model.fit(X, np.where(is_trusted, y, 1 - y), sample_weight=np.where(is_trusted, 1, 1e-4))
    assert model.score(*overlapping(kind, (100, 100), 4, 1)) > 0.9


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("readout", READOUTS)
@pytest.mark.parametrize("copies", [1, 3])
def test_random_labels_give_probabilities_near_chance(kind, readout, copies):
    X, y = overlapping(kind, (150, 150), 0)
    model = small(kind, readout=readout).fit(X.repeat(copies, axis=0), y.repeat(copies))
    X_new, _ = overlapping(kind, (100, 100), 0, 1)
    probabilities = model.predict_proba(X_new)
    assert probabilities.max(axis=1).mean() < 0.58
    assert np.array_equal(probabilities.argmax(axis=1), model.predict(X_new))


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("readout", READOUTS)
def test_the_mean_probability_is_the_accuracy(kind, readout):
    model = small(kind, readout=readout).fit(*overlapping(kind, (750, 750), 1.1))
    X, y = overlapping(kind, (3000, 3000), 1.1, 1)
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.03)


def test_a_large_set_is_calibrated_without_a_second_fit():
    model = small("flat").fit(*overlapping("flat", (20_000, 20_000), 1))
    X, y = overlapping("flat", (3000, 3000), 1, 1)
    assert model.predict_proba(X).max(axis=1).mean() == pytest.approx(model.score(X, y), abs=0.03)


@pytest.mark.parametrize("kind", SHAPES)
@pytest.mark.parametrize("sizes", [(1, 1), (2, 1), (3, 2), (20, 1)])
def test_a_few_samples_are_learnt(kind, sizes):
    model = small(kind).fit(*overlapping(kind, sizes, 30))
    assert model.score(*overlapping(kind, sizes, 30)) == 1


@pytest.mark.parametrize("class_weight", [None, "balanced", {1: 20}])
def test_the_rows_of_a_truth_table_are_not_taken_for_copies(class_weight):
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    y = X[:, 0] ^ X[:, 2]
    model = small("flat", rule=90, class_weight=class_weight).fit(X, y)
    assert model.score(X, y) == 1 and model.predict_proba(X).max(axis=1).min() > 0.8


@pytest.mark.parametrize("kind", ["flat", "series"])
def test_one_sample_a_class_gives_neither_certainty_nor_even_odds(kind):
    y = np.arange(90) % 3
    X = np.random.default_rng(0).normal(size=(90, 64)) + 5 * y[:, None]
    model = ReservoirClassifier(kind, random_state=0).fit(X[:3], y[:3])
    assert 0.42 < model.predict_proba(X[3:]).max(axis=1).mean() < 0.95
