"""What both regressors promise, and then what each does on its own."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from cellfab import CorpseRegressor, ReservoirRegressor, load, save
from cellfab.capacity import Capacity
from cellfab.hdl.frozen import Circuit
from cellfab.host import inference
from cellfab.host.export.synthesis import synthesise
from cellfab.program import compile_model
from cellfab.sim import golden

RNG = np.random.default_rng(0)
X, NEW = RNG.normal(size=(2, 800, 4))


def truth(X):
    return X[:, 0] + np.sin(2 * X[:, 1])


Y = truth(X) + RNG.normal(0, 0.1, len(X))


@pytest.fixture(params=[CorpseRegressor, ReservoirRegressor])
def regressor(request):
    return request.param(random_state=0)


def assert_runs_on_a_board(fitted, X):
    model, samples = fitted.model_, fitted.samples(X[:40])
    compile_model(model, Capacity())
    tally = golden.tally(model, samples)
    assert np.array_equal(tally.scores, inference.tally(model, X[:40]).scores)
    assert np.array_equal(model.answers(tally), fitted.predict(X[:40]))


@parametrize_with_checks(
    [
        CorpseRegressor(),
        ReservoirRegressor(),
        ReservoirRegressor(kind="image", n_channels=64),
        ReservoirRegressor(kind="series", n_channels=256),
    ]
)
def test_scikit_learn_contract(estimator, check):
    check(estimator)


def test_outputs_of_any_scale_keep_their_shape_and_names(regressor, tmp_path):
    def outputs(X):
        return pd.DataFrame({"tiny": truth(X) * 1e-9, "huge": 1e15 + X[:, 2] * 1e12})

    save(regressor.fit(X, outputs(X)), tmp_path / "model.cfab")
    loaded = load(tmp_path / "model.cfab")
    assert np.array_equal(loaded.predict(NEW), regressor.predict(NEW))
    assert r2_score(outputs(NEW), loaded.predict(NEW), multioutput="raw_values").min() > 0.94
    assert loaded.model_.head.names == ("tiny", "huge")
    assert_runs_on_a_board(loaded, NEW)
    assert regressor.fit(X, Y[:, None]).predict(NEW).shape == (len(NEW), 1)


def test_as_many_outputs_as_a_board_takes(regressor):
    y = X @ np.random.default_rng(1).normal(size=(4, 64))
    assert regressor.fit(X[:300], y[:300]).score(X[300:], y[300:]) > 0.85
    assert_runs_on_a_board(regressor, X)


@pytest.mark.parametrize("y", [Y, np.exp(Y), -np.exp(Y)], ids=["even", "skewed", "mirrored"])
def test_the_training_range_lights_most_levels(regressor, y):
    model = regressor.fit(X, y).model_
    levels = (inference.tally(model, X).scores[:, 0] >> model.head.level_shift) + 16
    low, high = np.quantile(levels, (0.002, 0.998))
    assert 0 <= low <= 8 and 23 <= high <= 31


def test_glitches_are_left_out_and_a_long_tail_is_kept(regressor):
    def outputs(X):
        return np.column_stack([truth(X), np.exp(1.5 * X[:, 2])])

    y = outputs(X)
    y[::40, 0] = 9999
    assert regressor.fit(X, y).history_["outliers"] == [20, 0]
    clean, tail = r2_score(outputs(NEW), regressor.predict(NEW), multioutput="raw_values")
    assert clean > 0.94 and tail > 0.4


def test_weights_decide_between_samples_that_disagree(regressor):
    weights = np.repeat([0.3, 0.1], len(X))
    regressor.fit(np.vstack([X, X]), np.r_[Y + 1, Y - 1], sample_weight=weights)
    assert regressor.score(NEW, truth(NEW) + 0.5) > 0.9


def test_threads_and_progress_change_nothing(regressor):
    other = clone(regressor).set_params(n_jobs=3, verbose=True)
    assert regressor.set_params(n_jobs=1).fit(X, Y).model_.id == other.fit(X, Y).model_.id


def test_binarize_holds_in_training_and_after(regressor):
    regressor.set_params(binarize=5).fit(X + 5, 3.0 + (X[:, 0] > 0))
    assert np.allclose(regressor.predict(NEW + 5), 3.0 + (NEW[:, 0] > 0), atol=0.1)


@pytest.mark.parametrize(
    ("y", "weights", "message"),
    [
        (np.ones(800), None, "y is constant.*choose another target"),
        (np.c_[Y, np.ones(800)], None, "output 1 of y is constant"),
        (Y > 0, Y > 0, "y is constant"),
        (np.where(np.arange(800) == 7, np.nan, Y), None, "missing .* row 7.*drop the row"),
    ],
)
def test_a_useless_target_is_refused(regressor, y, weights, message):
    with pytest.raises(ValueError, match=message) as error:
        regressor.fit(X, y, sample_weight=weights)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("sign", [1, -1])
def test_corpse_finds_a_narrow_band_among_noise_columns(sign):
    X = np.random.default_rng(2).random((4000, 401))
    y = sign * (np.abs(X[:, 7] - 0.4) < 0.012)
    assert CorpseRegressor(random_state=0).fit(X[:2000], y[:2000]).score(X[2000:], y[2000:]) > 0.85


def test_corpse_keeps_to_its_sizes():
    y = np.column_stack([Y, X[:, 0] ** 2 + X[:, 3], X[:, 0] * X[:, 2]])
    fitted = CorpseRegressor(200, n_thresholds=5, sweeps=4, random_state=0).fit(X, y)
    assert 100 < fitted.model_.circuit.n_cells <= 200
    assert np.bincount(fitted.model_.circuit.columns).max() <= 5
    assert len(fitted.history_["loss"]) == 4
    with pytest.raises(ValueError, match="raise it to 4"):
        CorpseRegressor(3).fit(X, y)


def test_corpse_keeps_to_its_luts(tmp_path):
    fitted = CorpseRegressor(max_luts=200, random_state=0).fit(X, Y)
    circuit = Circuit(fitted.model_)
    assert 140 < synthesise(circuit, "synth_ice40", tmp_path)["SB_LUT4"] <= 200
    assert fitted.score(NEW, truth(NEW)) > 0.85
    assert_runs_on_a_board(fitted, NEW)
    with pytest.raises(ValueError, match="max_luts=2 is too few"):
        CorpseRegressor(max_luts=2).fit(X, Y)


@pytest.mark.parametrize("steps", [0, 3])
def test_a_reservoir_sees_the_level_and_the_change_of_any_axis(steps):
    rng = np.random.default_rng(3)
    levels, slopes = rng.normal(size=(2, 400, 6, 1))
    X = levels + slopes * np.linspace(-1, 1, 50) + rng.normal(0, 0.2, (400, 6, 50))
    y = np.hstack([levels[:, 5], slopes[:, 2]])
    fitted = ReservoirRegressor("series", steps=steps, random_state=0).fit(X[:300], y[:300])
    assert fitted.score(X[300:], y[300:]) > 0.93
    assert_runs_on_a_board(fitted, X)


def test_a_reservoir_hears_a_high_tone_in_a_long_series():
    rng = np.random.default_rng(4)
    y = rng.uniform(0.2, 1, 160)
    X = y[:, None] * np.sin(np.arange(4096) * np.pi / 2 + 1) + rng.normal(0, 0.3, (160, 4096))
    fitted = ReservoirRegressor("series", n_channels=512, random_state=0).fit(X[:110], y[:110])
    assert fitted.score(X[110:], y[110:]) > 0.9
    assert_runs_on_a_board(fitted, X)


def test_a_reservoir_locates_a_spot_in_an_image():
    y = np.random.default_rng(5).uniform(3, 13, (400, 2))
    X = np.hypot(*(np.mgrid[:16, :16][:, None] - y.T[..., None, None])) < 2.5
    fitted = ReservoirRegressor("image", random_state=0).fit(X[:300], y[:300])
    assert fitted.score(X[300:], y[300:]) > 0.95
    assert_runs_on_a_board(fitted, X)


@pytest.mark.parametrize("n_glitches", [0, 3])
def test_a_steep_tail_is_not_taken_for_glitches(regressor, n_glitches):
    X = np.random.default_rng(1).normal(size=(400, 4))
    y = np.exp(3 * X[:, 0])
    # One glitch hides in the tail, where a large value is expected.
    y[np.argsort(X[:, 0])[[-5, 100, 200][:n_glitches]]] = 1e9
    assert regressor.fit(X, y).history_["outliers"] == [n_glitches]
