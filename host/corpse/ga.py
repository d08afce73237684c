"""The paper's solver: a genetic algorithm over the wiring of layers of cells with one rule."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellfab.host.corpse.fitness import Judge
from cellfab.host.inference.input_bits import Inputs
from cellfab.host.kernels.threads import side_by_side
from cellfab.model import Comparator, Network

BIAS_RULES = (0, 255)
_SHARED_WORK = 2**24
"""Cells times samples in a generation, below which a second thread costs more than it saves."""


@dataclass(frozen=True, kw_only=True)
class Evolution:
    """The network's fixed parts, and how to breed its wiring."""

    widths: tuple[int, ...]
    """Cells in each layer; the last is the output."""
    comparator: Comparator
    rule: int
    skip_connections: bool
    bias: bool
    fitness: str
    population: int
    generations: int
    mutation_rate: float
    """The chance that a child mutates."""
    mutations: int = 1
    """Connections that a mutation redraws."""
    tournament: int = 4
    elite: float = 0.02
    culled: float = 0.05
    softness: float = 5.0
    """The lead, in output bits, that the margin fitness counts as half a correct answer."""


def evolve_wiring(
    rows: np.ndarray,
    inputs: Inputs,
    y: np.ndarray,
    plan: Evolution,
    rng: np.random.Generator,
    *,
    n_threads: int = 1,
    advance: Callable[[str], None] = lambda note: None,
) -> tuple[Network, dict[str, list[float]]]:
    """The fittest network on packed rows of input bits, and each generation's best marks."""
    n_inputs, n_bias = len(inputs.columns), len(BIAS_RULES) * plan.bias
    rules = np.array([*BIAS_RULES[:n_bias], *[plan.rule] * sum(plan.widths)])
    judge = Judge(rows, n_inputs, y, rules, plan.comparator, plan.softness)
    connect = _connector(n_inputs, n_bias, plan)
    genes = np.arange(3 * len(rules))
    n_elite = max(1, round(plan.elite * plan.population))
    n_random = round(plan.culled * plan.population)
    n_children = plan.population - n_elite - n_random
    measure = int(plan.fitness == "margin")
    if len(rules) * len(y) * plan.population < _SHARED_WORK:
        n_threads = 1

    history: dict[str, list[float]] = {"fitness": [], "accuracy": []}
    wirings, marks = np.empty((0, len(genes)), np.int32), np.empty((0, 2))
    newcomers = connect(np.tile(genes, (plan.population, 1)), rng)
    with side_by_side(n_threads) as mapper:
        for _ in range(plan.generations):
            shares = np.array_split(newcomers.reshape(len(newcomers), -1, 3), n_threads)
            wirings = np.concatenate([newcomers, wirings[:n_elite]])
            marks = np.concatenate([*mapper(judge, shares), marks[:n_elite]])
            # The paper leaves ties open. Left to chance, they end in wirings that only just fit.
            ranking = np.lexsort((-marks[:, 1], -marks[:, measure]))
            wirings, marks = wirings[ranking], marks[ranking]
            history["fitness"].append(float(marks[0, measure]))
            history["accuracy"].append(float(marks[0, 0] / len(y)))
            advance(f"accuracy {history['accuracy'][-1]:.1%}")

            entrants = (2, n_children, plan.tournament)
            mothers, fathers = wirings[
                rng.integers(n_elite + n_children, size=entrants).min(axis=2)
            ]
            children = mothers + (fathers - mothers) * rng.integers(
                2, size=mothers.shape, dtype=bool
            )
            mutants = np.flatnonzero(rng.random(n_children) < plan.mutation_rate)[:, None]
            changed = rng.integers(3 * n_bias, len(genes), size=(len(mutants), plan.mutations))
            children[mutants, changed] = connect(changed, rng)
            newcomers = np.concatenate([children, connect(np.tile(genes, (n_random, 1)), rng)])
    outputs = n_inputs + np.arange(len(rules) - plan.widths[-1], len(rules))
    return Network(*inputs, wirings[0].reshape(-1, 3), rules, outputs), history


def _connector(
    n_inputs: int, n_bias: int, plan: Evolution
) -> Callable[[np.ndarray, np.random.Generator], np.ndarray]:
    """A function that draws an allowed source for each of the given pins."""
    stops = n_inputs + n_bias + np.cumsum([0, *plan.widths[:-1]])
    starts = np.zeros_like(stops)
    if not plan.skip_connections:
        starts[1:] = stops[:-1]
    pins = 3 * np.array([n_bias, *plan.widths])
    # The bias cells' own pins read node 0.
    start, stop = np.repeat([0, *starts], pins), np.repeat([1, *stops], pins)
    # Where a layer cannot reach back to the bias cells, they count as two more sources.
    choices = stop - start + n_bias * (start > 0)

    def connect(genes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        source = start[genes] + (rng.random(genes.shape) * choices[genes]).astype(int)
        beyond = source - stop[genes]
        return np.where(beyond < 0, source, n_inputs + beyond).astype(np.int32)

    return connect
