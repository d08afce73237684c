"""The 5-bit memory task, as Nichele and Molund set it and as Glover and others do."""

from pathlib import Path
from typing import Annotated

import numpy as np
import pandas as pd
from bit_models import least_squares, linear_svm
from common import RESULTS, Jobs, Output, Results, Small, each, run
from scipy.stats import binomtest
from typer import Argument, Option

from cellfab import SequenceReservoir
from cellfab.host.reservoir.tasks import memory_task

SIZES = [(2, 4), (4, 4), (4, 8), (8, 8)]
"""Steps for each input (I), and random maps (R)."""
PUBLISHED = {
    ("overwrite", 90): (18.5, 29.2, 66.1, 100),
    ("overwrite", 150): (0.2, 6.7, 33.7, 89),
    ("overwrite", 60): (4.5, 28.3, 71.3, 99),
    ("xor", 90): (100, 100),
    ("xor", 110): (0, 100),
    ("xor", 54): (0, 74),
}
"""Percent of runs that succeed at each size, counted from the authors' logs."""


def drawn(inputs: np.ndarray, **settings: object) -> SequenceReservoir:
    """A ring with new random maps. Its own readout is not used, so one step is enough to fit."""
    first = inputs[:1, :1]
    return SequenceReservoir(**settings, board=None).fit(first, first)


def overwritten(rule: int, steps: int, redundancy: int, rng: np.random.RandomState) -> list[bool]:
    """Nichele and Molund: least squares, then a second ring that takes the first one's answers.

    In their code the cue follows the 200 distractor steps. Rule 60 fails if it comes a step sooner.
    """
    (bits, targets), successes = memory_task(distractor=201), []
    for _layer in range(2):
        ring = drawn(bits, rule=rule, steps=steps, redundancy=redundancy, random_state=rng)
        features = np.concatenate(ring.transform(bits))
        bits = least_squares(features, np.concatenate(targets)).reshape(targets.shape) >= 0.5
        successes.append(bool((bits == targets).all()))
    return successes


def xored(rule: int, steps: int, redundancy: int, rng: np.random.RandomState) -> list[bool]:
    """Glover and others: a linear SVM, which names one of the three outputs.

    In their code an input comes every I + 1 generations, and the SVM reads the I generations that
    end with the one that has just taken it.
    """
    bits, targets = memory_task()
    size = {"steps": steps + 1, "span": (2, steps + 1), "redundancy": redundancy}
    ring = drawn(bits, rule=rule, injection="xor", random_state=rng, **size)
    before = np.pad(ring.transform(bits)[:, :-1], [(0, 0), (1, 0), (0, 0)])
    cells = ring.model_.circuit
    before[..., cells.cell_map - cells.size] ^= bits[..., None]
    features, labels = np.concatenate(before), targets.argmax(axis=2).ravel()
    return [bool((linear_svm(features, labels, features) == labels).all())]


def one_run(injection: str, rule: int, steps: int, redundancy: int, seed: int) -> list[bool]:
    rng = np.random.RandomState([rule, steps, redundancy, seed])
    return (xored if injection == "xor" else overwritten)(rule, steps, redundancy, rng)


def rates(setting: tuple, published: float, runs: int, jobs: int) -> dict:
    layers = np.sum(each(one_run, [(*setting, seed) for seed in range(runs)], jobs), axis=0)
    low, high = binomtest(layers[0], runs).proportion_ci()
    return {
        **dict(zip(("injection", "rule", "I", "R"), setting, strict=True)),
        "runs": runs,
        "published": published,
        "success": 100 * layers[0] / runs,
        "low": 100 * low,
        "high": 100 * high,
        "within_error": low <= published / 100 <= high,
        "second_layer": 100 * layers[1] / runs if len(layers) > 1 else np.nan,
    }


def memory(
    data: Annotated[Path | None, Argument(help="Not read: the task needs no files.")] = None,
    output: Output = RESULTS / "memory",
    runs: Annotated[int, Option(min=1, help="Of each size; those with R = 8 get fewer.")] = 100,
    jobs: Jobs = -1,
    small: Small = False,
) -> None:
    """The share of runs in which every output is right, with its 95% interval."""
    results, rows = Results(output), []
    for (injection, rule), figures in PUBLISHED.items():
        for (steps, redundancy), published in zip(
            SIZES, figures[: 1 if small else 4], strict=False
        ):
            count = 2 if small else -(-runs * 16 // max(16, steps * redundancy))
            rows.append(rates((injection, rule, steps, redundancy), published, count, jobs))
    table = pd.DataFrame(rows)
    results.table("success", table, "Percent of runs with every output right")

    axes = results.axes(8, 4)
    names = [f"{row.injection} {row.rule}, I={row.I} R={row.R}" for row in table.itertuples()]
    spread = [table.success - table.low, table.high - table.success]
    axes.errorbar(names, table.success, spread, fmt="o", label="ours, with 95% interval")
    axes.plot(names, table.published, "k_", markersize=14, label="published")
    axes.plot(names, table.second_layer, "x", label="ours, second layer")
    axes.tick_params("x", rotation=90, labelsize=8)
    axes.set_ylabel("runs that succeed, %")
    axes.figure.legend(loc="outside upper center", ncols=3, frameon=False)
    results.plot("success", axes)


if __name__ == "__main__":
    run(memory)
