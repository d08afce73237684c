"""The rewiring solver: coordinate descent over votes, on softmax cross-entropy.

The plan alone says what may run side by side, so the number of threads never changes a model.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise, zip_longest
from typing import NamedTuple

import numpy as np

from cellfab.host.corpse.batches import MAX_RUN, Bench, Problem, improve_runs
from cellfab.host.corpse.pins import N_DICE, Search, run_vote
from cellfab.host.corpse.votes import Votes
from cellfab.host.kernels.bits import transpose, unpack
from cellfab.host.kernels.lanes import BITS, WORDS
from cellfab.host.kernels.threads import side_by_side

CLASSES_FOR_TEAMS = 6
"""With fewer classes, two teams mend the same mistakes at once, and overshoot."""
_RUN_LOGITS = 2.5
_KEEP = 0.4
"""The share of a batch's slots that a visit draws, which leaves room for gradients to grow."""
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
    run: int | None = None
    """Votes of a class that share a batch. By default, as many as are worth 2.5 logits."""
    teams: int | None = None
    """Shares of the classes that are improved at once. By default 2, or 1 for few classes."""
    committees: int = 1
    """Shares of the votes that are trained apart from each other, and so at once."""
    input_cost: float | np.ndarray = 0.0
    """Price of each input as a share of the batch, divided among the pins that read it."""

    @property
    def logit_scale(self) -> float:
        """Logits for each unit of Hamming similarity, of which a vote moves two."""
        return self.step / 2 / self.committees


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
    problem = _problem(rows, y, plan, rng)
    spans = list(pairwise(_split(0, plan.votes, plan.committees)))
    if start is None:
        shape = n_classes, plan.votes, plan.cells_per_vote, plan.fan_in
        votes = Votes.at_random(shape, n_inputs, rng)
        scores = np.zeros((len(spans), n_classes, len(y)), np.int32)
    else:
        votes = Votes(*(np.array(field, np.int64) for field in start))
        parts = (Votes(*(field[:, first:stop] for field in votes)) for first, stop in spans)
        scores = np.array([half_votes(part, problem.columns)[:, : len(y)] for part in parts])

    n_blocks = rows.shape[1] // WORDS
    searched = int(np.ceil(plan.offered * n_blocks))
    offers = -(rng.random(N_DICE + BITS) < plan.offered * n_blocks / searched).astype(np.int16)
    teams = plan.teams or (2 if n_classes >= CLASSES_FOR_TEAMS else 1)
    run = int(np.clip(plan.run or _RUN_LOGITS / plan.step, 1, MAX_RUN))

    def improve(job: _Job) -> None:
        job.bench.scores[:] = scores[job.committee]
        moves = plan.moves + fresh
        improve_runs(problem, job.bench, job.search, *votes, job.runs, fresh, moves, _KEEP)

    history: dict[str, list[float]] = {"loss": [], "accuracy": []}
    with side_by_side(min(n_threads, teams * len(spans))) as mapper:
        for sweep in range(plan.sweeps):
            fresh = sweep == 0 and start is None
            batch = plan.batch * plan.first_batch ** (1 - (sweep + 1) / plan.sweeps)
            prices = _prices(votes, n_inputs, n_blocks * BITS, plan.input_cost * batch)
            schedules = []
            for committee, span in enumerate(spans):
                for rounds in _schedule(span, run, n_classes, teams, rng):
                    bench = Bench.allocate(problem, n_classes, plan.cells_per_vote, _slots(batch))
                    batch_rows = np.empty((_slots(batch), rows.shape[1]), np.uint64)
                    seed = int(rng.integers(2**63))
                    search = Search.allocate(batch_rows, offers, prices, searched, seed)
                    schedules.append([_Job(committee, bench, search, runs) for runs in rounds])
            for turn in zip_longest(*schedules):
                jobs = [job for job in turn if job]
                mapper(improve, jobs)
                for job in jobs:
                    for label in set(job.runs[:, 0].tolist()):
                        scores[job.committee, label] = job.bench.scores[label]
            _record(history, scores, y, plan.logit_scale)
            advance(f"loss {history['loss'][-1]:.4f}")
    return votes, history


class _Job(NamedTuple):
    committee: int
    bench: Bench
    search: Search
    runs: np.ndarray


def _problem(rows: np.ndarray, y: np.ndarray, plan: Plan, rng: np.random.Generator) -> Problem:
    reach = min(2 * plan.votes, int(2 * _MAX_LOGIT / plan.step))
    return Problem(
        rows=rows,
        columns=transpose(rows, WORDS),
        y=y.astype(np.uint32),
        odds_of_lead=np.exp(np.arange(-reach, reach + 1) * plan.step / 2 + plan.margin),
        step=float(plan.step),
        dice=rng.random(_slots(plan.batch * max(1, plan.first_batch)) + N_DICE, np.float32),
    )


def _split(first: int, stop: int, n_parts: int) -> np.ndarray:
    return first + np.arange(n_parts + 1) * (stop - first) // n_parts


def _schedule(
    span: tuple[int, int], run: int, n_classes: int, teams: int, rng: np.random.Generator
) -> list[list[np.ndarray]]:
    """For each team, the runs (class, first vote, stop) of each round of one sweep.

    Teams see each other's work between rounds only. A lone team needs just one round.
    """
    edges = _split(*span, -(-(span[1] - span[0]) // run))
    runs = np.empty((len(edges) - 1, n_classes, 3), np.int64)
    runs[..., 0] = rng.random(runs.shape[:2]).argsort(axis=1)
    runs[..., 1], runs[..., 2] = edges[:-1, None], edges[1:, None]
    if teams == 1:
        return [[runs.reshape(-1, 3)]]
    return [list(runs[:, team::teams].copy()) for team in range(teams)]


def half_votes(votes: Votes, columns: np.ndarray) -> np.ndarray:
    """For each class, votes that fire less votes that do not, from `slice_samples(bits, 4)`."""
    fired = np.zeros((len(votes.rules), 64 * columns.shape[1]), np.int32)
    cells = np.empty((votes.rules.shape[2] + 1, columns.shape[1]), np.uint64)
    for label, vote in np.ndindex(votes.rules.shape[:2]):
        run_vote(votes.sources[label, vote], votes.rules[label, vote], columns, cells)
        fired[label] += unpack(cells[0], fired.shape[1])
    return 2 * fired - votes.rules.shape[1]


def _slots(batch: float) -> int:
    return min(int(np.ceil(batch / _KEEP / BITS)) * BITS, _MAX_SLOTS)


def _prices(votes: Votes, n_inputs: int, padded: int, cost: float | np.ndarray) -> np.ndarray:
    """Each input's price in samples, in the order of `place`. Padding is out of reach."""
    readers = np.bincount(votes.sources[votes.sources >= 0], minlength=n_inputs)
    prices = np.full(padded, 2**15 - 1, np.int16)
    prices[:n_inputs] = np.minimum(np.rint(cost / (1 + readers)), 2**14)
    return prices.reshape(-1, 16, 16).swapaxes(1, 2).ravel()


def _record(
    history: dict[str, list[float]], scores: np.ndarray, y: np.ndarray, scale: float
) -> None:
    rows = slice(None, None, -(-len(y) // _HISTORY_ROWS))
    logits, labels = scores[..., rows].sum(axis=0, dtype=np.float32) * scale, y[rows]
    logits -= logits.max(axis=0)
    loss = np.log(np.exp(logits).sum(axis=0)) - logits[labels, np.arange(len(labels))]
    history["loss"].append(float(loss.mean()))
    history["accuracy"].append(float((logits.argmax(axis=0) == labels).mean()))
