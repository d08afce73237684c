"""The CORPSE paper's settings study, and its comparison with standard classifiers.

The text that we have does not name the paper's eight data sets, so these are others.
"""

import warnings
from itertools import islice, product
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from common import RESULTS, Data, Jobs, Output, Results, Small, datasets, each, run
from scipy.stats import wilcoxon
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, cohen_kappa_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from typer import Option

from cellfab import CorpseClassifier

PAPER = "ga, the paper's settings"
PAPER_SETTINGS = {
    "solver": "ga",
    "rule": 110,
    "layers": 3,
    "skip_connections": True,
    "bias": True,
    "patterns": "random",
    "similarity": "jaccard",
}
"""The paper prefers no number of layers."""
CHANGES = {
    PAPER: {},
    "ga, 1 layer": {"layers": 1},
    "ga, 2 layers": {"layers": 2},
    "ga, 5 layers": {"layers": 5},
    "ga, no skip connections": {"skip_connections": False},
    "ga, no bias cells": {"bias": False},
    "ga, block patterns": {"patterns": "block"},
    "ga, Hamming": {"similarity": "hamming"},
    "ga, raw bits as input": {"coding": "bits"},
}
STANDARD = {
    "naive Bayes": GaussianNB,
    "5 nearest neighbours": KNeighborsClassifier,
    "decision tree": DecisionTreeClassifier,
    "random forest": RandomForestClassifier,
    "SVM RBF": SVC,
    "perceptron layers": MLPClassifier,
}
METHODS = [*CHANGES, "rewire", *STANDARD]
MOST_ROWS = 2000


def classifier(method: str, seed: int, small: bool) -> Any:
    if method == "rewire":
        return CorpseClassifier(200 if small else None, random_state=seed)
    if method in CHANGES:
        settings = PAPER_SETTINGS | CHANGES[method]
        return CorpseClassifier(**settings, generations=20 if small else None, random_state=seed)
    model = STANDARD[method]()
    if "random_state" in model.get_params():
        model.set_params(random_state=seed)
    return make_pipeline(SimpleImputer(), StandardScaler(), model)


def try_method(data: Path, table: str, method: str, seed: int, small: bool) -> dict:
    X, y, X_test, y_test = datasets.table(data, table)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        found = classifier(method, seed, small).fit(X, y).predict(X_test)
    accuracy, kappa = 100 * accuracy_score(y_test, found), cohen_kappa_score(y_test, found)
    return {"table": table, "method": method, "seed": seed, "accuracy": accuracy, "kappa": kappa}


def first_tables(data: Path) -> list[str]:
    """The first eight by name that are small enough for hundreds of runs of the GA."""
    names = datasets.table_names(data)
    names = list(islice((n for n in names if len(datasets.table(data, n)[0]) <= MOST_ROWS), 8))
    if not names:
        raise ValueError(f"{data / 'tables'} has no table of up to {MOST_ROWS:,} rows: use --table")
    return names


def corpse(
    data: Data,
    output: Output = RESULTS / "corpse",
    tables: Annotated[list[str] | None, Option("--table", help="Use this one; repeat it.")] = None,
    seeds: Annotated[int, Option(min=1, help="Runs of each method on each table.")] = 3,
    jobs: Jobs = -1,
    small: Small = False,
) -> None:
    """Accuracy and kappa as one setting changes at a time, beside `rewire` and other models."""
    tables, results = tables or first_tables(data), Results(output)
    print("Tables, which are not the paper's:", *tables)
    cases = product([data], tables, METHODS, range(1 if small else seeds), [small])
    runs = pd.DataFrame(each(try_method, cases, jobs))
    results.table("runs", runs)

    means = runs.pivot_table(["accuracy", "kappa"], "method", "table", sort=False)
    results.table("accuracy", means.accuracy.reset_index(), "Accuracy in percent")
    results.table("kappa", means.kappa.reset_index())
    gains = (means.accuracy - means.accuracy.loc[PAPER]).round(6)
    summary = (
        means.T.groupby(level=0)
        .mean()
        .T.assign(
            gain=gains.mean(axis=1),
            won=(gains > 0).sum(axis=1),
            lost=(gains < 0).sum(axis=1),
            p=[wilcoxon(row).pvalue if row.any() else 1.0 for row in gains.to_numpy()],
        )
    )
    results.table("summary", summary.reset_index(), "Means, paired with the paper's settings")

    axes = results.axes(7, 4.5)
    axes.axvline(0, color="silver")
    axes.plot(gains, gains.index, ".", color="silver")
    axes.plot(summary.gain, summary.index, "o")
    axes.set_xlabel("points of accuracy over the paper's settings: each table, and the mean")
    axes.invert_yaxis()
    results.plot("settings", axes)


if __name__ == "__main__":
    run(corpse)
