"""The regressors beside their peers: the figures of docs/regression.md.

Every model is also compiled for the iCEBreaker, and compared with the golden model.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import datasets
import numpy as np
import signals
import typer
from measuring import Target, duration, fastest, once, print_table
from sklearn.ensemble import RandomForestRegressor

from cellfab import CorpseRegressor, ReservoirRegressor
from cellfab.boards import capacity_of
from cellfab.hdl.frozen import Circuit
from cellfab.host.export.synthesis import synthesise
from cellfab.program import compile_model
from cellfab.sim import golden

BUDGETS = {"energy": (100, 200, 500), "concrete": (150, 400, 1000), "kin8nm": (300, 1000, 3000)}

app = typer.Typer(help=__doc__)


def checked_score(fitted: CorpseRegressor | ReservoirRegressor, split: datasets.Split) -> float:
    model, X = fitted.model_, split.X_test[:20]
    compile_model(model, capacity_of("icebreaker"))
    assert np.array_equal(model.answers(golden.tally(model, fitted.samples(X))), fitted.predict(X))
    return fitted.score(split.X_test, split.y_test)


@app.command()
def tables(data: Path) -> list[Target]:
    """R² and fit time beside scikit-learn's random forest, both on every core."""
    ours, forest = CorpseRegressor(random_state=0), RandomForestRegressor(n_jobs=-1, random_state=0)
    ours.fit([[0.1], [0.9]], [0, 1])  # Compiles.
    results = {}
    for name in datasets.regression_names(data):
        X, y, X_test, y_test = split = datasets.regression(data, name)
        costs = [fastest(model.fit, X, y)[:2] for model in (ours, forest)]
        scores = checked_score(ours, split), forest.score(X_test, y_test)
        results[name] = np.column_stack([scores, costs])
    results["mean"] = mean = np.mean(list(results.values()), axis=0)
    print_table(
        ["Set", "R²", "Forest", "Fit", "Forest", "CPU", "Forest"],
        (
            [name, *(f"{r2:.3f}" for r2 in each[:, 0]), *map(duration, each.T[1:].flat)]
            for name, each in results.items()
        ),
    )
    return [
        Target("Mean R² over the forest's", mean[0, 0] / mean[1, 0], 1),
        Target("A regressor's fit time over the forest's", mean[0, 1] / mean[1, 1], 0.5, True),
    ]


@app.command()
def frozen(data: Path) -> None:
    """R² against the LUT4 that Yosys makes of the whole export."""
    rows = []
    for name, budgets in BUDGETS.items():
        split = datasets.regression(data, name)
        for max_luts in budgets:
            fitted = CorpseRegressor(max_luts=max_luts, random_state=0).fit(*split[:2])
            with TemporaryDirectory() as folder:
                cells = synthesise(Circuit(fitted.model_), "synth_ice40", Path(folder))
            rows.append([name, max_luts, cells["SB_LUT4"], f"{checked_score(fitted, split):.3f}"])
    print_table(["Set", "`max_luts`", "LUT4", "R²"], rows)


@app.command()
def minirocket(seed: int = 0) -> None:
    """R² on generated series beside aeon's MiniRocket, on as many threads. Needs aeon."""
    from aeon.regression.convolution_based import MiniRocketRegressor
    from numba import get_num_threads

    def run(name: str) -> list[float]:
        split = signals.split(name, seed)
        ours, plain = (ReservoirRegressor("series", steps=s, random_state=0) for s in (3, 0))
        peer = MiniRocketRegressor(n_jobs=get_num_threads(), random_state=0)
        times = [once(model.fit, *split[:2]).cpu_s for model in (ours, peer, plain)]
        scores = checked_score(ours, split), checked_score(plain, split), peer.score(*split[2:])
        return [*scores, *times[:2]]

    run("frequency"), run("lag"), run("whine")  # Compiles both.
    results = {name: run(name) for name in signals.SETS}
    results["mean"] = np.mean(list(results.values()), axis=0)
    print_table(
        ["Set", "R²", "No CA", "MiniRocket", "Fit, CPU", "MiniRocket"],
        (
            [name, *(f"{r2:.4f}" for r2 in row[:3]), *map(duration, row[3:])]
            for name, row in results.items()
        ),
    )


if __name__ == "__main__":
    app()
