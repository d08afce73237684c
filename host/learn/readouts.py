"""Training the linear readout over a reservoir's features, and making it integer."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import log_softmax

from cellfab.host.inference.reservoir import Extractor
from cellfab.host.learn.examples import Examples
from cellfab.host.learn.quantise import quantise
from cellfab.host.learn.ridge import fit_ridge, unit_gain
from cellfab.host.learn.sgd import Schedule, fit_sgd
from cellfab.model import Linear

READOUTS = ("auto", "ridge", "svm", "softmax")
_CALIBRATION_ROWS = 1024


class Trained(NamedTuple):
    readout: Linear
    logit_scale: float
    history: dict[str, list[float]]


def fit_readout(
    extractor: Extractor,
    examples: Examples,
    *,
    readout: str,
    bits: int,
    schedule: Schedule,
    alpha: float | None = None,
    rng: np.random.Generator,
    advance: Callable[..., None] = lambda note="": None,
) -> Trained:
    """`readout="auto"` is ridge over counts, and softmax over bits."""
    has_counts, logit, history = bool(extractor.n_counts), 1.0, {}
    rows = np.sort(rng.permutation(len(examples.samples))[:_CALIBRATION_ROWS])
    seen = extractor.dense(examples.samples[rows])

    def features(chosen: slice | np.ndarray) -> np.ndarray:
        if len(rows) == len(examples.all_labels) and chosen == slice(0, len(rows)):
            return seen.astype(np.float32)
        return extractor.dense(examples.take(chosen))

    if readout == "ridge" or (readout == "auto" and has_counts):
        labels = examples.all_labels
        targets = np.eye(examples.n_classes)[labels]
        weights, bias, trial, held_out = fit_ridge(
            features, targets, extractor.n_features, alpha=alpha, standardise=has_counts, rng=rng
        )
        logit = _temperature(held_out, labels[trial]) if len(trial) else 5.0
    elif has_counts:
        everything = features(slice(0, len(examples.all_labels)))
        weights, bias = _fit_dense(everything, examples.all_labels, readout)
    else:
        weights, bias, history["loss"] = fit_sgd(
            extractor, examples, schedule, hinge=readout == "svm", rng=rng, advance=advance
        )
    # Only differences between classes count, so each feature's weights may be centred on zero.
    weights -= (weights.max(axis=0) + weights.min(axis=0)) / 2
    linear, unit = quantise(
        weights,
        bias - bias.mean(),
        seen,
        bits=bits,
        largest_feature=extractor.largest_feature,
        damping=None if bits == 8 else extractor.n_features / len(seen),
    )
    return Trained(linear, logit * unit, history)


def _temperature(scores: np.ndarray, labels: np.ndarray) -> float:
    """The factor that makes the best logits of held-out scores. Smoothing keeps it finite."""
    factors = np.geomspace(0.5, 50, 21)
    logs = log_softmax(factors[:, None, None] * scores, axis=2)
    own = logs[:, np.arange(len(labels)), labels]
    return float(factors[(own.sum(axis=1) + logs.mean(axis=(1, 2))).argmax()])


def _fit_dense(
    counts: np.ndarray, labels: np.ndarray, readout: str
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    mean = counts.mean(axis=0)
    counts -= mean
    gain = unit_gain(counts) / np.float32(np.sqrt(counts.shape[1]))
    counts *= gain
    solver = LinearSVC(C=10, random_state=0) if readout == "svm" else LogisticRegression(C=300)
    with warnings.catch_warnings():
        # What is left to converge is lost in the rounding to integers.
        warnings.simplefilter("ignore", ConvergenceWarning)
        solver.fit(counts, labels)
    weights, bias = solver.coef_.astype(float) * gain, solver.intercept_.astype(float)
    if len(weights) == 1:
        weights, bias = np.vstack([-weights, weights]) / 2, np.append(-bias, bias) / 2
    return weights, bias - weights @ mean
