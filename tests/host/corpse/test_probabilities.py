"""Calibration, and the weights of samples and classes."""

import numpy as np
import pytest
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier

from cellfab import CorpseClassifier, load, save
from cellfab.host.corpse.held_out import hold_out
from cellfab.host.learn.dependence import copy_ids

SOLVERS = [{}, {"similarity": "jaccard"}, {"max_luts": 80}, {"solver": "ga", "generations": 60}]


def fit(X, y, sample_weight=None, **settings):
    return CorpseClassifier(random_state=0, **settings).fit(X, y, sample_weight)


def confidence(clf, X):
    return clf.predict_proba(X).max(axis=1).mean()


@pytest.mark.parametrize("settings", SOLVERS)
@pytest.mark.parametrize("copies", [1, 3])
def test_random_labels_give_even_odds(settings, copies):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1200, 10)), rng.integers(2, size=200)
    clf = fit(X[:200].repeat(copies, axis=0), y.repeat(copies), **settings)
    assert confidence(clf, X[200:]) < 0.58


def test_shifted_copies_do_not_vouch_for_their_image():
    rng = np.random.default_rng(0)
    images = rng.integers(2, size=(600, 3, 3)).repeat(3, axis=1).repeat(3, axis=2)
    images = images + rng.normal(size=images.shape) / 10
    clf = fit(images[:100], rng.integers(2, size=100), shifts=1)
    assert confidence(clf, images[100:]) < 0.6


@pytest.mark.parametrize(
    ("settings", "n_rows"), [*((each, 900) for each in SOLVERS), ({"n_cells": 600}, 40_000)]
)
def test_the_mean_probability_is_the_accuracy(settings, n_rows):
    X, y = make_classification(n_rows + 3000, 8, n_informative=3, flip_y=0.3, random_state=0)
    clf = fit(X[:n_rows], y[:n_rows], **settings)
    assert confidence(clf, X[n_rows:]) == pytest.approx(clf.score(X[n_rows:], y[n_rows:]), abs=0.05)


def test_rows_that_repeat_by_chance_are_not_taken_for_copies():
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    assert confidence(fit(X, X.sum(axis=1) % 2), X) > 0.98


@pytest.mark.parametrize("settings", SOLVERS)
@pytest.mark.parametrize("sizes", [(1, 1), (1, 2, 30)])
def test_tiny_classes_are_learnt(settings, sizes):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = (y + np.linspace(0, 0.2, len(y)))[:, None]
    assert fit(X, y, **settings).predict_proba(X).argmax(axis=1).tolist() == y.tolist()


def test_a_large_set_trains_one_model_and_keeps_its_rare_samples():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(30_000, 4)).repeat(2, axis=0), np.arange(60_000) // 59_990
    (reserve,) = hold_out(y, copy_ids(X, y), rng)
    assert reserve.sum() == pytest.approx(1000, abs=5) and not y[reserve].any()
    assert np.array_equal(reserve[::2], reserve[1::2])


@pytest.mark.parametrize("settings", SOLVERS)
@pytest.mark.parametrize("trusted", [0, 1])
def test_the_heavier_samples_decide(settings, trusted):
    X = np.random.default_rng(0).normal(size=(600, 2))
    source = np.arange(600) % 2
    y = (X[:, 0] > 0) ^ source
    clf = fit(X, y, np.where(source == trusted, 0.9, 0.003), **settings)
    assert clf.score(X, (X[:, 0] > 0) ^ trusted) > 0.9
    assert confidence(clf, X) > 0.85


@pytest.mark.parametrize("settings", SOLVERS)
def test_a_class_weight_turns_a_minority_and_survives_saving(settings, tmp_path):
    X, y = np.arange(400)[:, None] % 2, np.arange(400) % 10 == 1
    assert fit(X, y, **settings).predict([[0], [1]]).tolist() == [False, False]
    save(fit(X, y * 7, class_weight={7: 40}, **settings), tmp_path / "m.cfab")
    clf = load(tmp_path / "m.cfab")
    assert clf.predict([[0], [1]]).tolist() == [0, 7] and clf.class_weight == {7: 40}


def test_a_rare_class_is_recalled_as_well_as_by_a_forest():
    rng = np.random.default_rng(0)
    y = rng.random(45_000) < 1 / 51
    X = rng.normal(size=(len(y), 6)) + 1.7 * np.outer(y, [1, 1, 0, 0, 0, 0])
    rare = X[5000:][y[5000:]]
    forest = RandomForestClassifier(51, random_state=0).fit(X[:5000], y[:5000])
    assert fit(X[:5000], y[:5000]).predict(rare).mean() >= forest.predict(rare).mean()


@pytest.mark.parametrize(
    ("class_weight", "weight"), [("balanced", 1), ({1: 19}, 1), (None, 19), (None, 19.5)]
)
def test_weights_decide_where_classes_overlap(class_weight, weight):
    rng = np.random.default_rng(0)
    y = (rng.random(8000) < 0.05).astype(int)
    X = rng.normal(size=(len(y), 6)) + 1.5 * np.outer(y, np.eye(6)[0])
    clf = fit(X[:2000], y[:2000], weight ** y[:2000], class_weight=class_weight)
    is_right = clf.predict(X[2000:]) == y[2000:]
    assert min(is_right[y[2000:] == label].mean() for label in (0, 1)) > 0.5
