"""Glover, Osipov and Nichele: three steps of a rule on binary MNIST, under a linear SVM."""

import warnings
from collections.abc import Callable
from enum import StrEnum
from functools import partial
from itertools import product
from typing import Annotated, Any

import numpy as np
import pandas as pd
from bit_models import linear_svm, nearest_five, rbf_svm
from common import RESULTS, Data, Jobs, Output, Results, Small, datasets, each, run
from scipy.stats import ttest_1samp
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.model_selection import KFold, ShuffleSplit, train_test_split
from sklearn.neighbors import NearestCentroid
from sklearn.neural_network import MLPClassifier
from typer import Option

from cellfab import evolve
from cellfab.host.reservoir import RULE_CLASSES

Part = StrEnum("Part", "published rules digits classifiers")
PUBLISHED_ERRORS = {None: 8.2, 94: 4.6, 126: 4.71}


def fit_and_predict(model: Any, bits: np.ndarray, y: np.ndarray, asked: np.ndarray) -> np.ndarray:
    # Constant cells and the limit on epochs both draw warnings.
    with warnings.catch_warnings(action="ignore"):
        return clone(model).fit(bits.astype(np.float32), y).predict(asked.astype(np.float32))


def perceptrons(*hidden: int) -> Callable[..., np.ndarray]:
    return partial(fit_and_predict, MLPClassifier(hidden, max_iter=15, random_state=0))


TABLE_1 = {
    "SVM RBF": (rbf_svm, 95.63, 2.37),
    "SVM linear": (linear_svm, 95.29, 3.45),
    "centroid": (partial(fit_and_predict, NearestCentroid()), 75.62, 5.70),
    "5 nearest neighbours": (nearest_five, 90.59, -1.65),
    "1 perceptron layer": (perceptrons(), 93.55, 2.85),
    "4 perceptron layers": (perceptrons(100, 100, 100), 97.31, -0.05),
}
"""Each classifier, its published accuracy with rule 126, and how much of that the CA adds."""


def mistakes(
    rule: int | None, X: np.ndarray, y: np.ndarray, splits: list, classify: Callable = linear_svm
) -> np.ndarray:
    """Whether each test image is wrong, when read with its next three generations or without."""
    bits = X if rule is None else evolve(X, rule, 3, history=True).reshape(len(X), -1)
    wrong = [classify(bits[train], y[train], bits[test]) != y[test] for train, test in splits]
    return np.concatenate(wrong)


def rank_rules(rules: list[int], X: np.ndarray, y: np.ndarray, splits: list, jobs: int) -> Any:
    """Each rule's error, and a t-test against no CA that is paired by test image."""
    without, *others = each(mistakes, [(rule, X, y, splits) for rule in [None, *rules]], jobs)
    gains = without.astype(float) - others
    p_values = [ttest_1samp(gain, 0).pvalue if gain.any() else 1.0 for gain in gains]
    table = pd.DataFrame({"rule": rules, "error": 100 * np.mean(others, axis=1)})
    table["error_no_ca"] = 100 * without.mean()
    table["p_bonferroni"] = np.minimum(np.multiply(p_values, len(rules)), 1)
    table["helps"] = (table.p_bonferroni < 0.05) & (table.error < table.error_no_ca)
    return table.sort_values(["error", "rule"])


def show_rules(name: str, table: pd.DataFrame, results: Results) -> None:
    results.table(name, table)
    print(f"\n{name}: {table.helps.sum()} of {len(table)} rules help significantly. The best:")
    print(table.head(5).to_string(index=False, float_format="{:.3g}".format))
    axes = results.axes(10, 2.8)
    axes.bar(table.rule.astype(str), table.error, color=np.where(table.helps, "C0", "silver"))
    axes.axhline(table.error_no_ca.iloc[0], color="black", linestyle="--", linewidth=1)
    axes.set(xlabel="rule (blue: significantly better than no CA, dashed)", ylabel="error, %")
    axes.tick_params("x", rotation=90, labelsize=7)
    axes.margins(x=0.005)
    results.plot(name, axes)


def published_errors(X: np.ndarray, y: np.ndarray, splits: list, jobs: int) -> pd.DataFrame:
    wrong = each(mistakes, [(r, X, y, [s]) for r in PUBLISHED_ERRORS for s in splits], jobs)
    errors = 100 * np.mean(wrong, axis=1).reshape(-1, len(splits))
    table = pd.DataFrame({"rule": ["no CA", 94, 126], "published": PUBLISHED_ERRORS.values()})
    return table.assign(error=errors.mean(1), least=errors.min(1), most=errors.max(1))


def table_1(X: np.ndarray, y: np.ndarray, splits: list, jobs: int) -> pd.DataFrame:
    classifiers, accuracies, gains = zip(*TABLE_1.values(), strict=True)
    cases = [(rule, X, y, splits, one) for one, rule in product(classifiers, (126, None))]
    ours, without = 100 - 100 * np.mean(each(mistakes, cases, jobs), axis=1).reshape(-1, 2).T
    table = pd.DataFrame({"classifier": list(TABLE_1), "published": accuracies, "accuracy": ours})
    return table.assign(published_gain=gains, gain=ours - without)


def bmnist(
    data: Data,
    output: Output = RESULTS / "bmnist",
    parts: Annotated[list[Part] | None, Option("--part", help="Only this; repeat it.")] = None,
    splits: Annotated[int, Option(min=1, help="For the three published errors.")] = 5,
    jobs: Jobs = -1,
    small: Small = False,
) -> None:
    """The 88 rules against no CA, on MNIST and on the 8 x 8 digits, and the paper's Table 1."""
    mnist, results, parts = datasets.mnist(data), Results(output), parts or list(Part)
    X, y = np.concatenate(mnist[::2]), np.concatenate(mnist[1::2])
    X, _, y, _ = train_test_split(X, y, test_size=0.33, random_state=0)
    if small:
        X, y = X[:2000], y[:2000]
    shuffles = list(ShuffleSplit(splits, test_size=0.1, random_state=0).split(X))
    rules = [0, 94, 126] if small else list(RULE_CLASSES)

    if Part.published in parts:
        table = published_errors(X, y, shuffles, jobs)
        results.table("published", table, f"Error in percent, over {splits} splits")
    if Part.rules in parts:
        show_rules("rules", rank_rules(rules, X, y, shuffles[:1], jobs), results)
    if Part.digits in parts:
        pixels, digits = load_digits(return_X_y=True)
        folds = list(KFold(2 if small else 10, shuffle=True, random_state=0).split(pixels))
        show_rules("digits", rank_rules(rules, pixels > 8, digits, folds, jobs), results)
    if Part.classifiers in parts:
        table = table_1(X, y, shuffles[:1], jobs)
        results.table("classifiers", table, "Accuracy with rule 126, and the gain over no CA")


if __name__ == "__main__":
    run(bmnist)
