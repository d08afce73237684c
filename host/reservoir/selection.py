"""Choosing channels by what a readout makes of them."""

from dataclasses import replace

import numpy as np

from cellfab.host.inference.reservoir import Extractor, Scorer
from cellfab.host.learn.examples import Examples
from cellfab.host.learn.readouts import fit_readout
from cellfab.host.learn.sgd import Schedule, fit_sgd
from cellfab.model import Group
from cellfab.model.reservoir import N_PLANES

_ROWS = 20_000
_TRIAL_ROWS = 2400


def select_channels(
    families: list[list[Group]], examples: Examples, rng: np.random.Generator
) -> list[Group]:
    """Train briefly on all of each family's groups, and merge their best channels into one.

    A channel is worth its squared weights over its variance. That favours those which say much
    when they fire and fire seldom; ranking by their share of the scores picked worse ones.
    """
    examples = examples.subset(rng.permutation(len(examples.samples))[:_ROWS])
    groups = [group for family in families for group in family]
    extractor = Extractor(groups)
    weights, _, _ = fit_sgd(extractor, examples, Schedule(epochs=3), rng=rng)
    variance = extractor.dense(examples.samples[:512]).var(axis=0, dtype=np.float32)
    worth = np.square(weights).sum(axis=0) / (variance + 0.01)
    shares = iter(np.split(worth, np.cumsum([group.n_features for group in groups])))
    chosen = []
    for family in families:
        size = family[0].n_channels
        worths = np.concatenate([next(shares).reshape(-1, size).sum(axis=0) for _ in family])
        # A channel keeps its plane, which its place in the group decides.
        planes = np.tile(np.arange(size) % N_PLANES, len(family))
        ranked = np.argsort(-worths, kind="stable")
        kept = [ranked[planes[ranked] == k % N_PLANES][k // N_PLANES] for k in range(size)]
        rules, steps = np.hstack([(group.rules, group.steps) for group in family])[:, kept]
        chosen.append(replace(family[0], rules=rules, steps=steps))
    return chosen


def counts_do_better(
    any_pooled: list[Group],
    counting: list[Group],
    examples: Examples,
    *,
    is_sparse: bool,
    rng: np.random.Generator,
) -> bool:
    """Train each reservoir briefly, and compare their errors on samples that neither has seen."""
    rows = rng.permutation(len(examples.samples))[:_TRIAL_ROWS]
    held, training = (examples.subset(part) for part in np.split(rows, [len(rows) // 3]))
    if len(held.samples) < 10:
        return False
    errors = []
    for groups in (any_pooled, counting):
        extractor, schedule = Extractor(groups), Schedule(epochs=10)
        trained = fit_readout(
            extractor, training, readout="auto", bits=8, schedule=schedule, rng=rng
        )
        scores = Scorer(extractor, trained.readout)(held.samples)
        errors.append((scores.argmax(axis=1) != held.labels).sum())
    # An any-pool takes fewer clocks, above all for sparse images, and gains more from further
    # data. So counts have to win clearly.
    if is_sparse:
        return bool(errors[1] < 0.5 * errors[0] - 0.03 * len(held.labels))
    return bool(errors[1] < (0.9 if len(rows) == len(examples.labels) else 0.75) * errors[0])
