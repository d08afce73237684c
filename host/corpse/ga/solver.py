"""The paper's solver: a genetic algorithm over the wiring of layers of cells with one rule."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from cellfab.host.corpse.ga.fitness import Fitness
from cellfab.host.corpse.prune import prune
from cellfab.host.corpse.training_set import TrainingSet
from cellfab.host.kernels.threads import in_threads, thread_count
from cellfab.model import Comparator, Network

BIAS_RULES = (0, 255)
"""The rules of the two constant cells."""
_MIN_THREADED_WORK = 2**24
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
    """The chance that a child has one connection redrawn."""
    tournament: int = 4
    """Wirings that compete to be each parent."""
    elite: float = 0.02
    """The share of the population that survives unchanged."""
    culled: float = 0.05
    """The share of the population that is replaced by random wirings."""


def evolve_wiring(
    data: TrainingSet, plan: Evolution, rng: np.random.Generator, advance: Callable[[str], None]
) -> tuple[Network, dict[str, list[float]]]:
    """Breed a network, and call `advance` with a note after each generation.

    Also returns the best fitness and its accuracy in each generation.
    """
    n_inputs, n_bias = len(data.inputs.columns), len(BIAS_RULES) * plan.bias
    rules = np.array([*BIAS_RULES[:n_bias], *[plan.rule] * sum(plan.widths)])
    fitness = Fitness.of(data, rules, plan.comparator)
    connect = _connector(n_inputs, n_bias, plan)
    genes = np.arange(3 * len(rules))
    n_elite = max(1, round(plan.elite * plan.population))
    n_random = round(plan.culled * plan.population)
    n_children = plan.population - n_elite - n_random
    measure = int(plan.fitness == "margin")
    work = len(rules) * len(data.y) * plan.population
    n_threads = 1 if work < _MIN_THREADED_WORK else thread_count()

    history: dict[str, list[float]] = {"fitness": [], "accuracy": []}
    wirings, results = np.empty((0, len(genes)), np.int32), np.empty((0, 2))
    newcomers = connect(np.tile(genes, (plan.population, 1)), rng)
    for _ in range(plan.generations):
        shares = np.array_split(newcomers.reshape(len(newcomers), -1, 3), n_threads)
        wirings = np.concatenate([newcomers, wirings[:n_elite]])
        results = np.concatenate([*in_threads(fitness.evaluate, shares), results[:n_elite]])
        # The paper leaves ties open. Left to chance, they end in wirings that only just fit.
        ranking = np.lexsort((-results[:, 1], -results[:, measure]))
        wirings, results = wirings[ranking], results[ranking]
        history["fitness"].append(float(results[0, measure]))
        history["accuracy"].append(float(results[0, 0] / len(data.y)))
        advance(f"accuracy {history['accuracy'][-1]:.1%}")

        entrants = (2, n_children, plan.tournament)
        mothers, fathers = wirings[rng.integers(n_elite + n_children, size=entrants).min(axis=2)]
        children = mothers + (fathers - mothers) * rng.integers(2, size=mothers.shape, dtype=bool)
        mutants = np.flatnonzero(rng.random(n_children) < plan.mutation_rate)[:, None]
        changed = rng.integers(3 * n_bias, len(genes), size=(len(mutants), 1))
        children[mutants, changed] = connect(changed, rng)
        newcomers = np.concatenate([children, connect(np.tile(genes, (n_random, 1)), rng)])
    outputs = n_inputs + np.arange(len(rules) - plan.widths[-1], len(rules))
    return prune(Network(*data.inputs, wirings[0].reshape(-1, 3), rules, outputs)), history


def _connector(
    n_inputs: int, n_bias: int, plan: Evolution
) -> Callable[[np.ndarray, np.random.Generator], np.ndarray]:
    """Return a function that draws an allowed source for each given gene, which is a pin."""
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
