"""Every step on a small, a usual and a tenfold input, through Python and the command line."""

from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import workloads
from measuring import (
    CELLFAB,
    Cost,
    Target,
    duration,
    fastest,
    figure,
    print_table,
    process,
    with_memory,
)
from workloads import Workload

import cellfab
from cellfab.host.data import read

Steps = dict[str, Cost]
MOST_GROWTH = 12


def samples() -> list[Target]:
    """Steps whose input is samples, with default models."""
    return _grow("samples", workloads.BY_SAMPLES, _on_samples)


def models() -> list[Target]:
    """Steps whose input is a model."""
    return _grow("models", workloads.BY_MODEL, _on_model)


def _on_samples(workload: Workload, count: int, folder: Path) -> Steps:
    X, y = workload.samples(count)
    data, model = workloads.write((X, y), folder / "data"), folder / "model.cfab"
    estimator = workload.estimator()
    return {
        "read": with_memory(read, [data]),
        "fit": with_memory(estimator.fit, X, y),
        "predict": with_memory(estimator.predict, X),
        "`cellfab train`": process(*CELLFAB, "train", data, "-o", model)[0],
        "`cellfab predict`": process(*CELLFAB, "predict", model, data)[0],
    }


def _on_model(workload: Workload, size: int, folder: Path) -> Steps:
    X, y = workload.samples(5000)
    estimator, model = workload.estimator(size).fit(X, y), folder / "model.cfab"
    with cellfab.Device.open("sim") as board:
        return {
            "save": with_memory(cellfab.save, estimator, model),
            "load": with_memory(cellfab.load, model),
            "export": with_memory(cellfab.export_verilog, estimator, folder / "model.v"),
            "push": fastest(board.push, estimator),
            "10 samples on the link": with_memory(board.predict, X[:10]),
            "`cellfab export`": process(*CELLFAB, "export", model)[0],
            "`cellfab push`": process(*CELLFAB, "push", model, "--port", "sim")[0],
        }


def _grow(
    what: str, loads: tuple[Workload, ...], measure: Callable[[Workload, int, Path], Steps]
) -> list[Target]:
    times, memories = {}, {}
    for workload in loads:
        small, usual = workload.sizes
        sizes = (small, usual, 10 * usual)
        with TemporaryDirectory() as folder:
            measure(workload, usual, Path(folder))  # Fills the caches.
            results = [measure(workload, size, Path(folder)) for size in sizes]
        rows = []
        for step in results[0]:
            _, before, after = costs = [result[step] for result in results]
            name = f"{workload.name}: {step}"
            times[name] = after.wall_s / before.wall_s
            growth = f"{times[name]:.1f}"
            if before.megabytes and after.megabytes:
                memories[name] = after.megabytes / before.megabytes
                growth += f", {memories[name]:.1f}"
            rows.append([step, *map(_cell, costs), growth])
        print_table([workload.name, *(f"{size:,}" for size in sizes), "Growth"], rows)
    return [
        Target(f"Worst growth in {unit}, tenfold {what} ({step})", ratios[step], MOST_GROWTH, True)
        for unit, ratios in (("time", times), ("memory", memories))
        for step in [max(ratios, key=ratios.__getitem__)]
    ]


def _cell(cost: Cost) -> str:
    return duration(cost.wall_s) + (f", {figure(cost.megabytes)} MB" if cost.megabytes else "")
