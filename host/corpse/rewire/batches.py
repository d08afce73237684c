"""Improves a *run* of one class's votes on a batch of the samples that the class gets most wrong.

The loss is softmax cross-entropy. With the other classes held fixed, each sample has odds of being
wrong about this class, and its gradient is `odds / (1 + odds)`. A batch is drawn in proportion to
the gradients, so only drawing it and counting the new votes cost a pass over all samples.
"""

from typing import NamedTuple

import numpy as np

from cellfab.host.corpse.rewire.pins import (
    RANDOM_OFFSETS,
    Search,
    improve_vote,
    random_below,
    run_vote,
)
from cellfab.host.corpse.rewire.votes import Votes
from cellfab.host.kernels import simd
from cellfab.host.kernels.bits import transpose_into
from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.counting import count_position, count_rows
from cellfab.host.kernels.simd import LANES, VECTOR_BITS, VECTOR_WORDS, load, store

MAX_RUN = 64
"""The most votes that share a batch."""
_CHANGE_ROWS = np.arange(2 * MAX_RUN, dtype=np.uint16)
_N_COUNTS = 2 * MAX_RUN + 1
VISIT_SHARE = 0.4
"""The share of a batch that a visit to a vote uses. The rest is room for gradients to grow."""


class Problem(NamedTuple):
    """The training data and constants, which all threads share and none changes."""

    rows: np.ndarray
    """Packed input bits, a row for each sample."""
    columns: np.ndarray
    """The same bits, a row for each input."""
    y: np.ndarray
    weights: np.ndarray
    """Positive float32. A sample is drawn in proportion to its weight as well."""
    min_gradient: float
    odds_of_lead: np.ndarray
    """Odds of another class against the true one, by its lead in half votes, centred on a tie."""
    step: float
    random_table: np.ndarray
    """Uniform float32 from 0 to 1."""


