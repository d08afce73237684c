"""Tests whether a model's cells help, by training the same model without them."""

import warnings
from dataclasses import asdict, dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import _safe_indexing

from cellfab.host.corpse import CorpseClassifier
from cellfab.host.evaluate.splits import folds_of
from cellfab.host.kernels.threads import using_cores
from cellfab.host.learn.estimator import ModelClassifier
from cellfab.host.learn.linear.ridge import fit_ridge
from cellfab.host.reservoir import ReservoirClassifier
from cellfab.model import CellEncoder, FrontEnd, Network, Reservoir
from cellfab.sim.golden.encoder import input_bits

RAW, ENCODER, FULL = "raw input", "encoder alone", "full model"
_ENOUGH_HELD_OUT = 1000
_MOST_NETWORK_SAMPLES = 10_000
"""Logistic regression is far slower than a network, so all three arms train on at most so many."""


class _Arm(NamedTuple):
    predicted: np.ndarray
    n_features: int


@dataclass(frozen=True)
class Ablation:
    """Validation accuracy and number of features for each arm, and the verdict."""

    accuracy: dict[str, float]
    n_features: dict[str, int]
    n_validation: int
    p_value: float
    """The p-value of an exact McNemar test of the full model against its best rival."""
    helps: bool
    verdict: str

    @classmethod
    def of(cls, right: dict[str, np.ndarray], n_features: dict[str, int]) -> "Ablation":
        """Judge arms by which validation samples each got right. The full model is the last."""
        accuracy = {arm: float(hits.mean()) for arm, hits in right.items()}
        *others, last = right
        rival, full = max(reversed(others), key=accuracy.__getitem__), right[last]
        won, lost = int((full & ~right[rival]).sum()), int((~full & right[rival]).sum())
        p_value = float(binomtest(won, won + lost).pvalue) if won + lost else 1.0
        helps = won > lost and p_value < 0.05
        points = f"{100 * abs(won - lost) / len(full):.2f} points"
        if won > lost:
            finding, gap = "helps" if helps else "is not shown to help", f"{points} above"
        else:
            finding, gap = "does not help", f"{points} below" if lost > won else "level with"
        verdict = (
            f"The CA {finding}: the {last} is {gap} the {rival} "
            f"on {len(full):,} validation samples (p = {p_value:.2g})."
        )
        return cls(accuracy, n_features, len(full), p_value, helps, verdict)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)

    def __str__(self) -> str:
        arms = (
            f"{arm:<14}{accuracy:>8.2%}{self.n_features[arm]:>9,} features"
            for arm, accuracy in self.accuracy.items()
        )
        return "\n".join([*arms, self.verdict])


def ablate(
    estimator: ModelClassifier,
    X: ArrayLike,
    y: ArrayLike,
    *,
    validation: tuple[ArrayLike, ArrayLike] | None = None,
    cv: Any = None,
    groups: ArrayLike | None = None,
) -> Ablation:
    """Train copies of a classifier with and without its cells, and compare them.

    The arms are a linear model of the raw input, the encoder alone under a linear readout, and the
    full model. They are scored on `validation`, a pair (X, y), or else on folds that follow `cv`
    and `groups` as in `sweep`.
    """
    if not isinstance(estimator, CorpseClassifier | ReservoirClassifier):
        raise ValueError(f"ablate takes a cellfab classifier, got a {type(estimator).__name__}")
    if isinstance(estimator, ReservoirClassifier) and estimator.steps == 0:
        raise ValueError("with steps=0 there are no cells to take away: raise steps")
    y = np.ravel(y)
    splits = [(X, y, *validation)] if validation else [
        (_safe_indexing(X, train), y[train], _safe_indexing(X, held), y[held])
        for train, held in folds_of(cv, X, y, groups=groups, seed=0, enough=_ENOUGH_HELD_OUT)
    ]  # fmt: skip
    train_arms = _network_arms if isinstance(estimator, CorpseClassifier) else _reservoir_arms
    results = [train_arms(clone(estimator), *split[:3]) for split in splits]
    wanted = np.concatenate([np.ravel(split[3]) for split in splits])
    right = {
        arm: np.concatenate([arms[arm].predicted for arms in results]) == wanted
        for arm in results[0]
    }
    return Ablation.of(right, {name: arm.n_features for name, arm in results[0].items()})


