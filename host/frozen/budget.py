"""The most accurate CORPSE model whose frozen circuit stays within a number of LUT4s.

A budget can go to thresholds, to larger votes or to more votes. Each recipe shares it out in
another way, and gets as many votes as fit. All end up of one size, so the one that fits the
training samples best is kept.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from cellfab.hdl.frozen import Circuit
from cellfab.hdl.frozen.netlist import LUT_INPUTS
from cellfab.hdl.frozen.ports import column_widths
from cellfab.host.corpse.rewire import Plan, rewire
from cellfab.host.corpse.training_set import TrainingSet
from cellfab.host.frozen.lowering import lower
from cellfab.host.frozen.thresholds import lut_costs
from cellfab.model import Model, Scaling


class Recipe(NamedTuple):
    cells_per_vote: int
    price: float
    """The share of a batch that a threshold must put right, for each LUT that it takes."""


RECIPES = (Recipe(2, 0.005), Recipe(1, 0.01), Recipe(2, 0.02), Recipe(1, 0.04), Recipe(1, 0.12))

_LUTS_TO_COUNT_A_VOTE = 1.25
_LUTS_TO_RANK_A_CLASS = 5
_MAX_VOTES = 2**13
_SIZINGS = 5
_FULL = 0.96
"""A model that takes this share of its budget is not trained again for the rest."""


class Fit(NamedTuple):
    model: Model
    luts: int
    plan: Plan
    history: dict[str, list[float]]


def with_headroom(luts: int) -> int:
    """An estimate, raised by more than Yosys has been seen to exceed one."""
    return luts + 3 + luts // 40


def fit_within(
    max_luts: int,
    data: TrainingSet,
    scaling: Scaling,
    rng: np.random.Generator,
    *,
    n_threads: int = 1,
    advance: Callable[[str], None] = lambda note: None,
) -> Fit:
    """Calls `advance` once for each of the RECIPES. Thresholds should have been `rounded`."""
    costs = lut_costs(data.inputs, column_widths(scaling))
    n_classes = int(data.y.max()) + 1

    def train(recipe: Recipe, votes: int) -> Fit:
        plan = _plan(recipe, votes, costs, len(data.y))
        trained, history = rewire(data.rows, len(costs), data.y, plan, rng, n_threads=n_threads)
        model = Model(scaling, *lower(trained, data.inputs))
        return Fit(model, with_headroom(Circuit(model).luts), plan, history)

    # Where no input costs anything, recipes that differ only in their price are one.
    recipes = [recipe if costs.any() else recipe._replace(price=0) for recipe in RECIPES]
    share = 0.7 if costs.any() else 0.975
    fits: list[Fit] = []
    for place, recipe in enumerate(recipes):
        is_perfect = any(fit.luts <= max_luts and _accuracy(fit) == 1 for fit in fits)
        if recipe not in recipes[:place] and not is_perfect:
            spare = share * max_luts / n_classes - _LUTS_TO_RANK_A_CLASS
            first = int(spare / (recipe.cells_per_vote + _LUTS_TO_COUNT_A_VOTE))
            most = max(1, min(_MAX_VOTES // n_classes, len(data.y)))
            fits += _sizings(train, recipe, first, most, max_luts)
        advance(f"{len(fits)} models")
    within = [fit for fit in fits if fit.luts <= max_luts]
    if not within:
        raise ValueError(
            f"max_luts={max_luts} is too few for {n_classes} classes: "
            f"raise it to about {min(fit.luts for fit in fits)} or more"
        )
    return max(within, key=lambda fit: (_accuracy(fit), fit.luts))


def _sizings(
    train: Callable[[Recipe, int], Fit], recipe: Recipe, votes: int, most: int, max_luts: int
) -> Iterator[Fit]:
    """Models that close in on the budget: only training shows what the thresholds will take."""
    fitting, too_many = 0, most + 1
    for attempt in range(_SIZINGS + most.bit_length()):
        votes = min(max(votes, fitting + 1), too_many - 1)
        if votes == fitting or (fitting and attempt >= _SIZINGS):
            return
        yield (fit := train(recipe, votes))
        if _FULL * max_luts <= fit.luts <= max_luts:
            return
        fitting, too_many = (fitting, votes) if fit.luts > max_luts else (votes, too_many)
        # Later votes share the thresholds of earlier ones, so they cost less than the average.
        votes = int(votes * min(4, (0.99 * max_luts / fit.luts) ** 1.2))


def _plan(recipe: Recipe, votes: int, costs: np.ndarray, n_samples: int) -> Plan:
    is_large = n_samples > 20_000
    return Plan(
        votes=votes,
        cells_per_vote=recipe.cells_per_vote,
        fan_in=LUT_INPUTS,
        input_cost=recipe.price * costs,
        step=min(3, 3.2 / votes**0.5),
        margin=1,
        sweeps=20 if is_large else 10,
        batch=int(np.clip(n_samples // 10, 1000, 6000)),
        first_batch=0.3 if is_large else 0.1,
        offered=1 if is_large else 0.3,
    )


def _accuracy(fit: Fit) -> float:
    return fit.history["accuracy"][-1]
