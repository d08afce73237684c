import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.utils.estimator_checks import parametrize_with_checks

import cellfab
from cellfab import CorpseDetector, ReservoirDetector
from cellfab.boards import capacity_of
from cellfab.host import inference
from cellfab.host.learn.novelty.threshold import upper_quantile, working_rows
from cellfab.model import REJECTED, CellEncoder, Images, Series
from cellfab.program import compile_model
from cellfab.sim import golden

FOR_TABLES = [CorpseDetector, ReservoirDetector]


def blobs(count, rng, n_columns=8):
    centres = np.random.default_rng(0).normal(0, 3, (4, n_columns))
    return centres[rng.integers(4, size=count)] + rng.normal(size=(count, n_columns))


def waves(count, rng, shape=(2, 80), period=16):
    phases = rng.uniform(0, 7, (count, shape[0], 1))
    noise = rng.normal(0, 0.2, (count, *shape))
    return np.sin(2 * np.pi * np.arange(shape[1]) / period + phases) + noise


def alarms(detector, X):
    return (detector.predict(X) == -1).mean()


@parametrize_with_checks(
    [CorpseDetector(), ReservoirDetector(), ReservoirDetector("series", n_channels=64)]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


@pytest.mark.parametrize("board", ["icebreaker", "tangnano9k"])
@pytest.mark.parametrize(
    "detector",
    [
        CorpseDetector(),
        ReservoirDetector("flat"),
        ReservoirDetector("flat", steps=0, n_levels=3),
        ReservoirDetector("series"),
        ReservoirDetector("series", steps=0),
        ReservoirDetector("image"),
        ReservoirDetector("image", pool="any"),
    ],
    ids=str,
)
def test_a_detector_fits_its_board_and_survives_a_file(detector, board, tmp_path):
    rng = np.random.default_rng(0)
    normal, odd = waves(80, rng, (6, 10), period=10), waves(20, rng, (6, 10), period=3)
    X = np.r_[waves(20, rng, (6, 10), period=10), odd * np.geomspace(2, 50, 20)[:, None, None]]
    model = detector.set_params(board=board, random_state=0).fit(normal).model_
    compile_model(model, capacity_of(board))
    tally = golden.tally(model, detector.samples(X))
    assert (inference.tally(model, X).scores == tally.scores).all()
    assert ((golden.winner(model, tally) == REJECTED) == (detector.predict(X) == -1)).all()
    assert roc_auc_score(np.arange(40) < 20, detector.score_samples(X)) > 0.9
    cellfab.save(detector, tmp_path / "detector.cfab")
    assert (cellfab.load(tmp_path / "detector.cfab").predict(X) == detector.predict(X)).all()


@pytest.mark.parametrize("n_columns", [1, 300, 1024])
@pytest.mark.parametrize("make", [CorpseDetector, lambda: ReservoirDetector("flat")])
def test_a_table_of_any_width_fits_the_board(make, n_columns):
    rng = np.random.default_rng(0)
    detector = make().fit(blobs(300, rng, n_columns))
    compile_model(detector.model_, capacity_of("icebreaker"))
    assert alarms(detector, blobs(20, rng, n_columns) + 60) == 1


@pytest.mark.parametrize("share", [0.01, 0.1])
@pytest.mark.parametrize(
    ("make", "draw"),
    [(CorpseDetector, blobs), (ReservoirDetector, blobs), (ReservoirDetector, waves)],
)
def test_false_alarms_are_near_the_share(make, draw, share):
    rng = np.random.default_rng(0)
    detector = make(unknown=share, random_state=0).fit(draw(600, rng))
    assert share / 2.5 < alarms(detector, draw(3000, rng)) < share * 2


@pytest.mark.parametrize("make", FOR_TABLES)
def test_copies_of_a_row_do_not_vouch_for_each_other(make):
    rng = np.random.default_rng(0)
    normal = rng.permutation(np.repeat(blobs(50, rng), 8, axis=0))
    assert alarms(make(unknown=0.05, random_state=0).fit(normal), blobs(1000, rng)) < 0.12


def test_overlapping_windows_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    windows = np.lib.stride_tricks.sliding_window_view(rng.normal(size=3300), 100)[::8]
    detector = ReservoirDetector(unknown=0.05, random_state=0).fit(windows)
    assert alarms(detector, rng.normal(size=(500, 100))) < 0.12


@pytest.mark.parametrize("make", FOR_TABLES)
def test_one_value_far_outside_the_range_is_an_anomaly(make):
    rng = np.random.default_rng(0)
    others = rng.integers(2, size=300), rng.integers(9, size=300), rng.lognormal(0, 5, 300)
    normal = np.column_stack([*others, blobs(300, rng, 40)])
    detector = make(random_state=0).fit(normal)
    X = np.tile(normal[detector.score_samples(normal).argmax()], (43, 1))
    assert alarms(detector, X) == 0
    for sign in (1, -1):
        assert alarms(detector, X + sign * np.diag(4 * np.ptp(normal, axis=0))) == 1


@pytest.mark.parametrize("constant", [0, 1, 7, 0.25])
@pytest.mark.parametrize("make", FOR_TABLES)
def test_a_constant_column_that_moves_is_an_anomaly(make, constant):
    normal = blobs(100, np.random.default_rng(0), 30)
    normal[:, 3] = constant
    detector = make(random_state=0).fit(normal)
    assert alarms(detector, normal) < 0.05
    for move in (0.1, -0.1):
        assert alarms(detector, normal + move * np.eye(30)[3]) == 1


@pytest.mark.parametrize("make", FOR_TABLES)
def test_columns_that_are_merely_rare_get_no_fence(make):
    rng = np.random.default_rng(0)
    X = np.c_[blobs(1200, rng), rng.random((1200, 50)) < 0.004]
    assert alarms(make(random_state=0).fit(X[:200]), X[200:]) < 0.04


@pytest.mark.parametrize("steps", [0, 3])
def test_one_spike_in_a_series_is_an_anomaly(steps):
    normal = waves(50, np.random.default_rng(0))
    detector = ReservoirDetector(steps=steps, random_state=0).fit(normal)
    for spike in (20, -20):
        X = normal.copy()
        X[np.arange(50), np.arange(50) % 2, np.arange(50)] = spike
        assert alarms(detector, X) == 1


def test_a_fast_tone_is_noticed_in_a_series_that_is_too_long_for_the_board():
    rng = np.random.default_rng(0)
    X = waves(80, rng, (1, 4096), period=300)
    detector = ReservoirDetector(random_state=0).fit(X[:60])
    compile_model(detector.model_, capacity_of("icebreaker"))
    assert alarms(detector, X[60:]) <= 0.1
    assert alarms(detector, X[60:] + 0.5 * np.sin(np.pi / 2 * np.arange(4096))) == 1


@pytest.mark.parametrize("make", [*FOR_TABLES, lambda: ReservoirDetector("series")])
def test_identical_samples_are_normal_and_nothing_else_is(make):
    detector = make().fit(np.full((20, 6), 3))
    assert detector.predict([[3] * 6, [3] * 5 + [4]]).tolist() == [1, -1]


@pytest.mark.parametrize(
    ("X", "settings", "conversion"),
    [
        (np.eye(9, 64), {}, CellEncoder),
        (np.eye(9, 65), {}, Series),
        (pd.DataFrame(np.eye(9, 65)).add_prefix("x"), {}, CellEncoder),
        (np.eye(9, 12).reshape(9, 3, 4), {}, Series),
        ([np.arange(5 + k) for k in range(9)], {}, Series),
        (np.eye(9, 12), {"image_shape": (3, 4)}, Images),
    ],
)
def test_the_default_kind_follows_the_shape(X, settings, conversion):
    assert isinstance(ReservoirDetector(**settings).fit(X).model_.front.conversion, conversion)


@pytest.mark.parametrize("make", FOR_TABLES)
def test_the_model_does_not_depend_on_the_threads(make):
    X = blobs(200, np.random.default_rng(0))
    assert len({make(n_jobs=n, random_state=0).fit(X).model_.id for n in (1, 3)}) == 1


@pytest.mark.parametrize("make", FOR_TABLES)
def test_bad_requests_say_what_to_change(make):
    with pytest.raises(ValueError, match=r"^4 sample.* give at least 5"):
        make().fit(np.eye(4))
    for share in (0, 1, 5, np.nan, None, "1%"):
        with pytest.raises(ValueError, match=r"^unknown must be a share above 0 and below 1"):
            make(unknown=share).fit(np.eye(9))


@pytest.mark.parametrize("n", [10, 60, 2000])
def test_the_upper_quantile_is_exceeded_by_its_share_on_average(n):
    draws = np.random.default_rng(0).exponential(size=(2000, n))
    exceeded = np.exp([-upper_quantile(row, 0.01) for row in draws])
    assert exceeded.mean() == pytest.approx(0.01, rel=0.2)


def test_a_large_set_is_thinned_but_keeps_its_rare_class():
    labels = (np.arange(100_000) % 5000 == 0).astype(int)
    assert np.bincount(labels[working_rows(labels, 0.01)]).tolist() == [2999, 20]
