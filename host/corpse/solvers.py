"""From checked samples and settings to a model: choose the inputs, run a solver, prune."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import log_softmax

from cellfab.capacity import Capacity
from cellfab.host import inference
from cellfab.host.corpse import defaults
from cellfab.host.corpse.cheap_thresholds import rounded
from cellfab.host.corpse.coding import choose_inputs
from cellfab.host.corpse.ga import evolve_wiring
from cellfab.host.corpse.lut_budget import RECIPES, fit_within
from cellfab.host.corpse.pools import Pools
from cellfab.host.corpse.prune import prune
from cellfab.host.corpse.rewire import Plan, rewire
from cellfab.host.corpse.training_set import TrainingSet
from cellfab.host.learn.progress import progress
from cellfab.model import Comparator, Model, Scaling

_SAMPLE_ROWS = 4096
_HELD_OUT_SURENESS = 0.75
"""Training with a margin makes logits too large; this share of them suits unseen samples."""


class Request(NamedTuple):
    given: dict[str, Any]
    """The estimator's settings that are not None."""
    capacity: Capacity | None
    rng: np.random.Generator
    verbose: bool


class Solution(NamedTuple):
    model: Model
    """Its labels are class indices, and its front end has no names."""
    history: dict[str, list[float]]


def solve(X: np.ndarray, y: np.ndarray, image_shape: tuple[int, ...], request: Request) -> Solution:
    """Train on finite or missing values and class indices."""
    given, n_columns = request.given, X.shape[1]
    scaling = Scaling.fit(X)
    inputs = choose_inputs(
        X,
        y,
        scaling,
        request.rng,
        coding=given["coding"],
        per_column=defaults.thresholds_per_column(given, n_columns),
        limit=defaults.input_limit(given, n_columns, request.capacity),
    )
    sample = request.rng.permutation(len(X))[:_SAMPLE_ROWS]
    if "max_luts" in given:
        inputs = rounded(inputs, scaling(X[sample]))
    data = TrainingSet.encode(
        X,
        y,
        scaling,
        inputs,
        image_shape=image_shape,
        shifts=given["shifts"],
    )
    shape = defaults.Shape(len(data.y), n_columns, len(inputs.columns), int(y.max()) + 1)
    if given["solver"] == "ga":
        model, history = _evolve(data, scaling, shape, request)
        return Solution(_with_scale(model, _fitted_scale(model, X[sample], y[sample])), history)
    if "max_luts" in given:
        return _within_luts(data, scaling, shape, request)
    return _rewire(data, scaling, shape, request)


def _rewire(
    data: TrainingSet, scaling: Scaling, shape: defaults.Shape, request: Request
) -> Solution:
    given, capacity, rng, verbose = request
    n_cells = defaults.cell_budget(given, shape, capacity)
    pools = Pools.learn(data, defaults.pool_limit(given, shape, n_cells), rng)
    plan = defaults.rewire_plan(given, shape, n_cells - len(pools.rules))
    rows, n_sources = pools.extend(data), shape.inputs + len(pools.rules)
    with progress("Rewiring", plan.sweeps, verbose=verbose) as advance:
        votes, history = rewire(rows, n_sources, data.y, plan, rng, advance=advance)
    network, comparator = votes.network(data.inputs, pools)
    return _voted(Model.of(scaling, prune(network), comparator), plan, history, given)


def _voted(
    model: Model, plan: Plan, history: dict[str, list[float]], given: dict[str, Any]
) -> Solution:
    scale = plan.logit_scale * _HELD_OUT_SURENESS
    if given.get("similarity") == "jaccard":
        assert isinstance(model.readout, Comparator)
        model = replace(model, readout=Comparator(model.readout.patterns, "jaccard"))
        # Against half of all votes firing, one more hit adds about this little to the ratio.
        scale *= plan.votes * (model.n_classes + 1)
    return Solution(_with_scale(model, scale), history)


def _within_luts(
    data: TrainingSet, scaling: Scaling, shape: defaults.Shape, request: Request
) -> Solution:
    given, _, rng, verbose = request
    max_luts = given["max_luts"]
    pools = Pools.learn(data, defaults.pool_limit(given, shape, max_luts), rng)
    with progress("Sizing", len(RECIPES), verbose=verbose) as advance:
        fit = fit_within(max_luts, data, pools, scaling, rng, advance=advance)
    return _voted(fit.model, fit.plan, fit.history, given)


def _evolve(
    data: TrainingSet, scaling: Scaling, shape: defaults.Shape, request: Request
) -> tuple[Model, dict[str, list[float]]]:
    given, capacity, rng, verbose = request
    plan = defaults.evolution(given, shape, capacity, rng)
    with progress("Evolving", plan.generations, verbose=verbose) as advance:
        network, history = evolve_wiring(data, plan, rng, advance)
    return Model.of(scaling, prune(network), plan.comparator), history


def _with_scale(model: Model, logit_scale: float) -> Model:
    return replace(model, head=replace(model.classes, logit_scale=logit_scale))


def _fitted_scale(model: Model, X: np.ndarray, y: np.ndarray) -> float:
    """The logit scale of least cross-entropy, with labels smoothed so that one exists."""
    similarity = model.readout.similarity(inference.tally(model, X, n_jobs=1))
    targets = np.eye(model.n_classes)[y] + 1 / len(y)
    scales = np.geomspace(0.1, 100, 25) / (similarity.std(axis=1).mean() or 1)
    return float(max(scales, key=lambda s: (targets * log_softmax(s * similarity, axis=1)).sum()))
