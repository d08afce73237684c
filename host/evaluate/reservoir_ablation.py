"""Whether the cells earn their place: the same readout with and without them."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from scipy.stats import binomtest
from sklearn.base import clone
from sklearn.model_selection import StratifiedKFold
from sklearn.utils import _safe_indexing

from cellfab.host.kernels.threads import using_cores
from cellfab.host.learn.ridge import fit_ridge
from cellfab.host.reservoir.classifier import ReservoirClassifier
from cellfab.model import Reservoir
from cellfab.model.front_ends import CellEncoder

RAW, ENCODER, FULL = "raw input", "encoder alone", "full model"
_FOLDS = 5
_ENOUGH_ROWS = 1000
"""No further fold is trained once this many samples have been held out."""


@dataclass(frozen=True)
class Ablation:
    """Validation accuracy and number of features for each arm, and what they come to."""

    accuracy: dict[str, float]
    n_features: dict[str, int]
    n_validation: int
    p_value: float
    """Of an exact McNemar test of the full model against the better of the other two."""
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
    estimator: ReservoirClassifier, X: Any, y: Any, *, validation: tuple[Any, Any] | None = None
) -> Ablation:
    """Train copies of a reservoir classifier with and without its cells, and compare them.

    The arms are ridge regression on the raw input, the encoder alone with as many features as the
    full model (or as it can give), and the full model. They are scored on `validation`, a pair
    (X, y), or else on stratified folds of the data.
    """
    if not isinstance(estimator, ReservoirClassifier):
        raise ValueError(f"ablate takes a ReservoirClassifier, got a {type(estimator).__name__}")
    if estimator.steps == 0:
        raise ValueError("with steps=0 there are no cells to take away: raise steps")
    splits = _folds(X, np.asarray(y)) if validation is None else [(X, y, *validation)]
    results = [_compare(estimator, *split) for split in splits]
    right = {arm: np.concatenate([hits[arm] for hits, _ in results]) for arm in results[0][0]}
    return Ablation.of(right, results[0][1])


def without_cells(fitted: ReservoirClassifier) -> ReservoirClassifier:
    """An unfitted copy that has no cells, and more planes to make up for their features."""
    reservoir = fitted.model_.circuit
    assert isinstance(reservoir, Reservoir)
    first, front = reservoir.groups[0], fitted.model_.front
    changes: dict[str, Any] = {"steps": 0}
    if fitted.kind != "flat":
        changes["n_channels"] = sum(group.n_channels for group in reservoir.groups)
    if fitted.kind == "image":
        changes["pool"] = first.pool
    if isinstance(front, CellEncoder) and fitted.encoder in ("auto", "thermometer"):
        levels = int(np.bincount(front.columns).max()) // (fitted.redundancy or 1)
        if levels > 1:
            changes["n_levels"] = min(levels * first.n_channels, 1024)
    return clone(fitted).set_params(**changes)


def _folds(X: Any, y: np.ndarray) -> list[tuple[Any, Any, Any, Any]]:
    largest = int(np.unique(y, return_counts=True)[1].max(initial=0))
    if largest < 2:
        raise ValueError("too few samples to hold any out: pass validation=(X, y)")
    splitter = StratifiedKFold(min(_FOLDS, largest), shuffle=True, random_state=0)
    splits = list(splitter.split(y, y))
    return [
        (_safe_indexing(X, train), y[train], _safe_indexing(X, held), y[held])
        for train, held in splits[: -(-_ENOUGH_ROWS // len(splits[0][1]))]
    ]


def _compare(
    estimator: ReservoirClassifier, X: Any, y: Any, X_held: Any, y_held: Any
) -> tuple[dict[str, np.ndarray], dict[str, int]]:
    """For each arm, which held-out samples it gets right and how many features it has."""
    full = clone(estimator).fit(X, y)
    models = {ENCODER: without_cells(full).fit(X, y), FULL: full}
    raw, raw_held = _raw(full, X, X_held)
    targets = (np.ravel(y)[:, None] == full.classes_).astype(float)
    with using_cores(full.n_jobs):
        weights, bias, _, _ = fit_ridge(
            lambda rows: raw[rows].astype(np.float32),
            targets,
            raw.shape[1],
            alpha=None,
            standardise=True,
            rng=np.random.default_rng(0),
        )
    predicted = {RAW: full.classes_[(raw_held @ weights.T + bias).argmax(axis=1)]}
    predicted |= {arm: model.predict(X_held) for arm, model in models.items()}
    sizes = {RAW: raw.shape[1]} | {arm: m.model_.circuit.n_features for arm, m in models.items()}
    return {arm: labels == np.ravel(y_held) for arm, labels in predicted.items()}, sizes


def _raw(fitted: ReservoirClassifier, X: Any, X_held: Any) -> tuple[np.ndarray, np.ndarray]:
    """The values before any threshold, with the gaps filled as the model fills them."""
    front = fitted.model_.front
    if not isinstance(front, CellEncoder):
        return fitted.samples(X), fitted.samples(X_held)
    raw, held = (
        np.nan_to_num(fitted._validate(each) - front.fill.astype(float)) for each in (X, X_held)
    )
    ranges = np.ptp(raw, axis=0)
    ranges[ranges == 0] = np.inf
    return raw / ranges, held / ranges
