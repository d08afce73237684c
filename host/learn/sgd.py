"""Softmax and linear SVM readouts over packed bits, by stochastic gradient descent."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cellfab.host.inference.reservoir import Extractor
from cellfab.host.kernels import sparse
from cellfab.host.kernels.threads import blocks
from cellfab.host.learn.examples import Examples

_CHUNK = 8192
"""Augmented examples whose features exist at a time."""


class Schedule(NamedTuple):
    epochs: int
    rate: float = 4.0
    """The first step's size, in units of a sample's squared distance from the mean."""
    margin: float = 4.0
    """Taken off the true class's score while training."""
    dropout_halvings: int = 2
    """A feature is dropped with probability 2 ** -this."""

    @classmethod
    def for_examples(cls, examples: Examples, epochs: int | None) -> "Schedule":
        """Small sets take more epochs, and so do augmented ones, as an epoch shows one view."""
        usual = min(max(8, 100_000 // len(examples.samples)), 40)
        return cls(epochs or usual * (3 if examples.n_views > 1 else 1))


def fit_sgd(
    extractor: Extractor,
    examples: Examples,
    schedule: Schedule,
    *,
    hinge: bool = False,
    rng: np.random.Generator,
    advance: Callable[..., None] = lambda note: None,
) -> tuple[np.ndarray, np.ndarray, list[float]]:
    """Float weights (classes, features), biases, and the mean loss of each epoch."""
    n, n_classes = len(examples.samples), examples.n_classes
    stored = extractor(examples.samples)[0] if examples.views is None else None
    some = rng.permutation(n)[:2048]
    seen = extractor(examples.samples[some])[0] if stored is None else stored[some]
    kept = 1 - 0.5**schedule.dropout_halvings
    mean = np.unpackbits(seen, axis=1, bitorder="little").mean(axis=0, dtype=np.float32) * kept
    spread = max(float(mean @ (1 - mean)), 1.0)

    weights = _aligned_zeros(len(mean), sparse.whole_vectors(n_classes + 1))
    weights[:, -1] = mean
    bias = np.zeros(n_classes)
    noise = rng.integers(256, size=(schedule.dropout_halvings, 2**14 + seen.shape[1]), dtype="u1")
    masks = np.bitwise_or.reduce(noise)

    def descend(octets: np.ndarray, labels: np.ndarray, order: np.ndarray, done: int) -> float:
        remaining = 1 - (done + np.arange(len(order))) / (schedule.epochs * n)
        rates, starts = remaining * schedule.rate / spread, rng.integers(2**14, size=len(order))
        settings = masks, starts, float(schedule.margin), hinge
        return sparse.descend(octets, labels, order, rates, *settings, weights, bias, spread / 100)

    losses = []
    for epoch in range(schedule.epochs):
        order, loss = rng.permutation(n), 0.0
        if stored is not None:
            loss = descend(stored, examples.labels, order, epoch * n)
        for part in blocks(n if stored is None else 0, _CHUNK):
            rows = order[part]
            views, done = rng.integers(examples.n_views, size=len(rows)), epoch * n + part.start
            octets, _ = extractor(examples.take(views * n + rows))
            loss += descend(octets, examples.labels[rows], np.arange(len(rows)), done)
        losses.append(loss / n)
        advance(f"loss {losses[-1]:.3f}")
    learnt = weights[extractor.slots, :n_classes].T.astype(float)
    return learnt * kept, bias - learnt @ mean[extractor.slots], losses


def _aligned_zeros(n_rows: int, n_columns: int) -> np.ndarray:
    """Rows that straddled cache lines would double the memory traffic."""
    room = np.zeros(n_rows * n_columns + 16, np.float32)
    skip = -room.ctypes.data % 64 // 4
    return room[skip : skip + n_rows * n_columns].reshape(n_rows, n_columns)
