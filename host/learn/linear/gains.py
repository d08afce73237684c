"""Scales counts before a readout is fitted. The larger a gain, the less its weight is penalised."""

import numpy as np

_LEAST_EVIDENCE = 30
"""With less evidence than this in all, which chance may give, the emphasis is less than half."""
_DOUBTED_SAMPLES = 100
"""A feature is taken to leave this many samples unexplained, so a small set crowns no winner."""


def count_gains(centred: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """A float32 factor for each column of centred counts. Their variances then average about 1.

    The features are taken halfway to equal deviations. Full standardisation validates worse, and
    gives rare features weights that 8 bits cannot hold. Then the features that follow a target
    more closely than chance allows share as much variance again. Without that emphasis, a signal
    that few features see, such as the level of one axis, drowns in the noise of the others.
    """
    spread = np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(centred))
    typical = spread.mean() or np.float32(1)
    contrasts = weights[:, None] * (targets - np.average(targets, axis=0, weights=weights))
    contrasts /= np.linalg.norm(contrasts, axis=0) + 1e-30
    explained = np.square(contrasts.T.astype(np.float32) @ centred).max(axis=0)
    # The floor under the variance keeps a feature that is nearly constant from counting.
    z_squared = explained / (spread**2 + 0.2 * typical**2)
    by_chance = 2 * np.log(targets.shape[1] * len(spread) + 1)
    unexplained = (len(centred) - explained / (spread**2 + 1e-9)).clip(min=0) + _DOUBTED_SAMPLES
    evidence = (
        (z_squared / by_chance - 1).clip(min=0) * (len(centred) + _DOUBTED_SAMPLES) / unexplained
    )
    emphasis = 1 + len(spread) * evidence / (evidence.sum() + _LEAST_EVIDENCE)
    return np.sqrt(emphasis / emphasis.mean() / (spread + 0.1 * typical) / typical).astype(
        np.float32
    )
