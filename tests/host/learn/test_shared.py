import numpy as np
import pytest
from scipy.special import softmax

from cellfab import CorpseClassifier, ReservoirClassifier
from cellfab.host.learn.augmentation import moves, shifted
from cellfab.host.learn.calibration import fit_logit_scale, held_out_folds
from cellfab.host.learn.thresholds import quantile_thresholds, spread_thresholds


def test_few_values_get_a_threshold_in_every_gap():
    assert quantile_thresholds(np.array([4, 0, np.nan, 2, 2]), 2).tolist() == [1, 3]
    assert spread_thresholds(np.array([32767, -32768, 5, 6], np.int16), 3).tolist() == [
        -16382,
        5,
        16386,
    ]


def test_many_values_are_cut_into_equally_full_bins():
    assert quantile_thresholds(np.arange(100.0), 3).tolist() == [24.5, 49.5, 74.5]


def test_a_common_value_leaves_thresholds_for_the_others():
    assert len(spread_thresholds(np.append(np.zeros(9000, int), np.arange(100)), 8)) == 8


def test_a_moved_image_repeats_its_edge():
    image = np.arange(6)[None]
    assert shifted(image, (2, 3), (1, -1)).tolist() == [[3, 3, 4, 3, 3, 4]]
    assert moves(1)[0] == (0, 0) and len(set(moves(1))) == 9


def test_the_scale_that_made_the_labels_is_found():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 1000, (4000, 3))
    labels = rng.multinomial(1, softmax(0.002 * scores, axis=1)).argmax(axis=1)
    assert fit_logit_scale(scores, labels) == pytest.approx(0.002, rel=0.1)


def test_folds_keep_copies_together_and_every_class_in_training():
    ids = np.append(np.arange(300) // 3, [100, 101, 102])
    labels = np.append(ids[:300] % 2, [2, 2, 3])
    folds = held_out_folds(labels, ids, np.random.default_rng(0))
    assert sorted(np.concatenate(folds)) == list(range(302))
    for fold in folds:
        assert not set(ids[fold]) & set(np.delete(ids, fold))
        assert set(np.delete(labels, fold)) == {0, 1, 2, 3}


def test_a_large_set_holds_out_little_but_enough_of_a_rare_class():
    labels = (np.arange(100_000) < 1000).astype(int)
    (fold,) = held_out_folds(labels, np.arange(100_000), np.random.default_rng(0))
    assert np.bincount(labels[fold]).tolist() == [990, 100]


@pytest.mark.parametrize("estimator", [CorpseClassifier, ReservoirClassifier])
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_a_reading_at_rest_leaves_the_probabilities_calibrated(estimator, share):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=1600)
    X = rng.normal(size=(len(y), 6)) + 2.5 * np.eye(6)[y]
    X[(y == 0) & (rng.random(len(y)) < share)] = [0, 1.5, 0, 0, 0, 0]
    clf = estimator(random_state=0).fit(X[:800], y[:800])
    confidence = clf.predict_proba(X[800:]).max(axis=1).mean()
    assert confidence == pytest.approx(clf.score(X[800:], y[800:]), abs=0.05)
