"""From features to scores, and from scores to a class."""

import numpy as np

from cellfab.model import Comparator, Linear, Tally


def read_out(readout: Comparator | Linear, features: np.ndarray) -> Tally:
    features = features.astype(np.int64)
    if isinstance(readout, Linear):
        scores = features @ readout.weights.T.astype(np.int64) + readout.bias
        return Tally(scores, np.zeros(len(features), np.int64))
    hits = features @ readout.patterns.T.astype(np.int64)
    scores = hits if readout.measure == "jaccard" else 2 * hits - readout.pattern_weights
    return Tally(scores, features.sum(axis=1))


def winner(readout: Comparator | Linear, tally: Tally) -> np.ndarray:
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
