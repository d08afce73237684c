"""The ReCA paper's reservoir: a row of encoded cells and its next generations, all as features."""

import numpy as np

from cellfab.capacity import MAX_LENGTH
from cellfab.host.reservoir.budget import Budget
from cellfab.model import Group
from cellfab.model.conversions import CellEncoder
from cellfab.model.reservoir import MAX_CHANNELS, N_PLANES

ENCODERS = ("auto", "round", "thermometer", "simexp16", "simexp32", "simexp64")
_MAX_LEVELS = 16
_USUAL_CELLS = 1024
"""A thermometer code has fewer levels rather than grow past this."""
_QUANTILE_ROWS = 10_000


def default_levels(n_columns: int, steps: int, redundancy: int, budget: Budget) -> int:
    """The most thermometer levels that are of use and fit, and at least one."""
    for levels in range(_MAX_LEVELS, 1, -1):
        cells = levels * n_columns * redundancy
        fits = budget.fitting([cells], steps + 1, "any")
        if fits and levels * n_columns <= _USUAL_CELLS and cells <= MAX_LENGTH:
            return levels
    return 1


def fit_encoder(
    X: np.ndarray, encoder: str, n_levels: int, redundancy: int | None, rng: np.random.Generator
) -> CellEncoder:
    """Learn thresholds. With a `redundancy`, lay out that many shuffled copies of the cells."""
    low, high = (np.nan_to_num(extreme.reduce(X).astype(float)) for extreme in (np.fmin, np.fmax))
    rows = X[:: -(-len(X) // _QUANTILE_ROWS)]
    fill = _medians(rows, low)
    if encoder.startswith("simexp"):
        n_levels = int(encoder.removeprefix("simexp"))
        shares = (np.arange(n_levels) + 0.5) / n_levels
        cuts = [low.min() * (1 - shares) + high.max() * shares] * X.shape[1]
    elif encoder == "round" or (encoder == "auto" and n_levels == 1):
        # Columns that all start from one value, as pixels do, are taken to share a range.
        top = high.max() if low.min() == low.max() else high
        are_bits = np.isin([low, high], (0, 1)).all(axis=0)
        cuts = list(np.where(are_bits & (top <= 1), 0.5, low / 2 + top / 2)[:, None])
    else:
        cuts = [_thermometer(column, n_levels) for column in rows.T.astype(float)]
    columns = np.repeat(np.arange(X.shape[1]), [len(each) for each in cuts])
    thresholds, count = np.concatenate(cuts), len(columns)
    flips = rng.integers(2 if encoder.startswith("simexp") else 1, size=count)
    cells = np.arange(count)
    if redundancy is not None:
        cells = np.concatenate([rng.permutation(count) for _ in range(redundancy)])
    return CellEncoder(columns[cells], thresholds[cells], flips[cells], fill)


def flat_group(n_cells: int, rule: int, steps: int) -> Group:
    """Channel k is generation k of the ring."""
    assert steps < MAX_CHANNELS
    return Group(
        start=0,
        length=n_cells,
        taps=np.array([1]),
        lag=1,
        thresholds=np.zeros(N_PLANES, int),
        rules=np.full(steps + 1, rule),
        steps=np.arange(steps + 1),
        distances=np.ones(steps, int),
        edges="ring",
        pool="any",
        width=n_cells,
        region=np.array([1, 1]),
    )


def _medians(rows: np.ndarray, otherwise: np.ndarray) -> np.ndarray:
    ordered = np.sort(rows, axis=0, kind="stable")
    known = len(rows) - np.isnan(ordered).sum(axis=0)
    return np.where(known, ordered[(known - 1) // 2, np.arange(rows.shape[1])], otherwise)


def _thermometer(column: np.ndarray, n_levels: int) -> np.ndarray:
    """Cuts halfway between distinct values: all of them if they are few, else at quantiles."""
    values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
    if np.isin(values, (0, 1)).all():
        return np.array([0.5])
    if len(values) == 1:
        return values
    cuts = values[:-1] / 2 + values[1:] / 2
    if len(cuts) <= n_levels:
        return cuts
    ranks = np.arange(1, n_levels + 1) * counts.sum() / (n_levels + 1)
    return np.unique(cuts[np.searchsorted(counts.cumsum(), ranks).clip(max=len(cuts) - 1)])
