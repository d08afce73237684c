"""Rewiring on squared error, which trains the votes for one output of a regressor.

A vote adds its weight to the score when it fires, and takes it off when it does not. A visit
chooses samples in proportion to the size of their residuals, and `pins` rewires the vote to follow
the residuals' signs. A line search then sets the vote's weight to a power of two, or to 0.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from cellfab.host.corpse.rewire.pins import (
    RANDOM_OFFSETS,
    Search,
    improve_vote,
    random_below,
    run_vote,
)
from cellfab.host.corpse.rewire.solver import candidate_table, input_prices
from cellfab.host.corpse.rewire.votes import Votes
from cellfab.host.kernels import simd
from cellfab.host.kernels.bits import popcount, transpose
from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.simd import LANES, VECTOR_BITS, load, store
from cellfab.host.kernels.threads import blocks

MAX_BATCH = 6000
_SLOTS_PER_CHOICE = 6
"""A residual above this many times the mean one counts no further, much as in Huber's loss."""
_MOST_DRAWS = 16
"""A sweep draws enough batches to see every sample, up to this many."""


class ValuePlan(NamedTuple):
    """The shape of one output's votes, and how to train them. See also `solver.Plan`."""

    members: int
    """An output is the mean of so many sets of votes, which train independently."""
    votes: int
    """The number of votes of each member. The fields below are for one member too."""
    cells_per_vote: int
    fan_in: int
    step: float
    """What a weight of 1 is worth, in standard deviations of the target."""
    learning_rate: float
    """The share of the line search's weight that a vote takes."""
    total_weight: int
    """The most that the weights may add up to, since each unit takes a word of a board's memory."""
    sweeps: int
    batch: int
    candidate_share: float


class _Batch(NamedTuple):
    """Samples drawn in proportion to their weights, and scratch space; see `batches.Scratch`."""

    inputs: np.ndarray
    residuals: np.ndarray
    """In steps, as float32."""
    random_table: np.ndarray
    cells: np.ndarray
    flags: np.ndarray


