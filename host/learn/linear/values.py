"""Trains a readout on float targets of shape (samples, outputs), by ridge."""

from collections.abc import Callable

import numpy as np

from cellfab.host.inference.reservoir import Extractor
from cellfab.host.learn.linear.examples import merge_duplicates
from cellfab.host.learn.linear.quantise import quantise
from cellfab.host.learn.linear.readout import ROUNDING_SAMPLES
from cellfab.host.learn.linear.ridge import RidgeFit, fit_ridge
from cellfab.host.learn.training_data import row_hashes
from cellfab.model import Linear


def fit_value_readout(
    extractor: Extractor,
    samples: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    *,
    bits: int,
    alpha: float | None,
    rng: np.random.Generator,
    advance: Callable[[], None],
) -> tuple[Linear, np.ndarray]:
    """Return the integer readout, and what 1 in each score is worth.

    Outputs are fitted one by one, so that a noisy one does not raise the others' penalty.
    """
    seen = extractor.dense(samples[rng.permutation(len(samples))[:ROUNDING_SAMPLES]])
    largest, damping, rounded = extractor.largest_feature, extractor.n_features / len(seen), []
    for y in targets.T:
        fit, _ = _ridge(extractor, samples, y[:, None], weights, rng, alpha=alpha)
        rounded.append(
            quantise(*fit[:2], seen, bits=bits, largest_feature=largest, damping=damping)
        )
        advance()
    rows, units = zip(*rounded, strict=True)
    linear = Linear(np.vstack([r.weights for r in rows]), np.hstack([r.bias for r in rows]), bits)
    return linear, np.array(units)


def held_out_error(
    extractor: Extractor, samples: np.ndarray, targets: np.ndarray, rng: np.random.Generator
) -> float:
    """The squared error of ridge on a few hundred samples, each left out in turn."""
    fit, merged = _ridge(extractor, samples, targets, np.ones(len(samples)), rng, leave_out=True)
    return float(np.square(fit.held_out[merged] - targets).sum())


def _ridge(
    extractor: Extractor,
    samples: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    rng: np.random.Generator,
    *,
    alpha: float | None = None,
    leave_out: bool = False,
) -> tuple[RidgeFit, np.ndarray]:
    """Return the fit to the distinct samples, and each sample's row among those."""
    firsts, merged, means, mass = merge_duplicates(row_hashes(samples), targets, weights)
    fit = fit_ridge(
        lambda rows: extractor.dense(samples[firsts[rows]]),
        means,
        extractor.n_features,
        alpha=alpha,
        standardise=True,
        rng=rng,
        sample_weight=mass,
        folds=[np.arange(len(means))] * leave_out,
    )
    return fit, merged
