"""The default inputs keep whatever the labels depend on."""

import numpy as np
import pytest

from cellfab import CorpseClassifier

WIDE = np.random.default_rng(0).uniform(-1, 1, (3000, 400))
RULES = {
    "threshold": WIDE[:, 0] > 0,
    "interval": abs(WIDE[:, 3] - 0.1) < 0.2,
    "three columns": (WIDE[:, 0] > -0.4) & (WIDE[:, 5] < 0.5) & (WIDE[:, 399] > -0.3),
    "exclusive or": (WIDE[:, 7] > 0) ^ (WIDE[:, 200] > 0),
}


def fit(X, y, **settings):
    return CorpseClassifier(random_state=0, **settings).fit(X, y)


def wide_score(rule, **settings):
    y = RULES[rule]
    return fit(WIDE[:2000], y[:2000], **settings).score(WIDE[2000:], y[2000:])


@pytest.mark.parametrize("rule", RULES)
def test_a_rule_is_found_among_400_columns(rule):
    assert wide_score(rule) > 0.98


@pytest.mark.parametrize("settings", [{}, {"max_luts": 40}, {"solver": "ga", "generations": 150}])
def test_every_solver_gets_the_threshold_that_it_needs(settings):
    assert wide_score("threshold", **settings) > 0.99


def test_a_stated_number_of_thresholds_holds_for_every_column():
    network = fit(WIDE[:500, :9], RULES["interval"][:500], n_thresholds=4).model_.circuit
    assert np.bincount(network.columns).max() == 4


def test_a_table_of_more_bits_than_the_board_has_inputs_keeps_the_one_that_matters():
    X = np.random.default_rng(0).integers(2, size=(400, 5000), dtype=np.uint8)
    assert fit(X[:200], X[:200, 4999]).score(X[200:], X[200:, 4999]) == 1


def test_an_outlier_does_not_erase_a_column_that_is_mostly_zero():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(11_000, 3)), np.arange(11_000) >= 9950
    X[:, 0] = y * rng.uniform(0.1, 5, len(y))
    X[0, 0] = 999_999
    assert fit(X[:10_000], y[:10_000]).score(X[10_000:], y[10_000:]) >= 0.99


@pytest.mark.parametrize("seed", range(12))
def test_a_threshold_on_any_column_of_any_table_is_found(seed):
    rng = np.random.default_rng(seed)
    n_rows, n_columns = np.exp(rng.uniform(np.log([600, 1]), np.log([3000, 700]))).astype(int)
    X = rng.standard_t(rng.choice([1, 3, 30]), (n_rows + 2000, n_columns))
    signal = X[:, rng.integers(n_columns)]
    if seed % 2:
        signal[:] = abs(signal) * (rng.random(len(X)) < rng.uniform(0.15, 0.4))
    y = signal > np.quantile(signal, rng.uniform(0.05, 0.95))
    signal[0] = 1e9 if y[0] else -1e9
    X *= 10 ** rng.uniform(-9, 9, n_columns)
    predicted, truth = fit(X[:n_rows], y[:n_rows]).predict(X[n_rows:]), y[n_rows:]
    assert min(predicted[truth].mean(), 1 - predicted[~truth].mean()) > 0.93
