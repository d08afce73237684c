"""The steps of `fit`: choose the input bits, run a solver, and set the scale of the logits."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cellfab.capacity import Capacity
from cellfab.host import inference
from cellfab.host.corpse import defaults
from cellfab.host.corpse.coding import choose_inputs
from cellfab.host.corpse.ga.solver import evolve_wiring
from cellfab.host.corpse.lut_budget.cheap_thresholds import rounded
from cellfab.host.corpse.lut_budget.solver import RECIPES, fit_within
from cellfab.host.corpse.rewire.shared_cells import SharedCells
from cellfab.host.corpse.rewire.solver import rewire
from cellfab.host.corpse.training_set import TrainingSet, encode
from cellfab.host.learn.calibration import fit_logit_scale
from cellfab.host.learn.progress import progress
from cellfab.model import Comparator, Model, Scaling

_SAMPLE_ROWS = 4096
_LOGIT_SHRINKAGE = 0.75
"""Training with a margin makes logits too large; this share of them suits unseen samples."""


class Request(NamedTuple):
    """What the estimator asks of a solver."""

    given: dict[str, Any]
    """The estimator's settings that are not None."""
    capacity: Capacity | None
    rng: np.random.Generator
    verbose: bool


Solution = tuple[Model, dict[str, list[float]]]
"""A model, and its training curves."""


def solve(X: np.ndarray, y: np.ndarray, image_shape: tuple[int, ...], request: Request) -> Solution:
    """Train on finite or missing values and class indices.

    The model's labels are those indices, and its front end has no names.
    """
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
    data = encode(X, y, scaling, inputs, image_shape, given["shifts"])
    shape = defaults.Shape(len(data.y), n_columns, len(inputs.columns), int(y.max()) + 1)
    if given["solver"] == "rewire":
        return _train_votes(data, scaling, shape, request)
    plan = defaults.evolution(given, shape, request.capacity, request.rng)
    with progress("Evolving", plan.generations, verbose=request.verbose) as advance:
        network, history = evolve_wiring(data, plan, request.rng, advance)
    model = Model.of(scaling, network, plan.comparator)
    return _with_scale(model, _fitted_scale(model, X[sample], y[sample])), history


def _train_votes(
    data: TrainingSet, scaling: Scaling, shape: defaults.Shape, request: Request
) -> Solution:
    """Run the rewiring solver, within a budget of LUTs or of cells."""
    given, capacity, rng, verbose = request
    budget = given.get("max_luts") or defaults.cell_budget(given, shape, capacity)
    shared = SharedCells.learn(data, defaults.shared_cell_limit(given, shape, budget), rng)
    if "max_luts" in given:
        with progress("Sizing", len(RECIPES), verbose=verbose) as advance:
            model, _, plan, history = fit_within(budget, data, shared, scaling, rng, advance)
    else:
        plan = defaults.rewire_plan(given, shape, budget - len(shared.rules))
        rows, n_sources = shared.extend(data), shape.inputs + len(shared.rules)
        with progress("Rewiring", plan.sweeps, verbose=verbose) as advance:
            votes, history = rewire(rows, n_sources, data.y, plan, rng, advance=advance)
        model = Model.of(scaling, *votes.network(data.inputs, shared))
    scale = plan.logit_scale * _LOGIT_SHRINKAGE
    if given.get("similarity") == "jaccard":
        assert isinstance(model.readout, Comparator)
        model = replace(model, readout=Comparator(model.readout.patterns, "jaccard"))
        # With half of all votes firing, one more hit raises the ratio by about 1 / this factor.
        scale *= plan.votes * (model.n_classes + 1)
    return _with_scale(model, scale), history


def _with_scale(model: Model, logit_scale: float) -> Model:
    return replace(model, head=replace(model.classes, logit_scale=logit_scale))


def _fitted_scale(model: Model, X: np.ndarray, y: np.ndarray) -> float:
    return fit_logit_scale(model.readout.similarity(inference.tally(model, X, n_jobs=1)), y)
