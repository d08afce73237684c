"""The steps of the regressor's `fit`: choose the input bits, plan the votes, and train them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cellfab.hdl.frozen.compiler.costs import input_luts
from cellfab.hdl.frozen.compiler.formats import column_widths
from cellfab.hdl.frozen.compiler.tables import LUT_INPUTS
from cellfab.host.corpse import defaults, value_defaults
from cellfab.host.corpse.coding import choose_inputs
from cellfab.host.corpse.lut_budget.lowering import lower
from cellfab.host.corpse.lut_budget.solver import (
    RECIPES,
    Fit,
    Recipe,
    Trainer,
    estimated_luts,
    fit_within,
)
from cellfab.host.corpse.prune import prune
from cellfab.host.corpse.rewire.shared_cells import SharedCells
from cellfab.host.corpse.rewire.squared_error import ValuePlan, rewire_values
from cellfab.host.corpse.rewire.votes import Votes
from cellfab.host.corpse.solvers import Request
from cellfab.host.corpse.training_set import Examples, TrainingSet, encode
from cellfab.host.inference.input_bits import Inputs
from cellfab.host.kernels.threads import in_threads
from cellfab.host.learn.calibration import ranks_in_class
from cellfab.host.learn.progress import progress
from cellfab.host.learn.regression import Targets, Trained, value_model
from cellfab.model import Comparator, Model, Scaling

_BIN_EDGES = (0.03, 0.25, 0.5, 0.75, 0.97)
"""Quantiles that cut a target into classes, by which thresholds are chosen."""
_PRICE_SHARE = 0.3
"""A value needs finer thresholds than a class does, so it pays this share of a recipe's price."""


class _Task(NamedTuple):
    data: Targets
    scaling: Scaling
    bits: TrainingSet
    rng: np.random.Generator


def solve_values(request: Request, data: Targets) -> Trained:
    """Train on standardised targets, within a budget of cells or of LUTs."""
    given, capacity, rng, verbose = request
    scaling = Scaling.fit(np.asarray(data.raw.X))
    bits, n_relevant = _encoded(data, scaling, request)
    task = _Task(data, scaling, bits, rng)
    n_samples, n_outputs = data.y.shape
    costs = input_luts(*bits.inputs, column_widths(scaling))
    shape = defaults.Shape(n_samples, n_relevant, len(costs), n_outputs)
    if "max_luts" not in given:
        plan = value_defaults.cell_plan(given, shape, capacity)
        price = value_defaults.input_price(plan, 1 - n_relevant / len(scaling.kind))
        n_sweeps = plan.sweeps * plan.members * n_outputs
        with progress("Rewiring", n_sweeps, verbose=verbose) as advance:
            model, _, losses = _train(task, plan, np.full(len(costs), price), advance)
        return model, {"loss": losses}

    def train(recipe: Recipe, votes: int) -> Fit:
        plan = value_defaults.lut_plan(votes, recipe.cells_per_vote, shape, capacity)
        prices = _PRICE_SHARE * recipe.price * costs
        model, loss, losses = _train(task, plan, prices, lambda note: None)
        return Fit(model, estimated_luts(model), recipe, votes, 1 - loss, {"loss": losses})

    with progress("Sizing", len(RECIPES), verbose=verbose) as advance:
        best = fit_within(given["max_luts"], Trainer(train, n_outputs, n_samples, costs), advance)
    return best.model, best.history


def _encoded(data: Targets, scaling: Scaling, request: Request) -> tuple[TrainingSet, float]:
    """Let each output choose its share of the thresholds, as a classifier of its bins would.

    Also returns the number of columns that seem to matter to an output.
    """
    given, capacity, rng, _ = request
    X, n_outputs = np.asarray(data.raw.X), data.y.shape[1]
    budget = defaults.input_budget(given, X.shape[1], capacity)
    share = budget._replace(
        total=round(budget.total / n_outputs**0.5), limit=max(budget.limit // n_outputs, 1)
    )
    chosen, cheap = [], "max_luts" in given
    for y in data.y.T:
        bins = np.searchsorted(np.quantile(y, _BIN_EDGES), y)
        bins = bins if bins.any() else y < y.max()  # Nearly all samples have the highest value.
        examples = Examples(X, np.unique(bins, return_inverse=True)[1], data.weights)
        own = choose_inputs(examples, scaling, share, rng, coding="thresholds", cheap=cheap)
        chosen.append(own)
    each, n_relevant = zip(*chosen, strict=True)
    inputs = Inputs(*rng.permutation(np.unique(np.hstack(each), axis=1), axis=1))
    inputs = inputs.take(ranks_in_class(inputs.columns, rng) < budget.per_column)
    return encode(examples, scaling, inputs, data.raw.shape, 0), max(n_relevant)


def _train(
    task: _Task, plan: ValuePlan, costs: np.ndarray, advance: Callable[[str], None]
) -> tuple[Model, float, list[float]]:
    """Return a model, its error, and its members' mean error after each sweep."""
    data, scaling, bits, rng = task
    n_outputs, members = data.y.shape[1], plan.members
    results = in_threads(
        lambda job: rewire_values(bits.rows, costs, job[0], data.weights, plan, job[1], advance),
        zip(np.repeat(data.y.T, members, axis=0), rng.spawn(n_outputs * members), strict=True),
    )
    parts, weights, losses = zip(*results, strict=True)
    votes = Votes(*map(np.concatenate, zip(*parts, strict=True)))
    network, _ = (lower if plan.fan_in == LUT_INPUTS else Votes.network)(
        votes, bits.inputs, SharedCells()
    )
    # A vote of weight w is an output that is listed w times.
    voters = np.repeat(np.arange(network.n_features), np.ravel(weights))
    patterns = voters // (members * plan.votes) == np.arange(n_outputs)[:, None]
    model, loss = value_model(
        data.raw.front_end(scaling),
        prune(replace(network, outputs=network.outputs[voters])),
        Comparator(patterns, "hamming"),
        np.full(n_outputs, plan.step / members),
        data,
    )
    return model, loss, np.mean(losses, axis=0).tolist()
