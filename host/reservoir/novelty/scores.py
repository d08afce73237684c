"""Fits the scores that measure novelty to a reservoir, for a detector or beside a classifier."""

import math
from dataclasses import replace

import numpy as np

from cellfab.capacity import Capacity
from cellfab.host.inference.reservoir import extractor_of
from cellfab.host.learn.novelty.clusters import most_clusters
from cellfab.host.learn.novelty.sizes import MIN_SCORES, novelty_scores
from cellfab.host.learn.novelty.threshold import cross_fitted_threshold, working_rows
from cellfab.host.reservoir.novelty.fences import (
    bit_fences,
    breach_count,
    level_fences,
    with_fence_bits,
)
from cellfab.host.reservoir.novelty.readouts import Projections, Prototypes
from cellfab.model import Anomalies, CellEncoder, FrontEnd, Group, Linear, Model, Novelty, Reservoir
from cellfab.model.arrays import Batch
from cellfab.program.costs import group_words, words_for_groups

_PAIRS = [2**power for power in range(9)]
"""The numbers of pairs of channels that a fence may have."""


def add_unknown(
    classifier: Model,
    X: Batch,
    labels: np.ndarray,
    *,
    share: float,
    capacity: Capacity | None,
    rng: np.random.Generator,
    verbose: bool = False,
) -> Model:
    """The classifier, now answering "unknown" for what is unlike X, and for `share` of the like.

    X is laid out as `classifier.front.prepare` gives it, in the order of recording, and `labels`
    holds its class indices. The classes' scores do not change. A reservoir that was drawn under
    `Constraints` with `n_novelty` has room for the new scores; a fuller one gets fewer of them.
    """
    reservoir, known = classifier.circuit, classifier.readout
    assert isinstance(reservoir, Reservoir) and isinstance(known, Linear)
    detector = fit_detector(
        classifier.front,
        reservoir,
        X,
        labels,
        n_classes=len(known.bias),
        bits=known.bits,
        share=share,
        capacity=capacity,
        rng=rng,
        verbose=verbose,
    )
    novel = detector.readout
    assert isinstance(novel, Linear)
    weights = np.pad(known.weights, ((0, 0), (0, novel.shape[1] - known.shape[1])))
    return replace(
        classifier,
        front=detector.front,
        circuit=detector.circuit,
        readout=Linear(np.r_[weights, novel.weights], np.r_[known.bias, novel.bias], known.bits),
        head=replace(classifier.classes, novelty=detector.head.novelty),
    )


def fit_detector(
    front: FrontEnd,
    reservoir: Reservoir,
    X: Batch,
    labels: np.ndarray,
    *,
    n_classes: int = 0,
    bits: int,
    share: float,
    capacity: Capacity | None,
    rng: np.random.Generator,
    verbose: bool,
) -> Model:
    """A detector on the reservoir's features, which leaves room for `n_classes` scores."""
    rows, samples = working_rows(labels, share), front.convert(X)
    steps = max(len(group.distances) for group in reservoir.groups)
    if isinstance(encoder := front.conversion, CellEncoder):
        front = replace(front, conversion=with_fence_bits(encoder, np.asarray(X), share))
        fences = bit_fences(len(encoder.is_bit), len(front.is_bit), steps)
    else:
        fences = level_fences(front, samples, share, steps)

    def spare_words(groups: list[Group], n_scores: int) -> float:
        if capacity is None:
            return np.inf
        sizes = {"n_classes": n_classes + n_scores, "bits": bits}
        return words_for_groups(capacity, n_classes + n_scores) - sum(
            group_words(
                n_regions=g.n_features // g.n_channels,
                n_channels=g.n_channels,
                pool=g.pool,
                **sizes,
            )
            for g in groups
        )

    groups = list(reservoir.groups)
    n_scores = novelty_scores(capacity, n_classes, fill=groups[0].pool == "any")
    least = groups + [group for fence in fences for group in fence.groups(1)]
    while n_scores > MIN_SCORES and spare_words(least, n_scores) < 0:
        n_scores -= 1

    samples, labels = samples[rows], labels[rows]
    if groups[0].pool == "any":
        n_scores = min(n_scores, most_clusters(labels, math.prod(front.shape)))
    features = extractor_of(reservoir).dense(samples)
    method = (
        Prototypes(features, labels, n_scores, rng, is_code=isinstance(encoder, CellEncoder))
        if groups[0].pool == "any"
        else Projections(features, n_scores, rng)
    )

    def distances(held: np.ndarray) -> np.ndarray:
        trial = method.fit(np.flatnonzero(~held), bits)
        scores = features[held] @ trial.weights.T.astype(np.float32) + trial.bias
        return Novelty(method.measure, len(trial.bias), 0).distance(scores)

    threshold = max(cross_fitted_threshold(distances, samples, labels, share, verbose=verbose), 0)
    readout = method.fit(np.arange(len(rows)), bits)
    n_scores, top = len(readout.bias), 2 ** (bits - 1) - 1

    # A breach moves every score away by `top` for each count, and should outweigh the threshold.
    worth = top * (n_scores if method.measure == "sum" else 1)
    added: list[Group] = []
    for n_pairs in _PAIRS:
        wider = [group for fence in fences for group in fence.groups(n_pairs)]
        if not fences or spare_words(groups + wider, n_scores) < 0:
            break
        added = wider
        if worth * n_pairs * fences[0].widening > 2 * threshold:
            break
    signs, offset = breach_count(added)
    weights = np.hstack([readout.weights, np.tile(-top * signs, (n_scores, 1))])
    return Model(
        front,
        Reservoir((*groups, *added)),
        Linear(weights, readout.bias - top * offset, bits),
        Anomalies(Novelty(method.measure, n_scores, threshold)),
    )
