"""Trains a readout with the solver that suits its features, and rounds it to integers."""

import warnings
from collections.abc import Callable

import numpy as np

from cellfab.host.inference.reservoir import Extractor
from cellfab.host.learn.calibration import fit_logit_scale
from cellfab.host.learn.linear.examples import Examples
from cellfab.host.learn.linear.quantise import quantise
from cellfab.host.learn.linear.ridge import fit_ridge, unit_gain
from cellfab.host.learn.linear.sgd import fit_sgd
from cellfab.model import Linear

READOUTS = ("auto", "ridge", "svm", "softmax")
_ROUNDING_SAMPLES = 1024
"""Samples on which the error of rounding the weights is measured."""
_RIDGE_SCALES = np.geomspace(0.5, 50, 21)
"""Candidates for the factor from ridge's outputs, which lie about 0 and 1, to logits."""


def fit_readout(
    extractor: Extractor,
    examples: Examples,
    *,
    readout: str = "auto",
    bits: int,
    epochs: int,
    alpha: float | None = None,
    rng: np.random.Generator,
    advance: Callable[..., None] = lambda note="": None,
) -> tuple[Linear, float, dict[str, list[float]]]:
    """Return the integer readout, the factor from its scores to logits, and any loss by epoch.

    `readout="auto"` is ridge over counts, and softmax over bits.
    """
    has_counts, logit, history = bool(extractor.n_counts), 1.0, {}
    rows = np.sort(rng.permutation(len(examples.samples))[:_ROUNDING_SAMPLES])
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
        logit = 5.0
        if len(trial):
            logit = fit_logit_scale(
                held_out, labels[trial], candidates=_RIDGE_SCALES, smoothing=1 / examples.n_classes
            )
    elif has_counts:
        everything = features(slice(0, len(examples.all_labels)))
        weights, bias = _fit_dense(everything, examples.all_labels, readout)
    else:
        weights, bias, history["loss"] = fit_sgd(
            extractor, examples, epochs=epochs, hinge=readout == "svm", rng=rng, advance=advance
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
    return linear, logit * unit, history


def _fit_dense(
    counts: np.ndarray, labels: np.ndarray, readout: str
) -> tuple[np.ndarray, np.ndarray]:
    """Fit a softmax or SVM readout over counts with scikit-learn, which overwrites `counts`."""
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.linear_model import LogisticRegression
    from sklearn.svm import LinearSVC

    mean = counts.mean(axis=0)
    counts -= mean
    gain = unit_gain(counts) / np.float32(np.sqrt(counts.shape[1]))
    counts *= gain
    solver = LinearSVC(C=10, random_state=0) if readout == "svm" else LogisticRegression(C=300)
    with warnings.catch_warnings():
        # Rounding to integers loses more than stopping short of convergence does.
        warnings.simplefilter("ignore", ConvergenceWarning)
        solver.fit(counts, labels)
    weights, bias = solver.coef_.astype(float) * gain, solver.intercept_.astype(float)
    if len(weights) == 1:
        weights, bias = np.vstack([-weights, weights]) / 2, np.append(-bias, bias) / 2
    return weights, bias - weights @ mean
