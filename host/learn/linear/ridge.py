"""Ridge regression, solved in the smaller of its primal and dual forms, or by iteration."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from cellfab.host.kernels.threads import blocks, in_threads
from cellfab.host.learn.linear.conjugate_gradients import descend

_PENALTIES = np.logspace(-4, 0.5, 10)
"""Candidates for alpha, as shares of a sample's mean squared norm."""
_TRIAL_ROWS = 800
"""Alpha is chosen on at most so many samples, as that takes an eigendecomposition."""
_TILE = 1024
_DIRECT = 1200
"""With more samples and features than this, iterating is quicker than making the Gram matrix."""
_MOST_KEPT = 2**29
"""Iterating keeps every sample's features in memory, so it is used up to this many values."""


class RidgeFit(NamedTuple):
    """Weights have shape (outputs, features). `trial_rows` are the rows that chose alpha."""

    weights: np.ndarray
    bias: np.ndarray
    trial_rows: np.ndarray
    held_out: np.ndarray
    """The leave-one-out predictions for `trial_rows`."""


def fit_ridge(
    features: Callable[[slice | np.ndarray], np.ndarray],
    targets: np.ndarray,
    n_features: int,
    *,
    alpha: float | None,
    standardise: bool,
    rng: np.random.Generator,
) -> RidgeFit:
    """Regress `targets` (samples, outputs) on the rows that `features` makes on demand.

    Counts with no stated alpha are fitted by iteration where that is quicker. Otherwise the fit
    is exact, and with more samples than features only a block of rows exists at a time.
    """
    n = len(targets)
    is_large = min(n, n_features) > _DIRECT and n * n_features <= _MOST_KEPT
    iterates = is_large and standardise and alpha is None
    dual = n <= n_features and not iterates
    parts = [slice(0, n)] if dual or iterates else blocks(n, 4 * _TILE)
    first = np.asarray(features(parts[0]), np.float32)
    # The first block's mean and spread condition the problem; the primal form corrects the mean.
    mean = first.mean(axis=0, dtype=float).astype(np.float32)
    first -= mean
    gain = unit_gain(first) if standardise else np.ones(n_features, np.float32)
    first *= gain
    offset = targets.mean(axis=0)
    centred = targets - offset
    kernel = _gram(first) if dual else None

    trial = np.sort(rng.permutation(len(first))[: _TRIAL_ROWS if alpha is None else 0])
    held_out = targets[trial]
    if alpha is None:
        small = _gram(first[trial]) if kernel is None else kernel[np.ix_(trial, trial)]
        alpha, held_out = _leave_one_out(small, targets[trial])

    if iterates:
        weights = descend(first, centred, alpha, trial, small) * gain
    elif kernel is not None:
        weights = _solve(kernel, alpha, centred).T.astype(np.float32) @ first * gain
    else:
        gram, moments, shift = np.zeros((n_features, n_features)), 0.0, np.zeros(n_features)
        for part in parts:
            block = (features(part) - mean) * gain if part.start else first
            _gram(block.T, gram)
            moments += block.T @ centred[part].astype(np.float32)
            shift += block.sum(axis=0, dtype=float) / n
        for rows in blocks(n_features, _TILE):
            gram[rows] -= n * np.outer(shift[rows], shift)
        weights = _solve(gram, alpha, np.asarray(moments, float)).T * gain
        mean = mean + shift / gain
    weights = weights.astype(float)
    return RidgeFit(weights, offset - weights @ mean, trial, held_out)


def unit_gain(centred: np.ndarray) -> np.ndarray:
    """Factors that take the features halfway to equal deviations, and their mean variance to 1.

    Full standardisation validates worse, and gives rare features weights that 8 bits cannot hold.
    """
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    typical = spread.mean() or np.float32(1)
    return 1 / np.sqrt((spread + 0.1 * typical) * typical)


def _gram(rows: np.ndarray, total: np.ndarray | None = None) -> np.ndarray:
    """Add `rows @ rows.T` to a float64 total."""
    gram = np.zeros((len(rows), len(rows))) if total is None else total

    def add(pair: tuple[slice, slice]) -> None:
        down, across = pair
        tile = rows[down] @ rows[across].T
        gram[down, across] += tile
        if down != across:
            gram[across, down] += tile.T

    tiles = blocks(len(rows), _TILE // 2)
    in_threads(add, [(down, across) for k, down in enumerate(tiles) for across in tiles[: k + 1]])
    return gram


def _solve(gram: np.ndarray, alpha: float, right: np.ndarray) -> np.ndarray:
    """Solve `(gram + alpha * I) @ x = right`, overwriting `gram`."""
    # Float32 products leave errors that a smaller penalty would not outweigh.
    diagonal = np.diag_indices_from(gram)
    gram[diagonal] += max(alpha, 2e-5 * gram[diagonal].max())
    factor = cho_factor(gram.T, lower=True, overwrite_a=True, check_finite=False)
    return cho_solve(factor, right, check_finite=False)


def _leave_one_out(kernel: np.ndarray, targets: np.ndarray) -> tuple[float, np.ndarray]:
    """Return the alpha with the least leave-one-out error, and its predictions."""
    size = max(float(kernel.diagonal().mean()), 1e-6)
    # A large constant feature stands for the unpenalised intercept.
    spectrum, basis = np.linalg.eigh(kernel + 1e3 * size)
    projected, squares = basis.T @ targets, basis**2
    errors = []
    for alpha in size * _PENALTIES:
        inverse = 1 / (np.maximum(spectrum, 0) + alpha)
        errors.append(basis @ (inverse[:, None] * projected) / (squares @ inverse)[:, None])
    best = int(np.argmin(np.square(errors).sum(axis=(1, 2))))
    return size * _PENALTIES[best], targets - errors[best]