def rewire_values(
    rows: np.ndarray,
    input_cost: np.ndarray,
    y: np.ndarray,
    sample_weight: np.ndarray,
    plan: ValuePlan,
    rng: np.random.Generator,
    advance: Callable[[str], None],
) -> tuple[Votes, np.ndarray, list[float]]:
    """Return one member's votes, their weights, and the mean squared error after each sweep.

    `rows` are packed input bits, and `input_cost` has each input's price, as in `solver.Plan`.
    """
    n_inputs, n_words = len(input_cost), rows.shape[1]
    votes = Votes.at_random((1, plan.votes, plan.cells_per_vote, plan.fan_in), n_inputs, rng)
    weights, losses = np.zeros(plan.votes, np.int64), []
    n_slots = -(-_SLOTS_PER_CHOICE * plan.batch // VECTOR_BITS) * VECTOR_BITS
    mask, n_blocks = candidate_table(plan.candidate_share, n_words, rng)
    table = rng.random(n_slots + RANDOM_OFFSETS, np.float32)
    cells, flags = (np.empty((n, n_slots // 64), np.uint64) for n in (plan.cells_per_vote + 1, 2))
    edges, targets = sample_weight.cumsum(), (y / plan.step).astype(np.float32)
    # Prices fall as inputs gain readers, and each draw brings them up to date.
    n_draws = min(-(-len(y) // n_slots) + 3 * bool(input_cost.any()), _MOST_DRAWS)
    for _ in range(plan.sweeps):
        for run in blocks(plan.votes, -(-plan.votes // n_draws)):
            prices = input_prices(votes, n_inputs, 64 * n_words, input_cost * plan.batch)
            search = Search.allocate(
                (mask, prices, n_blocks), n_slots, n_words, int(rng.integers(2**63))
            )
            marks = (np.arange(n_slots) + rng.random(n_slots)) * (edges[-1] / n_slots)
            drawn = np.searchsorted(edges[:-1], marks)
            rows.take(drawn, axis=0, out=search.rows, mode="clip")
            batch = _Batch(transpose(search.rows), targets[drawn], table, cells, flags)
            _improve(batch, search, votes, weights, run.start, run.stop, plan)
        losses.append(float(batch.residuals.var()) * plan.step**2)
        advance(f"loss {losses[-1]:.4f}")
    return votes, weights, losses


@kernel
def _improve(
    batch: _Batch,
    search: Search,
    votes: Votes,
    weights: np.ndarray,
    first: int,
    stop: int,
    plan: ValuePlan,
) -> None:
    """Turn the batch's targets into residuals, and then visit the votes from `first` to `stop`.

    A vote has weight 0 until it is visited, and whenever a whole step would overshoot.
    """
    sources, rules, spare = votes.sources[0], votes.rules[0], plan.total_weight
    for vote in range(len(weights)):
        spare -= weights[vote]
        if weights[vote]:
            run_vote(sources[vote], rules[vote], batch.inputs, batch.cells)
            _add_vote(batch, -weights[vote])
    for vote in range(first, stop):
        run_vote(sources[vote], rules[vote], batch.inputs, batch.cells)
        _choose_samples(batch, _add_vote(batch, weights[vote]), plan.batch, search.seed)
        moves = 1 + (weights[vote] == 0)
        improve_vote(
            sources[vote], rules[vote], batch.inputs, batch.cells, batch.flags, moves, search
        )
        spare, best = spare + weights[vote], _best_weight(batch)
        # The first vote always stays, so that every output has one.
        weight = int(vote == 0 or (best > 0.5 and spare > 0))
        while 0 < 1.5 * weight < min(plan.learning_rate * best, spare / 4):
            weight *= 2
        weights[vote], spare = weight, spare - weight
        _add_vote(batch, -weight)


@kernel(inner=True)
def _sum_of_lanes(vector: Any) -> float:
    lanes, total = simd.on_stack(LANES, np.float32), 0.0
    store(lanes, 0, vector)
    for lane in lanes:
        total += lane
    return total


@kernel(inner=True)
def _add_vote(batch: _Batch, weight: int) -> float:
    """Add the vote that is in `batch.cells` to the residuals, and return their mean."""
    total = simd.splat(np.float32(0))
    for word, fired in enumerate(batch.cells[0]):
        for shift in range(0, 64, LANES):
            vote = simd.select(fired >> np.uint64(shift), weight, -weight)
            residuals = load(batch.residuals, 64 * word + shift) + vote
            store(batch.residuals, 64 * word + shift, residuals)
            total += residuals
    return _sum_of_lanes(total) / len(batch.residuals)


@kernel(inner=True)
def _choose_samples(batch: _Batch, mean: float, count: int, seed: np.ndarray) -> None:
    """Centre the residuals, since a constant is free, and flag about `count` samples."""
    total = simd.splat(np.float32(0))
    for at in range(0, len(batch.residuals), LANES):
        residuals = load(batch.residuals, at) - mean
        store(batch.residuals, at, residuals)
        total += residuals * simd.select(simd.to_flags(residuals > 0), 1, -1)
    sure, start = _sum_of_lanes(total) / count, random_below(seed, np.int64(RANDOM_OFFSETS))
    for word in range(batch.flags.shape[1]):
        above = below = np.uint64(0)
        for shift in range(0, 64, LANES):
            at = 64 * word + shift
            residuals, bar = load(batch.residuals, at), load(batch.random_table, start + at) * sure
            above |= np.uint64(simd.to_flags(residuals > bar)) << np.uint64(shift)
            below |= np.uint64(simd.to_flags(0 - bar > residuals)) << np.uint64(shift)
        batch.flags[0, word], batch.flags[1, word] = above | below, above


@kernel(inner=True)
def _best_weight(batch: _Batch) -> float:
    """The weight with which the vote in `batch.cells` best fits the centred residuals."""
    total, n_fired = simd.splat(np.float32(0)), 0
    for word, fired in enumerate(batch.cells[0]):
        n_fired += popcount(fired)
        for shift in range(0, 64, LANES):
            where = simd.select(fired >> np.uint64(shift), 1, 0)
            total += load(batch.residuals, 64 * word + shift) * where
    return _sum_of_lanes(total) / (2 * n_fired * (1 - n_fired / len(batch.residuals)) + 1)
