"""The default series and flat models find a signal wherever it is hidden."""

import numpy as np
import pytest

import cellfab
from cellfab import ReservoirClassifier
from cellfab.boards import capacity_of
from cellfab.program import compile_model


def hidden(signal, size, shape, axis, frequency=0.17, seed=0):
    """Noise of deviation 1, with the signal added to one axis of every other sample."""
    rng = np.random.default_rng(seed)
    X, y, time = rng.normal(size=(150, *shape)), np.arange(150) % 2, np.arange(shape[1])
    waves = {
        "level": 1,
        "change": np.linspace(-1, 1, len(time)),
        "tone": np.sin(2 * np.pi * (frequency * time + rng.random((150, 1)))),
    }
    X[:, axis] += size * y[:, None] * waves[signal]
    return X, y


def fit_and_score(X, y, **settings):
    model = ReservoirClassifier("series", **{"random_state": 0} | settings).fit(X[:50], y[:50])
    return model, model.score(X[50:], y[50:])


@pytest.mark.parametrize("axis", range(6))
@pytest.mark.parametrize("signal", ["level", "change"])
@pytest.mark.parametrize("n_channels", [12, 48, 512, None])
def test_every_axis_is_seen_in_level_and_in_change(n_channels, signal, axis):
    X, y = hidden(signal, 20, (6, 119), axis)
    model, score = fit_and_score(X, y, n_channels=n_channels, random_state=axis)
    assert score >= 0.95
    groups = model.model_.circuit.groups
    assert n_channels in (None, sum(group.n_channels for group in groups))


def test_a_level_below_the_noise_is_seen():
    assert fit_and_score(*hidden("level", 0.6, (6, 119), 4))[1] >= 0.95


@pytest.mark.parametrize(("board", "shape"), [("icebreaker", (256, 4)), ("tangnano9k", (80, 12))])
@pytest.mark.parametrize("signal", ["level", "change"])
def test_many_axes_are_all_seen_and_fit_the_board(board, shape, signal):
    model, score = fit_and_score(*hidden(signal, 10, shape, shape[0] - 1), board=board)
    assert score >= 0.95
    assert len(compile_model(model.model_, capacity_of(board)).words)


def test_slow_responses_are_told_apart_by_where_they_settle():
    rng = np.random.default_rng(0)
    y, time = np.arange(150) % 5, np.linspace(0, 1, 100)
    finals = rng.uniform(0.7, 1.3, (5, 8))[y] * rng.uniform(0.8, 1.2, (150, 1))
    rise = 1 - np.exp(-time / rng.uniform(0.1, 0.3, (150, 1, 1)))
    assert fit_and_score(finals[..., None] * rise + rng.normal(0, 0.2, (150, 8, 100)), y)[1] >= 0.95


@pytest.mark.parametrize("seed", range(24))
def test_a_random_signal_in_a_random_shape_is_found(seed):
    rng = np.random.default_rng(seed)
    n_axes = int(rng.integers(1, 13))
    length = int(rng.integers(2000, 12_000) if seed % 2 else rng.integers(600, 1024)) // n_axes
    signal, frequency = ["level", "change", "tone"][seed % 3], rng.uniform(0.01, 0.49)
    X, y = hidden(signal, 2, (n_axes, length), rng.integers(n_axes), frequency, seed)
    assert fit_and_score(X, y, random_state=seed)[1] >= 0.95


def test_a_long_series_keeps_its_tone_on_the_board_and_says_how(tmp_path):
    X, y = hidden("tone", 1, (6, 1000), 3)
    model, score = fit_and_score(X, y)
    assert score >= max(0.98, fit_and_score(X[..., :170], y)[1])
    assert "filter bank (16 frequency bands" in model.model_.front.host_step
    cellfab.save(model, tmp_path / "long.cfab")
    with cellfab.Device.open("sim") as board:
        board.push(cellfab.load(tmp_path / "long.cfab"))
        assert np.array_equal(board.decision_function(X[:2]), model.decision_function(X[:2]))


def test_a_long_series_is_averaged_when_its_shape_matters():
    X, y = hidden("level", 0, (1, 2000), 0)
    X[:, 0] += np.where(y[:, None], 1, -1) * (np.arange(2000) % 32 - 15.5) * (np.arange(2000) < 400)
    model, score = fit_and_score(X, y)
    assert score >= 0.95 and "averaging series down 2 to 1" in model.model_.front.host_step


def test_an_excerpt_keeps_a_waveform_that_no_spectrum_shows():
    X, y = hidden("level", 0, (4, 3000), 0)
    X[:, 2] += 2 * np.where(y[:, None], np.tile([-1, 0, 1], 1000), np.tile([1, 0, -1], 1000))
    model, score = fit_and_score(X, y)
    assert score >= 0.95 and "keeping the middle 256 of 3,000" in model.model_.front.host_step


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("signal", ["sign", "tail", "band", "rare flag", "bit"])
def test_a_flat_model_finds_one_column_of_hundreds(signal, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(1200, rng.integers(100, 400)))
    column = X[:, rng.integers(X.shape[1])]
    y = {"tail": column > 1, "band": abs(column) < 0.6, "rare flag": column > 2}.get(
        signal, column > 0
    )
    if signal == "rare flag":
        column[:] = y
    X = X > 0 if signal == "bit" else X
    model = ReservoirClassifier(random_state=0).fit(X[:600], y[:600])
    is_right = model.predict(X[600:]) == y[600:]
    assert min(is_right[y[600:]].mean(), is_right[~y[600:]].mean()) > 0.9
    compile_model(model.model_, capacity_of("icebreaker"))
