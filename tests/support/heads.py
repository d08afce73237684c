"""Heads whose thresholds and shifts lie at the edges of given scores."""

from dataclasses import replace

import numpy as np

from cellfab.model import Anomalies, Classes, Linear, Novelty, Values
from cellfab.sim.random_models import random_reservoir, random_samples

KINDS = ("nearest", "sum", "values")
_LARGEST = 2**31 - 1


def values(n_outputs, shift):
    ones = np.ones(n_outputs)
    return Values(offset=0 * ones, gain=ones, level_shift=shift, is_scalar=False)


def novelty(measure, n_scores, threshold, *, n_ranked=0):
    part = Novelty(measure, n_scores - n_ranked, threshold)
    return Classes(np.arange(n_ranked), novelty=part) if n_ranked else Anomalies(part)


def edge_cases(rng, kind, count):
    """Yield pairs of a row of scores, up to the largest that a board holds, and a head."""
    if kind == "sum":  # These sums pass 32 bits, some of them before their last score.
        for n_scores in range(2, 7):
            yield (
                np.resize([_LARGEST, -_LARGEST, 2, 0], n_scores),
                novelty(kind, n_scores, _LARGEST),
            )
    for _ in range(count):
        n_scores, bits = int(rng.choice([1, 2, 3, 6])), int(rng.choice([3, 7, 8, 15, 16, 29, 31]))
        near = np.array([0, 1, 2**bits - 1, 2**bits, rng.integers(2**bits)]).clip(max=_LARGEST)
        scores = rng.choice(near, n_scores) * rng.choice([-1, 1], n_scores)
        if kind == "values":
            shift = rng.choice([0, 26, bits - 5, bits - 4, bits - 3, bits - 4])
            yield scores, values(n_scores, int(np.clip(shift, 0, 26)))
            continue
        n_ranked = int(rng.integers(n_scores))
        distance = int(Novelty(kind, n_scores - n_ranked, 0).distance(scores[None])[0])
        lowest = 0 if kind == "sum" else -(2**31)
        threshold = rng.choice([distance, distance - 1] * 2 + [lowest, _LARGEST])
        threshold = int(np.clip(threshold, lowest, _LARGEST))
        yield scores, novelty(kind, n_scores, threshold, n_ranked=n_ranked)


def with_scores(scores, head):
    """Return a model with this head that gives these scores to every sample, and one sample."""
    rng = np.random.default_rng(0)
    model = random_reservoir(rng, length=1, n_groups=1, n_classes=len(scores), rules=[0])
    readout = Linear(0 * model.readout.weights, np.array(scores), 4)
    return replace(model, readout=readout, head=head), random_samples(rng, model, 1)
