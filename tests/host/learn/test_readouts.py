import numpy as np
import pytest
from sklearn.linear_model import Ridge

from cellfab.host.learn.linear.quantise import quantise
from cellfab.host.learn.linear.ridge import fit_ridge


def ridge(X, targets, alpha):
    rng = np.random.default_rng(0)
    features = lambda rows: X[rows].copy()  # noqa: E731
    return fit_ridge(features, targets, X.shape[1], alpha=alpha, standardise=False, rng=rng)


@pytest.mark.parametrize("shape", [(40, 90), (600, 700), (90, 40), (9000, 30)])
def test_ridge_equals_scikit_learns(shape):
    rng = np.random.default_rng(0)
    # The drift gives later blocks of rows another mean than the first.
    X = rng.random(shape) + np.linspace(0, 1, shape[0])[:, None]
    targets = X[:, :2] + rng.normal(size=(shape[0], 2))
    ours, theirs = ridge(X, targets, 3.0), Ridge(3.0).fit(X, targets)
    np.testing.assert_allclose(ours.weights, theirs.coef_, atol=1e-3)
    np.testing.assert_allclose(ours.bias, theirs.intercept_, atol=1e-2)


def test_ridge_shrinks_noise_more_than_signal():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(80, 40))
    signal, noise = X[:, :1], rng.normal(size=(80, 1))
    assert np.abs(ridge(X, signal, None).held_out - signal).max() < 0.05
    assert ridge(X, noise, None).held_out.std() < 0.4


def test_rounding_errors_cancel():
    rng = np.random.default_rng(0)
    X = (rng.random((200, 1)) + 0.1 * rng.random((200, 300)) > 0.5).astype(np.uint8)
    weights, bias = rng.normal(size=(3, 300)), rng.normal(size=3)

    def error(damping):
        readout, unit = quantise(weights, bias, X, bits=4, damping=damping)
        return (X @ readout.weights.T.astype(int) + readout.bias) * unit - X @ weights.T - bias

    assert np.abs(error(None).mean(axis=0)).max() < 0.25
    assert error(0.0).std() < error(None).std() / 3


@pytest.mark.parametrize(("weight", "bias"), [(1.0, 0.0), (1e-12, 1.0), (0.0, 0.0)])
def test_scores_fit_an_int32_whatever_the_input(weight, bias):
    weights, X = np.full((2, 20_000), weight), np.zeros((4, 20_000), np.float32)
    readout, _ = quantise(weights, np.array([bias, -bias]), X, bits=8, largest_feature=2047)
    assert (np.abs(readout.weights).sum(axis=1) * 2047 + np.abs(readout.bias) < 2**31).all()


@pytest.mark.parametrize("spread", [1, 0])
def test_iterating_gives_the_exact_ridges_predictions(monkeypatch, spread):
    rng = np.random.default_rng(0)
    hidden = rng.normal(size=(790, 20))
    counts = 50 + spread * (hidden @ rng.normal(size=(20, 300)) + rng.normal(size=(790, 300)))
    X, targets = counts.astype(np.int16), np.eye(3)[hidden[:, :3].argmax(axis=1)]

    def predictions():
        features = lambda rows: X[rows].copy()  # noqa: E731
        fit = fit_ridge(features, targets, 300, alpha=None, standardise=True, rng=rng)
        return X @ fit.weights.T + fit.bias

    exact = predictions()
    monkeypatch.setattr("cellfab.host.learn.linear.ridge._DIRECT", 100)
    monkeypatch.setattr("cellfab.host.learn.linear.ridge._solve", None)
    np.testing.assert_allclose(predictions(), exact, atol=0.02)
