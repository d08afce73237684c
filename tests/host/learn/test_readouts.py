import numpy as np
import pytest
from sklearn.linear_model import Ridge

from cellfab.host.learn.linear.quantise import quantise
from cellfab.host.learn.linear.ridge import fit_ridge


def ridge(X, targets, alpha, **options):
    rng = np.random.default_rng(0)
    features = lambda rows: X[rows].copy()  # noqa: E731
    return fit_ridge(
        features, targets, X.shape[1], alpha=alpha, standardise=False, rng=rng, **options
    )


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
    every = [np.arange(80)]
    assert np.abs(ridge(X, signal, None, folds=every).held_out - signal).max() < 0.05
    assert ridge(X, noise, None, folds=every).held_out.std() < 0.4


@pytest.mark.parametrize("shape", [(40, 90), (90, 40), (5000, 30)])
def test_weights_and_leave_one_out_equal_scikit_learns(shape):
    rng = np.random.default_rng(0)
    X, targets = rng.random(shape), rng.normal(size=(shape[0], 2))
    weights, held = rng.uniform(0.1, 5, len(X)), np.array([3, len(X) - 1])
    ours = ridge(X, targets, 2.0, sample_weight=weights, folds=[held])
    np.testing.assert_allclose(ours.weights, Ridge(2.0).fit(X, targets, weights).coef_, atol=1e-3)
    for row, predicted in zip(held, ours.held_out, strict=True):
        without = Ridge(2.0).fit(*(np.delete(each, row, 0) for each in (X, targets, weights)))
        np.testing.assert_allclose(predicted, without.predict(X[[row]])[0], atol=1e-3)


def test_iterating_keeps_the_held_out_rows_out():
    rng = np.random.default_rng(0)
    X, targets = rng.normal(size=(1300, 1300)), rng.normal(size=(1300, 1))
    targets += X[:, :50].sum(axis=1, keepdims=True) / 3
    held, changed = np.arange(5), targets.copy()
    changed[held] += 3
    first, second = (
        fit_ridge(
            lambda rows: X[rows],
            each,
            1300,
            alpha=None,
            standardise=True,
            rng=np.random.default_rng(0),
            folds=[held],
        )
        for each in (targets, changed)
    )
    followed = (X[held] @ (second.weights - first.weights).T).mean()
    assert followed > 1 and abs((second.held_out - first.held_out).mean()) < followed / 5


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
    monkeypatch.setattr("cellfab.host.learn.linear.ridge._factor", None)
    np.testing.assert_allclose(predictions(), exact, atol=0.02)
