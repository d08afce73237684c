"""Turns scores into probabilities, using scores of samples that the model was not trained on."""

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

_N_FOLDS = 3
_ENOUGH, _ENOUGH_OF_A_CLASS = 1000, 100
"""Held-out samples that measure an accuracy to about a point, and a class's recall to five."""
_LEAST_SCALE = 1e-3
"""In units of the scores' spread. Scores that tell nothing get it, and keep their order."""
_OFFSET_PENALTY = 0.1
"""Holds an offset near zero where the classes hardly differ in size or weight."""


def held_out_folds(
    labels: np.ndarray, ids: np.ndarray, rng: np.random.Generator
) -> list[np.ndarray]:
    """The rows to hold out in turn: three stratified folds of a small set, and fewer of a large.

    Rows of equal `ids` are copies, and stay together. Every class keeps a row to train on.
    """
    ranks, sizes = ranks_of_copies(labels, ids, rng)
    wanted = np.maximum(_ENOUGH * sizes / len(np.unique(ids)), _ENOUGH_OF_A_CLASS)
    folds = np.where((ranks < wanted) & (sizes > 1), ranks * _N_FOLDS // sizes, -1)
    return [np.flatnonzero(folds == fold) for fold in np.unique(folds[folds >= 0])]


def ranks_of_copies(
    labels: np.ndarray, ids: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's random rank in its class, and that class's size, with copies counted as one."""
    _, firsts, distinct = np.unique(ids, return_index=True, return_inverse=True)
    classes = labels[firsts]
    return ranks_in_class(classes, rng)[distinct], np.bincount(classes)[classes][distinct]


def ranks_in_class(labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Number the samples of each class from 0, in a random order."""
    order = np.lexsort((rng.random(len(labels)), labels))
    return np.argsort(order) - np.searchsorted(labels[order], labels)


def fit_logit_scale(
    scores: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None = None,
    *,
    smoothing: float = 1,
) -> float:
    """The factor on `scores` (samples, classes) whose softmax has the least cross-entropy.

    `smoothing` samples of a random class are imagined, so that all being right is no certainty.
    """
    return _fit(scores, np.empty((0, scores.shape[1])), labels, weights, smoothing)[0]


def fit_offsets(
    scores: np.ndarray, directions: np.ndarray, labels: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """The number to add to each class's score for the least weighted cross-entropy.

    The offsets are a sum of the rows of `directions` with factors from 0 up. A free offset for
    each class would fit the noise of a small set.
    """
    scale, factors = _fit(scores, directions, labels, weights, smoothing=1)
    return factors @ directions / scale


def _fit(
    scores: np.ndarray,
    directions: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray | None,
    smoothing: float,
) -> tuple[float, np.ndarray]:
    """Logistic regression with the logits `scale * scores + factors @ directions`."""
    n, n_classes = scores.shape
    spread = float(scores.std(axis=1).mean()) or 1.0
    shares = np.full(n, 1 / n) if weights is None else weights / weights.sum()
    targets = (n * np.eye(n_classes)[labels] + smoothing / n_classes) / (n + smoothing)
    terms = np.stack(np.broadcast_arrays(scores / spread, *directions))
    penalties = np.append(0, np.full(len(directions), _OFFSET_PENALTY))

    def loss(factors: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax(np.tensordot(factors, terms, 1), axis=1)
        slopes = np.tensordot(terms, n * shares[:, None] * (np.exp(logs) - targets))
        entropy = -n * shares @ (targets * logs).sum(axis=1)
        return entropy + penalties @ factors**2, slopes + 2 * penalties * factors

    bounds = [(_LEAST_SCALE, None), *[(0, None)] * len(directions)]
    best = minimize(loss, np.eye(len(terms))[0], jac=True, bounds=bounds).x
    return float(best[0] / spread), best[1:]
