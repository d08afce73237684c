"""Fits the temperature that turns a model's scores into probabilities."""

import numpy as np
from scipy.special import log_softmax


def fit_logit_scale(
    scores: np.ndarray,
    labels: np.ndarray,
    *,
    candidates: np.ndarray | None = None,
    smoothing: float = 1.0,
) -> float:
    """The factor on `scores` (samples, classes) whose softmax has the least cross-entropy.

    `smoothing` is a count of samples added to each class, which keeps the factor finite when every
    sample is right. The default `candidates` suit scores of any size.
    """
    if candidates is None:
        candidates = np.geomspace(0.1, 100, 25) / (scores.std(axis=1).mean() or 1)
    targets = np.eye(scores.shape[1])[labels] + smoothing / len(labels)
    fits = [(targets * log_softmax(scale * scores, axis=1)).sum() for scale in candidates]
    return float(candidates[np.argmax(fits)])
