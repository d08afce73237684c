"""Fills in the regressor's settings by rules on the data's shape, whose `classes` are outputs."""

from typing import Any

import numpy as np

from cellfab.capacity import Capacity
from cellfab.hdl.frozen.compiler.tables import LUT_INPUTS
from cellfab.host.corpse.defaults import INSTRUCTION_WORDS, Room, Shape
from cellfab.host.corpse.ramps import blend, ramp
from cellfab.host.corpse.rewire.squared_error import MAX_BATCH, ValuePlan

_SAMPLES = 200, 5000
"""Between these sizes a set passes from small to large, and gets a larger and greedier model."""
_VOTES_PER_MEMBER = 400
_WORDS_PER_SCORE = 4
"""An allowance for the words of a program that start and drain a score."""
_LEAST_REACH = 6
"""The standard deviations that the weights must be able to add up to."""


def cell_plan(given: dict[str, Any], shape: Shape, capacity: Capacity | Room | None) -> ValuePlan:
    """Share the cells out among the outputs and their votes."""
    large = ramp(shape.samples, *_SAMPLES)
    n_cells = round(blend(2400, 7000, large)) * shape.classes
    if capacity:
        room = min(capacity.nodes, capacity.memory_words // 2) - shape.inputs
        n_cells = min(n_cells, max(room, 512))
    n_cells = given.get("n_cells", n_cells)
    cells = (n_cells - 1) // shape.classes  # One cell centres the first score.
    usual = blend(2.5, 6, large) * blend(0.5, 1, ramp(cells, 100, 2000))
    cells_per_vote = int(given.get("cells_per_vote", np.clip(cells // 8, 1, round(usual))))
    if cells < cells_per_vote:
        raise ValueError(
            f"n_cells={n_cells} is too few for {shape.classes} output(s): "
            f"raise it to {cells_per_vote * shape.classes + 1} or more"
        )
    votes = cells // cells_per_vote
    members = 2 if votes >= 2 * _VOTES_PER_MEMBER else 1
    plan = _plan(members, votes // members, cells_per_vote, n_cells, shape, capacity)
    sweeps, batch = given.get("sweeps", plan.sweeps), given.get("batch_size", plan.batch)
    return plan._replace(sweeps=int(sweeps), batch=int(batch))


def input_price(plan: ValuePlan, noise_share: float) -> float:
    """The share of a batch that an input must put right to get its first reader.

    If nearly all columns are noise, many votes find some that fit by chance. The price is a
    multiple of what chance gains.
    """
    return 10 * noise_share**4 * ramp(plan.members * plan.votes, 50, 1000) / plan.batch**0.5


def lut_plan(
    votes: int, luts_per_vote: int, shape: Shape, capacity: Capacity | Room | None
) -> ValuePlan:
    """Plan votes of four-input cells. On a board, each of those takes three ordinary cells."""
    n_cells = 3 * luts_per_vote * votes * shape.classes
    return _plan(1, votes, luts_per_vote, n_cells, shape, capacity)._replace(fan_in=LUT_INPUTS)


def _plan(
    members: int,
    votes: int,
    cells_per_vote: int,
    n_cells: int,
    shape: Shape,
    capacity: Capacity | Room | None,
) -> ValuePlan:
    large, many = ramp(shape.samples, *_SAMPLES), ramp(votes, 50, 500)
    words = capacity.memory_words if capacity else 2**15 * shape.classes
    words -= shape.inputs + n_cells + INSTRUCTION_WORDS
    # Centring the first score can take as many words as its votes do.
    total_weight = int(max((words // (shape.classes + 1) - _WORDS_PER_SCORE) // members, votes))
    return ValuePlan(
        members=members,
        votes=int(votes),
        cells_per_vote=cells_per_vote,
        fan_in=3,
        step=max(0.17 / votes**0.5, min(_LEAST_REACH / total_weight, 1 / votes**0.5)),
        learning_rate=min(1.0, blend(2.8, 5.5, large) / votes**0.5),
        total_weight=total_weight,
        sweeps=round(blend(10, blend(2, 3, large), many)),
        batch=int(np.clip(0.55 * shape.samples, 300, MAX_BATCH)),
        # Like a forest's trees, many votes do better if each sees few inputs.
        candidate_share=min(1.0, max(blend(1, 0.2, many), 16 / shape.inputs)),
    )
