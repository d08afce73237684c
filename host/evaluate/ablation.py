"""What a model's cells add, measured on a dataset."""

import warnings
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import cellfab
from cellfab.host.data import Dataset
from cellfab.host.data.labels import distinct_labels
from cellfab.host.evaluate.applying import inputs_for
from cellfab.host.evaluate.splits import hold_out
from cellfab.sim.golden.encoder import input_bits

_MOST_NETWORK_SAMPLES = 10_000
"""The linear models take far longer than the network, so all three arms train on this many."""


def ablation(classifier: Any, data: Dataset, *, seed: int) -> dict[str, Any]:
    """The `accuracy` of three arms, each trained afresh with these settings, and a `verdict`."""
    assert data.y is not None
    classifier, (_, y) = clone(classifier), distinct_labels(data.y)
    train, held = hold_out(data, 0.2, seed)
    if len(held) == 0:
        raise ValueError("too few samples of each class to hold any out for an ablation")

    def part(rows: np.ndarray) -> tuple[Any, np.ndarray]:
        return inputs_for(classifier, data.take(rows)), y[rows]

    if not hasattr(classifier, "kind"):
        train = np.random.default_rng(seed).permutation(train)[:_MOST_NETWORK_SAMPLES]
        return _of_network(classifier, *part(train), *part(held))
    if data.starts is None:
        return cellfab.ablate(classifier, *part(np.arange(len(data)))).as_dict()
    # Its own folds are random, and would put overlapping windows on both sides.
    return cellfab.ablate(classifier, *part(train), validation=part(held)).as_dict()


def _of_network(
    classifier: Any, X: Any, y: np.ndarray, X_held: Any, y_held: np.ndarray
) -> dict[str, Any]:
    """Logistic regression on the samples and on the network's input bits, beside the network."""
    network = classifier.fit(X, y).model_.circuit
    raw = classifier.samples(X), classifier.samples(X_held)
    arms = {"raw input": raw, "encoder alone": tuple(input_bits(network, part) for part in raw)}
    accuracy = {}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        for arm, (seen, held) in arms.items():
            linear = make_pipeline(StandardScaler(), LogisticRegression())
            accuracy[arm] = linear.fit(seen.astype(np.float32), y).score(held, y_held)
    rival = max(accuracy, key=accuracy.__getitem__)
    accuracy["full model"] = classifier.score(X_held, y_held)
    lead = round((accuracy["full model"] - accuracy[rival]) * len(y_held))
    outcome = f"get {lead:,} more right than" if lead > 0 else "do not help: they do no better than"
    verdict = (
        f"The cells {outcome} logistic regression on the {rival}, "
        f"on {len(y_held):,} validation samples after training on {len(y):,}."
    )
    return {"accuracy": accuracy, "verdict": verdict}
