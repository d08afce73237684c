"""Measures what each column says about the labels, and finds the cuts at which they change.

Evidence is a log Bayes factor: how much likelier the labels are if they depend on a column than if
they do not. It comes from the G statistic, which is chi-squared for a column of noise.
"""

import numpy as np
from scipy.special import expit, xlogy

from cellfab.host.kernels.compiler import kernel

MAX_SAMPLES = 16_384
MAX_CUTS = 4
"""The most thresholds on a column that are worth placing by the labels."""
_GROWTH = np.diff(xlogy(*[np.arange(MAX_SAMPLES + 1)] * 2))
"""How much `n log n` grows from each n to the next."""
_MAX_PAIRED = 1024
"""The most columns whose pairs are tried, since the work grows with their square."""
_SURE = 5.0
"""The evidence that a cut needs: odds of about 150 to 1."""


def relevance(columns: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each row of `columns`, the probability that it matters, and the evidence of its cuts.

    The share of columns that matter is estimated too. So a weak column is trusted in a table of
    useful ones, and doubted among hundreds that say nothing.
    """
    alone = np.array([_best_cut(*_ordered(column, y))[0] for column in columns])
    paired = np.argsort(-alone, kind="stable")[:_MAX_PAIRED]
    evidence = alone.copy()
    evidence[paired] = np.logaddexp(alone[paired], _pair_evidence(columns[paired], y)) - np.log(2)
    share = 0.5
    for _ in range(30):  # Expectation maximisation.
        chances = expit(evidence + np.log(share / (1 - share)))
        share = (chances.sum() + 1) / (np.isfinite(evidence).sum() + 2)
    return chances, alone


def column_shares(chances: np.ndarray) -> np.ndarray:
    """Each column's claim to thresholds, about 1 for a full share, from its chance of mattering."""
    # Columns with no evidence may still matter together. Where most columns are useful they get a
    # full share, and where few are they get half a column's between them.
    doubt = min(1.5 * chances.mean(), 1) ** 4 + 0.5 / len(chances)
    return np.maximum(chances, doubt)


def label_cuts(column: np.ndarray, y: np.ndarray, count: int) -> list[int]:
    """Up to `count` thresholds at which the labels surely change, as a decision tree finds them."""
    cuts: list[int] = []
    parts = [_ordered(column, y)]
    while parts and len(cuts) < count:
        values, labels = parts.pop(0)
        evidence, at = _best_cut(values, labels)
        if evidence > _SURE:
            cuts.append((int(values[at - 1]) + int(values[at]) - 1) // 2)
            parts += [(values[:at], labels[:at]), (values[at:], labels[at:])]
    return cuts


def _ordered(column: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    order = np.argsort(column, kind="stable")
    return column[order], y[order]


def _best_cut(values: np.ndarray, labels: np.ndarray) -> tuple[float, int]:
    """The evidence of a cut anywhere in sorted values, and the number of values below the best."""
    gaps = np.flatnonzero(values[:-1] != values[1:])
    if not len(gaps):
        return -np.inf, 0
    sizes, statistics = np.bincount(labels), np.empty(len(labels))
    _cut_statistics(labels, sizes, np.zeros_like(sizes), statistics)
    statistics = statistics[gaps]
    return float(_evidence(statistics, int(np.count_nonzero(sizes)))), gaps[statistics.argmax()] + 1


def _pair_evidence(columns: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The evidence that a column matters only together with another, as in an exclusive or."""
    medians = np.median(columns, axis=1, keepdims=True)
    upper = (columns > medians) | (columns == columns.max(axis=1, keepdims=True))
    statistics, total = np.zeros((2, len(columns), len(columns)), np.float32)
    for label in np.unique(y):
        # Sums of 0s and 1s are exact in float32, so the order in which BLAS adds does not matter.
        bits = upper[:, y == label].astype(np.float32)
        size, shares = bits.shape[1], bits.mean(axis=1)
        spreads = np.sqrt(shares * (1 - shares)) + 0.02
        correlation = (bits @ bits.T / size - np.outer(shares, shares)) / np.outer(spreads, spreads)
        np.fill_diagonal(correlation, 0)
        statistics += size * correlation**2
        total += size * correlation
    # What is left is how much the correlation differs between the classes.
    evidence = _evidence(statistics - total**2 / len(y), len(np.unique(y)))
    return np.where(np.ptp(columns, axis=1), evidence, -np.inf)


def _evidence(statistics: np.ndarray, n_classes: int) -> np.ndarray:
    """The evidence of one effect among the alternatives on the last axis, under Zellner's prior."""
    freedom = max(n_classes - 1, 1)
    effect = 4 / freedom**0.5
    logs = (statistics * (effect / (1 + effect)) - freedom * np.log1p(effect)) / 2
    top = logs.max(axis=-1)
    return top + np.log(np.exp(np.maximum(logs - top[..., None], -50)).mean(axis=-1))


@kernel
def _cut_statistics(
    labels: np.ndarray, sizes: np.ndarray, below: np.ndarray, out: np.ndarray
) -> None:
    """Write the G statistic of a cut after each label. `below` starts as zeros."""
    statistic = 0.0
    for i, label in enumerate(labels):
        statistic += _GROWTH[below[label]] - _GROWTH[sizes[label] - below[label] - 1]
        statistic -= _GROWTH[i] - _GROWTH[len(labels) - i - 1]
        below[label] += 1
        out[i] = 2 * statistic
