"""Improving a run of one class's votes on a batch of the samples that it gets most wrong.

The loss is softmax cross-entropy. With the other classes held, each sample has odds of being
wrong about this class, and its gradient is `odds / (1 + odds)`. A batch is drawn in proportion to
that, so only drawing it and counting the new votes cost a pass over all samples.
"""

from typing import Any, NamedTuple

import numpy as np

from cellfab.host.corpse.pins import N_DICE, improve_vote, roll, run_vote
from cellfab.host.kernels.bits import transpose_into
from cellfab.host.kernels.counting import count_rows, place
from cellfab.host.kernels.lanes import BITS, LANES, WORDS, draw, inner, kernel, load, scale, store

MAX_RUN = 64
"""The most votes that share a batch."""


class Problem(NamedTuple):
    """What every thread reads."""

    rows: np.ndarray
    """Input bits, a row for each sample, padded to whole vectors."""
    columns: np.ndarray
    """The same, a row for each input."""
    y: np.ndarray
    odds_of_lead: np.ndarray
    """Odds of a rival against the true class, by its lead in half votes; no lead is the middle."""
    step: float
    dice: np.ndarray
    """Uniform float32, scaled so that a visit keeps the intended share of the batch."""


class Bench(NamedTuple):
    """One thread's view of the scores, and its scratch space."""

    scores: np.ndarray
    """Half votes, shape (classes, samples): +1 for a vote that fires, -1 for one that does not."""
    own: np.ndarray
    """Each sample's score for its true class."""
    rivals: np.ndarray
    """Each sample's odds of all other classes against its own."""
    gradients: np.ndarray
    inputs: np.ndarray
    cells: np.ndarray
    odds: np.ndarray
    bars: np.ndarray
    flags: np.ndarray
    tile: np.ndarray
    all_cells: np.ndarray
    fired: np.ndarray
    order: np.ndarray
    counts: np.ndarray

    @classmethod
    def allocate(cls, problem: Problem, n_classes: int, n_cells: int, size: int) -> "Bench":
        n_samples, n_words = len(problem.y), problem.columns.shape[1]
        return cls(
            scores=np.empty((n_classes, n_samples), np.int32),
            own=np.empty(n_samples, np.int32),
            rivals=np.empty(n_samples),
            gradients=np.empty(n_samples, np.float32),
            inputs=np.empty((len(problem.columns), size // 64), np.uint64),
            cells=np.empty((n_cells + 1, size // 64), np.uint64),
            odds=np.empty(size, np.float32),
            bars=np.empty(size, np.float32),
            flags=np.empty((2, size // 64), np.uint64),
            tile=np.empty(1024, np.uint64),
            all_cells=np.empty((n_cells + 1, n_words), np.uint64),
            fired=np.empty((2 * MAX_RUN, n_words + WORDS), np.uint64),
            order=np.arange(2 * MAX_RUN, dtype=np.uint16),
            counts=np.empty(BITS, np.int16),
        )


@inner
def _odds(table: np.ndarray, lead: int) -> float:
    return table[np.uint64(min(max(lead + len(table) // 2, 0), len(table) - 1))]


@kernel
def improve_runs(
    problem: Any,
    bench: Any,
    search: Any,
    sources: np.ndarray,
    rules: np.ndarray,
    runs: np.ndarray,
    fresh: bool,
    moves: int,
    keep: float,
) -> None:
    """Improve each run (class, first vote, last vote + 1), and keep `bench.scores` up to date.

    `fresh` votes are not in the scores yet. A visit keeps about the share `keep` of the batch.
    """
    y, own, rivals, scores = problem.y, bench.own, bench.rivals, bench.scores
    for i in range(len(y)):
        own[i] = scores[y[i], i]
        rivals[i] = 0.0
    for rival in range(len(scores)):
        for i in range(len(y)):
            rivals[i] += _odds(problem.odds_of_lead, scores[rival, i] - own[i]) * (y[i] != rival)

    chosen, wanted = bench.flags[0], bench.flags[1]
    output, fired = bench.cells[0], bench.all_cells[0]
    up, down = np.exp(problem.step / 2), np.exp(-problem.step / 2)
    for run in range(len(runs)):
        label, first, stop = runs[run, 0], runs[run, 1], runs[run, 2]
        _draw_batch(problem, bench, search.rows, label, keep, search.seed)
        transpose_into(search.rows, bench.inputs, bench.tile)
        n_changes = 0
        for vote in range(first, stop):
            wiring, tables = sources[label, vote], rules[label, vote]
            run_vote(wiring, tables, bench.inputs, bench.cells)
            if not fresh:
                _move_odds(bench.odds, output, wanted, down, up)
                run_vote(wiring, tables, problem.columns, bench.all_cells)
                for word in range(0, len(fired), WORDS):
                    store(bench.fired[n_changes], word, load(fired, word) ^ -1)
                n_changes += 1
            start = roll(search.seed, np.int64(N_DICE))
            for word in range(len(chosen)):
                flags = np.uint64(0)
                for shift in range(0, 64, LANES):
                    at = 64 * word + shift
                    kept = draw(bench.odds, bench.bars, at, problem.dice, start + at)
                    flags |= np.uint64(kept) << np.uint64(shift)
                chosen[word] = flags
            improve_vote(wiring, tables, bench.inputs, bench.cells, chosen, wanted, moves, search)
            _move_odds(bench.odds, output, wanted, up, down)
            run_vote(wiring, tables, problem.columns, bench.all_cells)
            for word in range(0, len(fired), WORDS):
                store(bench.fired[n_changes], word, load(fired, word))
            n_changes += 1
        _count_changes(problem, bench, label, n_changes)


@inner
def _move_odds(odds: Any, output: Any, wanted: Any, if_wrong: float, if_right: float) -> None:
    for word in range(len(output)):
        wrong = output[word] ^ wanted[word]
        for shift in range(0, 64, LANES):
            scale(odds, 64 * word + shift, wrong >> np.uint64(shift), if_wrong, if_right)


@inner
def _draw_batch(problem: Any, bench: Any, rows: Any, label: int, keep: float, seed: Any) -> None:
    """Systematic sampling by gradient: a sample that is far wrong may come several times."""
    y, gradients, scores, wanted = problem.y, bench.gradients, bench.scores[label], bench.flags[1]
    total = 0.0
    for i in range(len(y)):
        rivals = bench.rivals[i]
        mine = min(_odds(problem.odds_of_lead, scores[i] - bench.own[i]), rivals)
        gradients[i] = max((rivals if y[i] == label else mine) / (1 + rivals), 1e-30)
        total += gradients[i]
    for word in range(len(wanted)):
        wanted[word] = 0
    spacing = total / len(rows)
    mark = spacing * (roll(seed, np.int64(N_DICE)) + 0.5) / N_DICE
    i, reached, width = 0, np.float64(gradients[0]), rows.shape[1]
    for slot in range(len(rows)):
        while reached < mark and i < len(y) - 1:
            i += 1
            reached += gradients[i]
        mark += spacing
        for word in range(0, width, WORDS):
            store(rows, slot * width + word, load(problem.rows, i * width + word))
        gradient = min(gradients[i], 1 - 1e-6)
        bench.odds[slot] = gradient / (1 - gradient)
        bench.bars[slot] = gradient / keep
        wanted[slot >> 6] |= np.uint64(y[i] == label) << np.uint64(slot & 63)


@inner
def _count_changes(problem: Any, bench: Any, label: int, n_changes: int) -> None:
    """Add the rows of `bench.fired`, new votes and negated old ones, to the class's scores."""
    y, table, scores, rivals = problem.y, problem.odds_of_lead, bench.scores[label], bench.rivals
    growth = bench.tile.view(np.float64)
    for gained in range(n_changes + 1):
        growth[gained] = np.exp(problem.step * (n_changes / 2 - gained))
    for start in range(0, len(y), BITS):
        count_rows(bench.fired, bench.order[:n_changes], start // 64, bench.counts)
        for signed in range(start, min(start + BITS, len(y))):
            i, count = np.uint64(signed), np.uint64(bench.counts[np.uint64(place(signed - start))])
            before = scores[i]
            after = before + 2 * np.int64(count) - n_changes
            scores[i] = after
            own = bench.own[i]
            others = max(rivals[i] - _odds(table, before - own), 0.0) + _odds(table, after - own)
            rivals[i] = rivals[i] * growth[count] if y[i] == label else others
            bench.own[i] = after if y[i] == label else own
