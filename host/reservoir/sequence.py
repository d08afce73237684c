"""A reservoir with a memory: one ring that keeps its state through a sequence of inputs."""

from contextlib import suppress
from dataclasses import replace
from numbers import Real
from typing import Any, Literal

import numpy as np
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from cellfab.boards import capacity_of
from cellfab.host.kernels import sparse
from cellfab.host.kernels.automaton import advance
from cellfab.host.kernels.threads import blocks, using_cores
from cellfab.host.learn.estimator import ModelEstimator
from cellfab.host.learn.quantise import quantise
from cellfab.host.learn.ridge import fit_ridge
from cellfab.model import Linear, Model, Ring, Scaling
from cellfab.model.base import require_in
from cellfab.program import compile_model

_ROUNDING_ROWS = 8192
_BLOCK_FEATURES = 2**24


class SequenceReservoir(ModelEstimator):
    """Each input goes into mapped cells of a ring, which takes some steps; ridge reads them.

    X holds bits, as (sequences, time, inputs), or as (n, inputs) for sequences of one step. y holds
    the wanted bits in the same layout, with outputs in place of inputs.

    Parameters
    ----------
    rule : int
        Wolfram's number.
    steps : int
        Generations for each input, called I in the literature.
    redundancy : int
        Random maps of the inputs, R in the literature. Each has a stretch of the ring to itself.
    width : int
        Cells in a stretch, so the ring has `redundancy * width`.
    cell_map : array of shape (inputs,) or (inputs, redundancy), optional
        The cells of each input, in place of random maps. The ring keeps its size.
    injection : {"overwrite", "xor"}
    span : (int, int), optional
        The first and last generation that are read, from 1 to `steps`. By default, as many of the
        last as fit the board.
    alpha : float
        The ridge penalty.
    bits : {4, 8}
        Of a weight.
    board : str or None
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : Model
        The integer model, which a board runs bit for bit.
    """

    n_features_in_: int

    def __init__(
        self,
        *,
        rule: int = 90,
        steps: int = 8,
        redundancy: int = 8,
        width: int = 40,
        cell_map: Any = None,
        injection: Literal["overwrite", "xor"] = "overwrite",
        span: tuple[int, int] | None = None,
        alpha: float = 1.0,
        bits: int = 8,
        board: str | None = "icebreaker",
        random_state: Any = None,
    ) -> None:
        self.rule = rule
        self.steps = steps
        self.redundancy = redundancy
        self.width = width
        self.cell_map = cell_map
        self.injection = injection
        self.span = span
        self.alpha = alpha
        self.bits = bits
        self.board = board
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "SequenceReservoir":
        """Train the readout on every step of every sequence."""
        for name in ("steps", "redundancy", "width"):
            require_in(name, getattr(self, name), range(1, 2**20))
        require_in("bits", self.bits, (4, 8))
        if not (isinstance(self.alpha, Real) and 0 <= self.alpha < 1e30):
            raise ValueError(f"alpha must be a number from 0 up, got {self.alpha!r}")
        inputs, targets = _sequences(X, "X"), _targets(X, y)
        n_inputs, n_outputs = inputs.shape[2], targets.shape[2]
        front = Scaling.of_integers(np.ones(n_inputs, bool))
        ring = self._ring(front, n_outputs)
        features = _features(ring, inputs).reshape(-1, ring.n_features)
        with using_cores(None):
            weights, bias, _, _ = fit_ridge(
                features.__getitem__,
                targets.reshape(-1, n_outputs) - 0.5,
                ring.n_features,
                alpha=self.alpha,
                standardise=False,
                rng=np.random.default_rng(0),
            )
            seen = features[:: -(-len(features) // _ROUNDING_ROWS)]
            readout, _ = quantise(weights, bias, seen, bits=self.bits, damping=0.0)
        self.model_, self.n_features_in_ = Model(front, ring, readout), n_inputs
        return self

    def samples(self, X: Any) -> np.ndarray:
        """The int16 samples that a board takes, shape (sequences, time, inputs)."""
        return self._validate(X).astype(np.int16)

    def transform(self, X: Any) -> np.ndarray:
        """The generations that the readout sees, in X's layout with cells in place of inputs."""
        inputs = self._validate(X)
        return _like(X, _features(self._parts()[0], inputs))

    def decision_function(self, X: Any) -> np.ndarray:
        """Integer scores, in X's layout with outputs in place of inputs."""
        inputs = self._validate(X)
        ring, readout = self._parts()
        n_outputs, time = len(readout.bias), inputs.shape[1]
        weights = np.zeros((ring.n_features + 7, sparse.whole_vectors(n_outputs)), np.int8)
        weights[: ring.n_features, :n_outputs] = readout.weights.T
        sums = np.zeros((len(inputs), time, weights.shape[1]), np.int32)
        for rows in blocks(len(inputs), max(1, _BLOCK_FEATURES // (time * ring.n_features))):
            features = _features(ring, inputs[rows]).reshape(-1, ring.n_features)
            octets = np.packbits(features, axis=1, bitorder="little")
            sparse.add_scores(octets, weights, sums[rows].reshape(len(octets), -1))
        return _like(X, sums[..., :n_outputs] + readout.bias)

    def predict(self, X: Any) -> np.ndarray:
        """Output bits: 1 where the score is above zero."""
        return (self.decision_function(X) > 0).astype(np.uint8)

    def score(self, X: Any, y: Any) -> float:
        """The share of sequences in which every output is right at every step."""
        targets = _targets(X, y)
        predicted = self.predict(X).reshape(*targets.shape[:2], -1)
        if predicted.shape != targets.shape:
            raise ValueError(f"y has {targets.shape[2]} outputs, not {predicted.shape[2]}")
        return float((predicted == targets).all(axis=(1, 2)).mean())

    def _parts(self) -> tuple[Ring, Linear]:
        ring, readout = self.model_.circuit, self.model_.readout
        assert isinstance(ring, Ring) and isinstance(readout, Linear)
        return ring, readout

    def _validate(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        inputs = _sequences(X, "X")
        if inputs.shape[2] != self.n_features_in_:
            raise ValueError(f"X has {inputs.shape[2]} inputs, not {self.n_features_in_}")
        return inputs

    def _cell_map(self, n_inputs: int) -> np.ndarray:
        if self.cell_map is not None:
            if len(self.cell_map) != n_inputs:
                raise ValueError(f"cell_map has {len(self.cell_map)} inputs, and X has {n_inputs}")
            return np.reshape(self.cell_map, (n_inputs, -1))
        if n_inputs > self.width:
            raise ValueError(f"width {self.width} has no room for {n_inputs} inputs: raise it")
        rng = check_random_state(self.random_state)
        maps = [rng.permutation(self.width)[:n_inputs] for _ in range(self.redundancy)]
        return np.transpose(maps) + self.width * np.arange(self.redundancy)

    def _ring(self, front: Scaling, n_outputs: int) -> Ring:
        ring = Ring(
            size=self.redundancy * self.width,
            rule=self.rule,
            steps=self.steps,
            cell_map=self._cell_map(len(front.kind)),
            injection=self.injection,
            span=np.array((1, self.steps) if self.span is None else self.span),
        )
        capacity = None if self.board is None else capacity_of(self.board)
        if self.span is not None or capacity is None:
            return ring
        for kept in range(min(self.steps, capacity.nodes // ring.size), 0, -1):
            shorter = replace(ring, span=np.array([self.steps + 1 - kept, self.steps]))
            # Weights of all ones take the most memory.
            weights = np.full((n_outputs, shorter.n_features), -1)
            with suppress(ValueError):
                readout = Linear(weights, np.zeros(n_outputs, int), self.bits)
                compile_model(Model(front, shorter, readout), capacity)
                return shorter
        raise ValueError(
            f"a ring of {ring.size:,} cells, {self.steps:,} steps and {n_outputs} outputs does not "
            "fit the board: make it smaller, or set board=None"
        )


def _features(ring: Ring, inputs: np.ndarray) -> np.ndarray:
    """The golden model's features for each sequence, shape (sequences, time, features)."""
    first, last = ring.span.tolist()
    cells = np.zeros((len(inputs), ring.size), np.uint8)
    features = np.empty((*inputs.shape[:2], ring.n_features), np.uint8)
    kept = np.empty((len(inputs), last + 1 - first, ring.size), np.uint8)
    for time in range(inputs.shape[1]):
        before = cells[:, ring.cell_map] if ring.injection == "xor" else 0
        cells[:, ring.cell_map] = before ^ inputs[:, time, :, None]
        advance(cells, ring.rule, last, kept)
        features[:, time] = kept.reshape(len(inputs), -1)
        if last < ring.steps:
            advance(cells, ring.rule, ring.steps - last, kept[:, :0].copy())
    return features


def _sequences(bits: Any, name: str) -> np.ndarray:
    bits = np.asarray(bits)
    if bits.ndim not in (2, 3) or not bits.size:
        raise ValueError(f"{name} must be (sequences, time, bits) or (n, bits), got {bits.shape}")
    if (stray := (bits != 0) & (bits != 1)).any():
        raise ValueError(f"{name} must hold only 0 and 1, got {bits[stray][:1].tolist()[0]!r}")
    return bits.astype(np.uint8).reshape(len(bits), -1, bits.shape[-1])


def _targets(X: Any, y: Any) -> np.ndarray:
    """A lone output may come without an axis of its own."""
    steps, y = np.shape(X)[:-1], np.asarray(y)
    if steps not in (y.shape, y.shape[:-1]):
        raise ValueError(f"y has shape {y.shape}, but X asks for {(*steps, 'outputs')}")
    return _sequences(y.reshape(*steps, -1), "y")


def _like(X: Any, values: np.ndarray) -> np.ndarray:
    return values[:, 0] if np.ndim(X) == 2 else values
