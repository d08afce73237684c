"""The rewiring solver: coordinate descent over votes, on softmax cross-entropy."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from cellfab.host.bits import transpose, unpack
from cellfab.host.corpse.batches import MAX_RUN, Bench, Problem, improve_runs
from cellfab.host.corpse.pins import N_DICE, Search, run_vote
from cellfab.host.corpse.threads import side_by_side
from cellfab.host.corpse.vectors import BITS, WORDS
from cellfab.host.corpse.votes import Votes

_TEAMS = 2
"""Shares of the classes that are improved at once. Fixed, so that threads never change a model."""
_MAX_SLOTS = 2**15 - BITS
_MAX_LOGIT = 60
_HISTORY_ROWS = 10_000


@dataclass(frozen=True, kw_only=True)
class Plan:
    """The shape of the votes, and how to train them."""

    votes: int
    """For each class."""
    cells_per_vote: int = 1
    fan_in: int = 3
    """4 suits a LUT4, but makes cells that a `Network` cannot hold as they are."""
    step: float = 0.25
    """Logits that one vote is worth."""
    margin: float = 2.0
    """Logits taken off the true class."""
    sweeps: int = 10
    batch: int = 3000
    """Samples that decide a visit to a vote in the last sweep. Fewer regularise."""
    first_batch: float = 1.0
    """The share of `batch` that the first sweep uses; it grows geometrically."""
    offered: float = 1.0
    """The share of the inputs that a pin may choose from at a visit."""
    moves: int = 2
    """Pins of a cell that one visit may move."""
    run: float = 2.5
    """Votes of a class that share a batch."""
    keep: float = 0.4
    teams: int = 0
    input_cost: float | np.ndarray = 0.0
    """Price of each input as a share of the batch, divided among the pins that read it."""


def rewire(
    rows: np.ndarray,
    n_inputs: int,
    y: np.ndarray,
    plan: Plan,
    rng: np.random.Generator,
    *,
    start: Votes | None = None,
    n_threads: int = 1,
    advance: Callable[[str], None] = lambda note: None,
) -> tuple[Votes, dict[str, list[float]]]:
    """Train votes on `rows = pack(input bits, 4)` and class indices, from nothing or from `start`.

    Also returns the loss and accuracy on the training samples after each sweep.
    """
    n_classes = int(y.max()) + 1
    leads = np.arange(-(reach := min(4 * plan.votes, int(2 * _MAX_LOGIT / plan.step))), reach + 1)
    problem = Problem(
        rows=rows,
        columns=transpose(rows, WORDS),
        y=y.astype(np.uint32),
        odds_of_lead=np.exp(leads * plan.step / 2 + plan.margin),
        step=float(plan.step),
        dice=rng.random(_slots(plan.batch, plan) + N_DICE, np.float32),
    )
    shape = n_classes, plan.votes, plan.cells_per_vote, plan.fan_in
    if start is None:
        votes = Votes.at_random(shape, n_inputs, rng)
        scores = np.zeros((n_classes, len(y)), np.int32)
    else:
        votes = Votes(*(np.array(field, np.int64) for field in start))
        scores = half_votes(votes, problem.columns)[:, : len(y)].copy()
    history: dict[str, list[float]] = {"loss": [], "accuracy": []}

    n_blocks = rows.shape[1] // WORDS
    searched = int(np.ceil(plan.offered * n_blocks))
    offers = -(rng.random(N_DICE + BITS) < plan.offered * n_blocks / searched).astype(np.int16)
    prices = np.zeros(n_blocks * BITS, np.int16)
    run = int(np.clip(plan.run / plan.step, 1, MAX_RUN))
    teams = plan.teams or (2 if n_classes >= 6 else 1)

    def improve(job: Any) -> None:
        bench, search, runs = job
        bench.scores[:] = scores
        improve_runs(problem, bench, search, *votes, runs, fresh, plan.moves + fresh, plan.keep)

    with side_by_side(min(n_threads, teams)) as mapper:
        for sweep in range(plan.sweeps):
            fresh = sweep == 0 and start is None
            batch = plan.batch * plan.first_batch ** (1 - (sweep + 1) / plan.sweeps)
            size = _slots(batch, plan)
            benches = [
                Bench.allocate(problem, n_classes, plan.cells_per_vote, size)
                for _ in range(teams)
            ]
            searches = [
                Search.allocate(
                    np.empty((size, rows.shape[1]), np.uint64), offers, prices, searched, seed
                )
                for seed in rng.integers(2**63, size=teams)
            ]
            n_rounds = -(-plan.votes // run)
            edges = np.arange(n_rounds + 1) * plan.votes // n_rounds
            prices[:] = _prices(votes, n_inputs, len(prices), plan.input_cost * batch)
            for first, stop in pairwise(edges):
                runs = np.full((n_classes, 3), (0, first, stop))
                runs[:, 0] = rng.permutation(n_classes)
                shares = [runs[team :: teams].copy() for team in range(teams)]
                mapper(improve, zip(benches, searches, shares, strict=True))
                for bench, share in zip(benches, shares, strict=True):
                    for label in share[:, 0]:
                        scores[label] = bench.scores[label]
            _record(history, scores, y, plan.step)
            advance(f"loss {history['loss'][-1]:.4f}")
    return votes, history


def half_votes(votes: Votes, columns: np.ndarray) -> np.ndarray:
    """For each class, votes that fire less votes that do not, from `slice_samples(bits, 4)`."""
    fired = np.zeros((len(votes.rules), 64 * columns.shape[1]), np.int32)
    cells = np.empty((votes.rules.shape[2] + 1, columns.shape[1]), np.uint64)
    for label, vote in np.ndindex(votes.rules.shape[:2]):
        run_vote(votes.sources[label, vote], votes.rules[label, vote], columns, cells)
        fired[label] += unpack(cells[0], fired.shape[1])
    return 2 * fired - votes.rules.shape[1]


def _slots(batch: float, plan: Plan) -> int:
    return min(int(np.ceil(batch / plan.keep / BITS)) * BITS, _MAX_SLOTS)


def _prices(votes: Votes, n_inputs: int, padded: int, cost: float | np.ndarray) -> np.ndarray:
    """Each input's price in samples, in the order of `place`. Padding is out of reach."""
    readers = np.bincount(votes.sources[votes.sources >= 0], minlength=n_inputs)
    prices = np.full(padded, 2**15 - 1)
    prices[:n_inputs] = np.minimum(np.rint(cost / (1 + readers)), 2**14)
    return prices.reshape(-1, 16, 16).swapaxes(1, 2).ravel()


def _record(history: dict[str, list[float]], scores: Any, y: np.ndarray, step: float) -> None:
    rows = slice(None, None, -(-len(y) // _HISTORY_ROWS))
    logits, labels = scores[:, rows] * np.float32(step / 2), y[rows]
    logits -= logits.max(axis=0)
    loss = np.log(np.exp(logits).sum(axis=0)) - logits[labels, np.arange(len(labels))]
    history["loss"].append(float(loss.mean()))
    history["accuracy"].append(float((logits.argmax(axis=0) == labels).mean()))