class Scratch(NamedTuple):
    """One thread's copy of the scores, and its working arrays."""

    scores: np.ndarray
    """Half votes, shape (classes, samples): +1 for a vote that fires, -1 for one that does not."""
    own: np.ndarray
    """Each sample's score for its true class."""
    rival_odds: np.ndarray
    """Each sample's odds of all other classes against its own."""
    gradients: np.ndarray
    inputs: np.ndarray
    """The batch's input bits, a row for each input."""
    cells: np.ndarray
    """The values of one vote's cells on the batch."""
    odds: np.ndarray
    """The odds of being wrong for each sample of the batch, which change with every vote."""
    sure_gradients: np.ndarray
    """The gradient at which a visit is sure to use each sample of the batch."""
    flags: np.ndarray
    """Two packed rows over the batch: the samples that a visit uses, and their targets."""
    fired: np.ndarray
    """A run's changes on all samples: each old vote negated, and each new vote.

    While a vote is computed, its hidden cells use the rows after its own.
    """

    @classmethod
    def allocate(cls, problem: Problem, n_classes: int, n_cells: int, size: int) -> "Scratch":
        n_samples, n_words = len(problem.y), problem.columns.shape[1]
        return cls(
            scores=np.empty((n_classes, n_samples), np.int32),
            own=np.empty(n_samples, np.int32),
            rival_odds=np.empty(n_samples),
            gradients=np.empty(n_samples, np.float32),
            inputs=np.empty((len(problem.columns), size // 64), np.uint64),
            cells=np.empty((n_cells + 1, size // 64), np.uint64),
            odds=np.empty(size, np.float32),
            sure_gradients=np.empty(size, np.float32),
            flags=np.empty((2, size // 64), np.uint64),
            fired=np.empty((2 * MAX_RUN + n_cells, n_words), np.uint64),
        )


@kernel(inner=True)
def _odds(table: np.ndarray, lead: int) -> float:
    """Look up `Problem.odds_of_lead`, which saturates at both ends."""
    return table[np.uint64(min(max(lead + len(table) // 2, 0), len(table) - 1))]


@kernel
def improve_runs(
    problem: Problem,
    scratch: Scratch,
    search: Search,
    votes: Votes,
    runs: np.ndarray,
    fresh: bool,
    moves: int,
) -> None:
    """Improve each run (class, first vote, last vote + 1), and keep `scratch.scores` up to date.

    `fresh` says that the votes are not in the scores yet.
    """
    y, own, rival_odds, scores = problem.y, scratch.own, scratch.rival_odds, scratch.scores
    for i in range(len(y)):
        own[i] = scores[y[i], i]
        rival_odds[i] = 0.0
    for rival in range(len(scores)):
        for i in range(len(y)):
            odds = _odds(problem.odds_of_lead, scores[rival, i] - own[i])
            rival_odds[i] += odds * (y[i] != rival)

    inputs, cells, fired = scratch.inputs, scratch.cells, scratch.fired
    up, down = np.exp(problem.step / 2), np.exp(-problem.step / 2)
    for run in range(len(runs)):
        label, first, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        _draw_batch(problem, scratch, search, label)
        transpose_into(search.rows, inputs)
        n_changes = 0
        for vote in range(first, stop):
            wiring, tables = votes.sources[label, vote], votes.rules[label, vote]
            run_vote(wiring, tables, inputs, cells)
            if not fresh:
                _move_odds(scratch, down, up)
                run_vote(wiring, tables, problem.columns, fired[n_changes:])
                for word in range(0, fired.shape[1], VECTOR_WORDS):
                    store(fired[n_changes], word, load(fired[n_changes], word) ^ -1)
                n_changes += 1
            _choose_samples(problem, scratch, random_below(search.seed, np.int64(RANDOM_OFFSETS)))
            improve_vote(wiring, tables, inputs, cells, scratch.flags, moves, search)
            _move_odds(scratch, up, down)
            run_vote(wiring, tables, problem.columns, fired[n_changes:])
            n_changes += 1
        _count_changes(problem, scratch, label, n_changes)


@kernel(inner=True)
def _choose_samples(problem: Problem, scratch: Scratch, start: int) -> None:
    """Choose each sample of the batch with a probability that follows its present gradient."""
    for word in range(scratch.flags.shape[1]):
        flags = np.uint64(0)
        for shift in range(0, 64, LANES):
            at = 64 * word + shift
            odds, random = load(scratch.odds, at), load(problem.random_table, start + at)
            chosen = odds > load(scratch.sure_gradients, at) * random * (odds + 1)
            flags |= np.uint64(simd.to_flags(chosen)) << np.uint64(shift)
        scratch.flags[0, word] = flags


@kernel(inner=True)
def _move_odds(scratch: Scratch, if_wrong: float, if_right: float) -> None:
    """Multiply the odds of each sample of the batch, by whether the vote has it wrong."""
    for word in range(scratch.flags.shape[1]):
        wrong = scratch.cells[0, word] ^ scratch.flags[1, word]
        for shift in range(0, 64, LANES):
            factor = simd.select(wrong >> np.uint64(shift), if_wrong, if_right)
            store(scratch.odds, 64 * word + shift, load(scratch.odds, 64 * word + shift) * factor)


@kernel(inner=True)
def _draw_batch(problem: Problem, scratch: Scratch, search: Search, label: int) -> None:
    """Draw a batch by systematic sampling on the gradients. A sample may come several times."""
    y, gradients, scores = problem.y, scratch.gradients, scratch.scores[label]
    rows, targets, total = search.rows, scratch.flags[1], 0.0
    for i in range(len(y)):
        rival_odds = scratch.rival_odds[i]
        class_odds = min(_odds(problem.odds_of_lead, scores[i] - scratch.own[i]), rival_odds)
        gradient = (rival_odds if y[i] == label else class_odds) / (1 + rival_odds)
        gradients[i] = max(gradient, problem.min_gradient) * problem.weights[i]
        total += gradients[i]
    for word in range(len(targets)):
        targets[word] = 0
    spacing, offset = total / len(rows), random_below(search.seed, np.int64(RANDOM_OFFSETS))
    next_draw = spacing * (offset + 0.5) / RANDOM_OFFSETS
    i, reached, width = 0, np.float64(gradients[0]), rows.shape[1]
    for slot in range(len(rows)):
        while reached < next_draw and i < len(y) - 1:
            i += 1
            reached += gradients[i]
        next_draw += spacing
        for word in range(0, width, VECTOR_WORDS):
            store(rows, slot * width + word, load(problem.rows, i * width + word))
        gradient = min(gradients[i] / problem.weights[i], 1 - 1e-6)
        scratch.odds[slot] = gradient / (1 - gradient)
        scratch.sure_gradients[slot] = gradient / VISIT_SHARE
        targets[slot >> 6] |= np.uint64(y[i] == label) << np.uint64(slot & 63)


@kernel(inner=True)
def _count_changes(problem: Problem, scratch: Scratch, label: int, n_changes: int) -> None:
    """Add `scratch.fired[:n_changes]` to the class's scores, and update the odds."""
    y, table, scores = problem.y, problem.odds_of_lead, scratch.scores[label]
    counts, growth = simd.on_stack(VECTOR_BITS, np.int16), simd.on_stack(_N_COUNTS, np.float64)
    for gained in range(n_changes + 1):
        growth[gained] = np.exp(problem.step * (n_changes / 2 - gained))
    for start in range(0, len(y), VECTOR_BITS):
        count_rows(scratch.fired, _CHANGE_ROWS[:n_changes], start // 64, counts)
        for bit in range(min(VECTOR_BITS, len(y) - start)):
            i, count = np.uint64(start + bit), np.uint64(counts[np.uint64(count_position(bit))])
            before, own, rivals = scores[i], scratch.own[i], scratch.rival_odds[i]
            scores[i] = after = before + 2 * np.int64(count) - n_changes
            others = max(rivals - _odds(table, before - own), 0.0) + _odds(table, after - own)
            scratch.rival_odds[i] = rivals * growth[count] if y[i] == label else others
            scratch.own[i] = after if y[i] == label else own
