import runpy
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.transform import Rotation
from sklearn.base import clone
from sklearn.datasets import load_digits, make_blobs

import cellfab
from cellfab import CorpseClassifier, ReservoirClassifier
from cellfab.boards import capacity_of
from cellfab.host import inference
from cellfab.model import REJECTED, UNKNOWN
from cellfab.program import compile_model
from cellfab.sim import golden

EXAMPLE = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "make_gestures.py"))
FOR_TABLES = [CorpseClassifier, ReservoirClassifier]
NOISE = np.repeat([0.15, 15], 3)[:, None]
RAILS = np.repeat([4, 2000], 3)[:, None]


def sitting(seed, repeats=20):
    """The gestures that `make_gestures.py --seed` writes, as (n, axes, time)."""
    rng, gestures = np.random.default_rng(seed), EXAMPLE["GESTURES"]
    X = [EXAMPLE["perform"](*how, rng).T for how in gestures.values() for _ in range(repeats)]
    return np.round(X, 3), np.repeat(list(gestures), repeats)


def no_gestures(gestures, rng):
    shape, count = gestures.shape, len(gestures)
    gravity = np.pad(Rotation.random(count, rng).apply([0, 0, 1]), ((0, 0), (0, 3)))[..., None]
    rest = gravity + rng.normal(size=shape) * NOISE * np.geomspace(1e-3, 0.2, count)[:, None, None]
    rails = rng.choice([-1, 1], (count, 6, 1)) * RAILS
    is_railed = (np.arange(count)[:, None] % 6 == np.arange(6))[..., None]
    loudness = np.geomspace(0.01, 100, count)[:, None, None]
    return {
        "rest": rest,
        "one axis railed": np.where(is_railed, rails, gestures),
        "all axes railed": np.broadcast_to(rails, shape),
        "white noise": rng.normal(size=shape) * loudness,
        "white noise in each axis's unit": rng.normal(size=shape) * loudness * NOISE,
        "white noise about gravity": rng.normal(size=shape) * loudness * NOISE + np.eye(6)[:, [2]],
    }


def unknown_share(classifier, X):
    return (classifier.predict(X) == UNKNOWN).mean()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_channels", [512, None])
def test_the_gesture_model_rejects_what_is_no_gesture(n_channels, seed):
    classifier = ReservoirClassifier("series", n_channels=n_channels, unknown=0.01)
    classifier.set_params(random_state=seed).fit(*sitting(seed))
    compile_model(classifier.model_, capacity_of("icebreaker"))
    X, y = sitting(seed + 100, repeats=100)
    assert classifier.score(X, y) >= 0.97
    for name, windows in no_gestures(X, np.random.default_rng(seed)).items():
        assert unknown_share(classifier, windows) >= 0.99, name


@pytest.mark.parametrize(
    "classifier",
    [
        CorpseClassifier(),
        CorpseClassifier(board="tangnano9k", coding="bits"),
        ReservoirClassifier("flat"),
        ReservoirClassifier("image", pool="any"),
        ReservoirClassifier("image", pool="count"),
        ReservoirClassifier("series"),
    ],
    ids=str,
)
def test_unknown_costs_little_accuracy_and_fits_the_board(classifier, tmp_path):
    X, y = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    train, test = np.split(rng.permutation(len(y)), [1000])
    plain = classifier.set_params(random_state=0).fit(X[train], y[train])
    wary = clone(plain).set_params(unknown=0.02).fit(X[train], y[train])
    compile_model(model := wary.model_, capacity_of(wary.board))
    assert wary.score(X[test], y[test]) > plain.score(X[test], y[test]) - 0.05
    assert 0.005 < unknown_share(wary, X[test]) < 0.04
    noise = rng.integers(17, size=(100, 64))
    assert unknown_share(wary, noise) > 0.95
    assert wary.predict_proba(noise).shape == (100, 10)

    mixed = np.r_[X[:10], noise[:10]]
    tally, answers = golden.tally(model, wary.samples(mixed)), wary.predict(mixed)
    assert (inference.tally(model, mixed).scores == tally.scores).all()
    assert (golden.winner(model, tally) == np.where(answers == UNKNOWN, REJECTED, answers)).all()
    cellfab.save(wary, tmp_path / "wary.cfab")
    assert (cellfab.load(tmp_path / "wary.cfab").predict(mixed) == answers).all()


@pytest.mark.parametrize("make", FOR_TABLES)
def test_a_rare_class_is_known_and_a_sample_of_no_weight_is_not(make):
    X, y = make_blobs([2000, 15, 50], 6, random_state=0)
    classifier = make(unknown=0.02, random_state=0).fit(X, y, sample_weight=y < 2)
    assert classifier.score(X[y == 1], y[y == 1]) > 0.8
    assert unknown_share(classifier, X[y == 2]) > 0.9


@pytest.mark.parametrize("make", FOR_TABLES)
def test_a_value_far_beyond_a_class_is_unknown(make):
    X, y = make_blobs(200, 20, random_state=0)
    classifier = make(unknown=0.01, random_state=0).fit(X, y)
    assert unknown_share(classifier, X[:20] + 1000 * np.eye(20)) == 1


@pytest.mark.parametrize("make", FOR_TABLES)
def test_the_classes_must_leave_scores_for_unknown(make):
    X, y = make_blobs(570, 5, centers=57, random_state=0)
    model = make(unknown=0.01).fit(X[y < 56], y[y < 56]).model_
    compile_model(model, capacity_of("icebreaker"))
    with pytest.raises(ValueError, match="unknown needs 8 of the board's 64 scores"):
        make(unknown=0.01).fit(X, y)
    with pytest.raises(ValueError, match="unknown must be a share"):
        make(unknown=1).fit(X, y)


def test_the_genetic_algorithm_takes_hamming_for_unknown():
    X, y = make_blobs(200, 4, random_state=0)
    classifier = CorpseClassifier(solver="ga", generations=60, unknown=0.01, random_state=0)
    assert classifier.fit(X, y).score(X, y) > 0.9
    assert unknown_share(classifier, X + 30) == 1


@pytest.mark.parametrize("setting", [{"similarity": "jaccard"}, {"max_luts": 500}])
def test_a_setting_that_cannot_carry_unknown_is_refused_by_name(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))}.*unknown"):
        CorpseClassifier(unknown=0.01, **setting).fit(*make_blobs())
