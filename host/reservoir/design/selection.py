"""Chooses an image reservoir's pool and channels by training a readout briefly."""

from dataclasses import replace

import numpy as np

from cellfab.host.inference.reservoir import Extractor, Scorer
from cellfab.host.learn.linear.examples import Examples
from cellfab.host.learn.linear.readout import fit_readout
from cellfab.host.learn.linear.sgd import fit_sgd
from cellfab.host.reservoir.design.images import ImageDesigner
from cellfab.model import Group
from cellfab.model.reservoir import N_PLANES

_MIN_SELECTION_SAMPLES = 1000
_SELECTION_SAMPLES = 20_000
_TRIAL_SAMPLES = 2400


def choose_groups(
    designer: ImageDesigner, examples: Examples, *, pool: str | None, select: bool | None
) -> list[Group]:
    """Draw an image reservoir. `pool` and `select` are the estimator's settings."""
    if pool == "count":
        return designer.count_groups()
    if select is None:
        select = len(examples.samples) >= _MIN_SELECTION_SAMPLES
    families = designer.any_groups(n_variants=1 + select)
    groups = [family[0] for family in families]
    if pool is None:
        counting = designer.count_groups()
        if _counts_do_better(groups, counting, examples, designer):
            return counting
    return _best_channels(families, examples, designer.rng) if len(families[0]) > 1 else groups


def _best_channels(
    families: list[list[Group]], examples: Examples, rng: np.random.Generator
) -> list[Group]:
    """Merge each family of variants into one group that has their most useful channels.

    A channel's worth is its squared weights over its variance. That favours channels which fire
    seldom but tell much; ranking by their share of the scores validated worse.
    """
    examples = examples.subset(rng.permutation(len(examples.samples))[:_SELECTION_SAMPLES])
    groups = [group for family in families for group in family]
    extractor = Extractor(groups)
    weights, _, _ = fit_sgd(extractor, examples, epochs=3, rng=rng)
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


def _counts_do_better(
    any_pooled: list[Group], counting: list[Group], examples: Examples, designer: ImageDesigner
) -> bool:
    """Train each reservoir briefly, and compare their errors on samples that neither has seen."""
    rows = designer.rng.permutation(len(examples.samples))[:_TRIAL_SAMPLES]
    held, training = (examples.subset(part) for part in np.split(rows, [len(rows) // 3]))
    if len(held.samples) < 10:
        return False
    errors = []
    for groups in (any_pooled, counting):
        extractor = Extractor(groups)
        readout, _, _ = fit_readout(extractor, training, bits=8, epochs=10, rng=designer.rng)
        scores = Scorer(extractor, readout)(held.samples)
        errors.append((scores.argmax(axis=1) != held.labels).sum())
    # An any-pool takes fewer clocks, above all for sparse images, and gains more from further
    # data. So counts have to win clearly.
    if designer.is_sparse:
        return bool(errors[1] < 0.5 * errors[0] - 0.03 * len(held.labels))
    return bool(errors[1] < (0.9 if len(rows) == len(examples.labels) else 0.75) * errors[0])
