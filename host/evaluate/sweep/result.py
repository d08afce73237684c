"""What a sweep found, as a table and a plot."""

import io
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cellfab.files import write_atomically
from cellfab.host.evaluate.sweep.checkpoint import Trial

_MOST_PLOTTED = 256


@dataclass(frozen=True, eq=False)
class SweepResult:
    """The settings that were tried, best first. Of equal ones, the earlier in the grid leads."""

    table: pd.DataFrame
    """The varied settings, the mean `score` over the folds and its `std`, the mean `seconds` of a
    fold, each `fold_N`, and the `error` of a setting that the estimator refused."""
    settings: list[dict[str, Any]]
    """Each row's settings, as `set_params` takes them."""
    no_ca: float | None
    """For a reservoir, the score of the best settings with `steps=0`."""
    n_folds: int
    n_validation: int
    n_resumed: int
    """Fits that came from the checkpoint."""

    @property
    def best_params(self) -> dict[str, Any]:
        return self.settings[0]

    @property
    def best_score(self) -> float:
        return float(self.table["score"].iloc[0])

    def plot(self, path: str | os.PathLike[str]) -> None:
        """Draw the scores and their spread over the folds. The file's suffix gives the format."""
        from matplotlib.figure import Figure

        shown = self.table.dropna(subset="score").head(_MOST_PLOTTED)
        names = [", ".join(map(str, each.values())) for each in self.settings[: len(shown)]]
        figure = Figure(figsize=(max(5, 1.5 + 0.11 * len(shown)), 4), layout="constrained")
        axes = figure.subplots()
        axes.errorbar(range(len(shown)), shown["score"], shown["std"].fillna(0), fmt=".")
        axes.set_xticks(range(len(shown)), names, rotation=90, fontsize=7, parse_math=False)
        axes.set_xlabel(", ".join(self.best_params), parse_math=False)
        axes.set(ylabel="validation score", xlim=(-1, len(shown)))
        if self.no_ca is not None:
            axes.axhline(self.no_ca, color="black", linestyle="--", linewidth=1, label="no CA")
            axes.legend(frameon=False)
        content = io.BytesIO()
        figure.savefig(content, format=Path(path).suffix[1:] or "png", dpi=120)
        write_atomically(path, content.getvalue())


def rank(
    candidates: list[dict[str, Any]], trials: list[list[Trial]]
) -> tuple[pd.DataFrame, list[dict[str, Any]]]:
    """The table of a `SweepResult`, and the candidates in its order."""
    scores = pd.DataFrame([[trial.score for trial in row] for row in trials])
    # Objects, or a None among integers would turn them all into floats.
    table = pd.DataFrame(candidates, dtype=object)
    table = table.assign(
        score=scores.mean(axis=1, skipna=False),
        std=scores.std(axis=1, skipna=False),
        seconds=[np.mean([trial.seconds for trial in row]) for row in trials],
        **{f"fold_{fold + 1}": column for fold, column in scores.items()},
        error=[max(trial.error for trial in row) for row in trials],
    )
    order = np.argsort(-table["score"].round(12).to_numpy(), kind="stable")
    return table.iloc[order].reset_index(drop=True), [candidates[index] for index in order]
