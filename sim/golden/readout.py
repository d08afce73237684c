"""From features to scores, and from scores to the winner byte."""

import numpy as np

from cellfab.model import REJECTED, Comparator, Linear, Model, Tally
from cellfab.model.heads import N_LEVELS


def read_out(readout: Comparator | Linear, features: np.ndarray) -> Tally:
    features = features.astype(np.int64)
    if isinstance(readout, Linear):
        scores = features @ readout.weights.T.astype(np.int64) + readout.bias
        return Tally(scores, np.zeros(len(features), np.int64))
    hits = features @ readout.patterns.T.astype(np.int64)
    scores = hits if readout.measure == "jaccard" else 2 * hits - readout.pattern_weights
    return Tally(scores, features.sum(axis=1))


def winner(model: Model, tally: Tally) -> np.ndarray:
    """The byte in which a board sums up its scores: a class, REJECTED, or the level of a value."""
    scores, novelty, shift = tally.scores, model.head.novelty, model.head.level_shift
    if shift is not None:
        return np.clip((scores[:, 0] >> shift) + N_LEVELS // 2, 0, N_LEVELS - 1)
    if novelty is None:
        return _most_similar(model.readout, tally)
    ranked, others = np.split(scores, [model.n_ranked], axis=1)
    distance = -others.max(axis=1) if novelty.measure == "nearest" else np.abs(others).sum(axis=1)
    return np.where(
        distance > novelty.threshold, REJECTED, ranked.argmax(axis=1) if ranked.size else 0
    )


def _most_similar(readout: Comparator | Linear, tally: Tally) -> np.ndarray:
    """Index of the most similar class; the lowest wins a tie. A Jaccard ratio of 0/0 is 0."""
    if isinstance(readout, Linear) or readout.measure == "hamming":
        return tally.scores.argmax(axis=1)
    hits = tally.scores
    union = np.maximum(tally.fired[:, None] + readout.pattern_weights - hits, 1)
    rows, best = np.arange(len(hits)), np.zeros(len(hits), np.int64)
    for rival in range(1, hits.shape[1]):
        better = hits[:, rival] * union[rows, best] > hits[rows, best] * union[:, rival]
        best[better] = rival
    return best