def without_cells(estimator: ReservoirClassifier) -> ReservoirClassifier:
    """An unfitted copy with no cells. That of a fitted one has more planes, for equal features."""
    changes: dict[str, Any] = {"steps": 0, "rule": None}
    if hasattr(estimator, "model_") and isinstance(
        reservoir := estimator.model_.circuit, Reservoir
    ):
        first, conversion = reservoir.groups[0], estimator.model_.front.conversion
        if estimator.kind != "flat":
            changes["n_channels"] = sum(group.n_channels for group in reservoir.groups)
        if estimator.kind == "image":
            changes["pool"] = first.pool
        if isinstance(conversion, CellEncoder) and estimator.encoder in ("auto", "thermometer"):
            levels = int(np.bincount(conversion.columns).max()) // (estimator.redundancy or 1)
            if levels > 1:
                changes["n_levels"] = min(levels * first.n_channels, 1024)
    return clone(estimator).set_params(**changes)


def _reservoir_arms(
    full: ReservoirClassifier, X: ArrayLike, y: np.ndarray, X_held: ArrayLike
) -> dict[str, _Arm]:
    """Ridge on the raw input, the reservoir with no steps, and the reservoir."""
    fitted = {FULL: full.fit(X, y), ENCODER: without_cells(full).fit(X, y)}
    raw, raw_held = _raw_values(full.model_.front, X, X_held)
    with using_cores(full.n_jobs):
        weights, bias, _, _ = fit_ridge(
            lambda rows: raw[rows].astype(np.float32),
            (y[:, None] == full.classes_).astype(float),
            raw.shape[1],
            alpha=None,
            standardise=True,
            rng=np.random.default_rng(0),
        )
    arms = {RAW: _Arm(full.classes_[(raw_held @ weights.T + bias).argmax(axis=1)], raw.shape[1])}
    for arm in (ENCODER, FULL):
        arms[arm] = _Arm(fitted[arm].predict(X_held), fitted[arm].model_.circuit.n_features)
    return arms


def _network_arms(
    full: CorpseClassifier, X: ArrayLike, y: np.ndarray, X_held: ArrayLike
) -> dict[str, _Arm]:
    """Logistic regression on the samples and on the network's input bits, and the network."""
    rows = np.sort(np.random.default_rng(0).permutation(len(y))[:_MOST_NETWORK_SAMPLES])
    X, y = _safe_indexing(X, rows), y[rows]
    network, raw = full.fit(X, y).model_.circuit, (full.samples(X), full.samples(X_held))
    assert isinstance(network, Network)
    arms = {}
    for arm, (seen, held) in {RAW: raw, ENCODER: [input_bits(network, r) for r in raw]}.items():
        linear = make_pipeline(StandardScaler(), LogisticRegression())
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            arms[arm] = _Arm(linear.fit(seen.astype(np.float32), y).predict(held), seen.shape[1])
    return arms | {FULL: _Arm(full.predict(X_held), network.n_features)}


def _raw_values(front: FrontEnd, X: ArrayLike, X_held: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The values before any threshold, with the gaps filled as the model fills them."""
    if not isinstance(front.conversion, CellEncoder):
        return front(X), front(X_held)
    fill = front.conversion.fill.astype(float)
    raw, held = (np.nan_to_num(front.prepare(each) - fill) for each in (X, X_held))
    ranges = np.ptp(raw, axis=0)
    ranges[ranges == 0] = np.inf
    return raw / ranges, held / ranges
