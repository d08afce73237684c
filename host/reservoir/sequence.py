"""A reservoir with a memory: one ring that keeps its state through a sequence of inputs."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import check_random_state

from cellfab.host.inference.ring import ring_features
from cellfab.host.kernels.threads import using_cores
from cellfab.host.learn.estimator import ModelEstimator
from cellfab.host.learn.linear.quantise import quantise
from cellfab.host.learn.linear.ridge import fit_ridge
from cellfab.host.learn.settings import Interval, Setting, check_settings
from cellfab.host.learn.training_data import checked_weights, class_weights
from cellfab.model import BitSequences, BoardSpec, Linear, Model, Ring
from cellfab.model.arrays import as_bits
from cellfab.program import compile_model

_ROUNDING_ROWS = 8192
_SETTINGS = {
    **dict.fromkeys(("steps", "redundancy", "width"), Setting(range(1, 2**20))),
    "alpha": Setting(Interval(0, 1e30)),
}


@dataclass(eq=False, repr=False, kw_only=True)
class SequenceReservoir(ModelEstimator):
    """A ring of cells that keeps its state through a sequence, under a ridge readout.

    Each input bit is written into its own cells, the ring takes `steps` generations, and the
    readout sees those generations.

    X holds bits, as (sequences, time, inputs), or as (n, inputs) for sequences of one step. y holds
    the wanted bits in the same layout, with outputs in place of inputs, and so do
    `predict` and `decision_function`. An output is 1 where its score is above zero.

    Parameters
    ----------
    rule : int
        The Wolfram rule of every cell.
    steps : int
        Generations for each input, called I in the literature.
    redundancy : int
        Random maps of the inputs, R in the literature. Each has a stretch of the ring to itself.
    width : int
        Cells in each stretch, so that the ring has `redundancy * width` cells.
    cell_map : array of shape (inputs,) or (inputs, redundancy), optional
        The cells of each input, in place of random maps. The ring keeps its size.
    injection : {"overwrite", "xor"}
        Whether an input replaces its cells or is XORed into them.
    span : (int, int), optional
        The first and last generation that are read, from 1 to `steps`. By default, as many of the
        last as fit the board.
    alpha : float
        The ridge penalty.
    bits : {4, 8}
        Width of each readout weight.
    class_weight : dict or "balanced", optional
        The weights of the wanted bits 0 and 1. "balanced" gives both the same sum in each output.
    board : str or None
        The default `span` shrinks to fit this board.
    random_state : int, RandomState or None
        Seeds the random maps.

    Attributes
    ----------
    model_ : Model
        The integer model, which a board runs bit for bit.
    """

    tag = "sequence-reservoir"

    rule: int = 90
    steps: int = 8
    redundancy: int = 8
    width: int = 40
    cell_map: Any = None
    injection: Literal["overwrite", "xor"] = "overwrite"
    span: tuple[int, int] | None = None
    alpha: float = 1.0
    bits: int = 8
    class_weight: dict[int, float] | str | None = None
    board: str | BoardSpec | None = "icebreaker"
    random_state: Any = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Train the readout on every step of every sequence. Each sequence has one weight."""
        check_settings(self, _SETTINGS)
        inputs, targets = as_bits(X, "X"), _targets(X, y)
        weights = checked_weights(sample_weight, len(inputs))
        inputs, targets, weights = (each[weights > 0] for each in (inputs, targets, weights))
        conversion, n_outputs = BitSequences(inputs.shape[-1]), targets.shape[-1]
        ring = self._ring(conversion, n_outputs)
        features = ring_features(ring, inputs).reshape(-1, ring.n_features)
        with using_cores(None):
            step_weights = np.repeat(weights, len(features) // len(inputs))
            slopes, bias = self._solve(features, targets.reshape(-1, n_outputs), step_weights)
            seen = features[:: -(-len(features) // _ROUNDING_ROWS)]
            readout, _ = quantise(slopes, bias, seen, bits=self.bits, damping=0.0)
        self.model_ = replace(
            Model.of(conversion, ring, readout), training=self._training_record({})
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the generations that the readout sees, as X with cells in place of inputs."""
        inputs, ring = self.samples(X), self.model_.circuit
        assert isinstance(ring, Ring)
        return ring_features(ring, inputs)

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        """Integer scores, in X's layout with outputs in place of inputs."""
        return self._fitted_model().decision(self._tally(X))

    def score(self, X: ArrayLike, y: ArrayLike) -> float:
        """Return the share of sequences in which every output is right at every step."""
        targets, predicted = _targets(X, y), self.predict(X)
        if predicted.shape != targets.shape:
            raise ValueError(f"y has {targets.shape[-1]} outputs, not {predicted.shape[-1]}")
        return float((predicted == targets).reshape(len(targets), -1).all(axis=1).mean())

    def _solve(
        self, features: np.ndarray, targets: np.ndarray, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return float weights and biases. With class weights, each output has its own fit."""
        fits = []
        for bits in np.hsplit(targets, 1 if self.class_weight is None else targets.shape[1]):
            mass = weights
            if self.class_weight is not None and np.ptp(bits):
                wanted = bits[:, 0].astype(int)
                mass = mass * class_weights(self.class_weight, np.arange(2), wanted, mass)[wanted]
                mass *= weights.sum() / mass.sum()
            fit = fit_ridge(
                features.__getitem__,
                bits - 0.5,
                features.shape[1],
                alpha=self.alpha,
                standardise=False,
                rng=np.random.default_rng(0),
                sample_weight=mass,
            )
            fits.append(fit)
        return np.vstack([fit.weights for fit in fits]), np.hstack([fit.bias for fit in fits])

    def _cell_map(self, n_inputs: int) -> np.ndarray:
        """The cells that each input is written into, a row for each input."""
        if self.cell_map is not None:
            if len(self.cell_map) != n_inputs:
                raise ValueError(f"cell_map has {len(self.cell_map)} inputs, and X has {n_inputs}")
            return np.reshape(self.cell_map, (n_inputs, -1))
        if n_inputs > self.width:
            raise ValueError(f"width {self.width} has no room for {n_inputs} inputs: raise it")
        rng = check_random_state(self.random_state)
        maps = [rng.permutation(self.width)[:n_inputs] for _ in range(self.redundancy)]
        return np.transpose(maps) + self.width * np.arange(self.redundancy)

    def _ring(self, conversion: BitSequences, n_outputs: int) -> Ring:
        """The ring with the stated `span`, or else with the longest one that fits the board."""
        ring = Ring(
            size=self.redundancy * self.width,
            rule=self.rule,
            steps=self.steps,
            cell_map=self._cell_map(conversion.n_bits),
            injection=self.injection,
            span=np.array((1, self.steps) if self.span is None else self.span),
        )
        capacity = self._capacity()
        if self.span is not None or capacity is None:
            return ring
        for kept in range(min(self.steps, capacity.nodes // ring.size), 0, -1):
            shorter = replace(ring, span=np.array([self.steps + 1 - kept, self.steps]))
            # Weights of all ones take the most memory.
            weights = np.full((n_outputs, shorter.n_features), -1)
            with suppress(ValueError):
                readout = Linear(weights, np.zeros(n_outputs, int), self.bits)
                compile_model(Model.of(conversion, shorter, readout), capacity)
                return shorter
        raise ValueError(
            f"a ring of {ring.size:,} cells, {self.steps:,} steps and {n_outputs} outputs does not "
            "fit the board: make it smaller, or set board=None"
        )


def _targets(X: ArrayLike, y: ArrayLike) -> np.ndarray:
    """Return y as bits in the layout of X. A single output may come without an axis of its own."""
    steps, y = np.shape(X)[:-1], np.asarray(y)
    if steps not in (y.shape, y.shape[:-1]):
        raise ValueError(f"y has shape {y.shape}, but X asks for {(*steps, 'outputs')}")
    return as_bits(y.reshape(*steps, -1), "y")
