"""The scikit-learn estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted, validate_data

from cellfab.boards import capacity_of
from cellfab.host.corpse import solvers
from cellfab.host.corpse.settings import check_settings
from cellfab.host.inference import network as inference
from cellfab.host.inference.input_bits import Encoder, Inputs, PackedEncoder
from cellfab.host.kernels.threads import using_cores
from cellfab.host.learn import checks
from cellfab.host.learn.estimator import IntegerClassifier
from cellfab.model import Comparator, Network, Scaling, Tally


class CorpseClassifier(IntegerClassifier):
    """A network of three-input cells whose outputs are compared with a pattern for each class.

    A setting left at None follows from the solver and the data's shape. One that the solver
    cannot honour is refused.

    Parameters
    ----------
    n_cells : int, optional
        The most cells that the network may have; pruning leaves fewer.
    solver : {"rewire", "ga"}
        Coordinate descent with a rule for each cell, or the paper's genetic algorithm.
    max_luts : int, optional
        Size the model for a frozen circuit of so many LUT4. For `rewire`.
    layers : int, optional
        Layers of cells. For `rewire`, the depth of each vote's full ternary tree, at most 4.
    skip_connections, bias : bool, optional
        Whether a cell may read any earlier layer, and constant cells. Only `ga` can do without.
    patterns : {"block", "random"} or array of shape (n_classes, n_outputs), optional
        What the outputs should be for each class. `rewire` needs "block".
    similarity : {"hamming", "jaccard"}, optional
        Hamming for `rewire` and Jaccard for `ga` unless set.
    rule : int, optional
        The Wolfram rule of every cell, 110 unless set. For `ga`.
    coding : {"thresholds", "bits"}
        Whether cells read comparisons of the columns, or the bits of their int16 values.
    n_thresholds : int, optional
        The most thresholds on one column.
    shifts : int
        Also train on the images moved by up to so many pixels in each direction.
    image_shape : (height, width), optional
        What `shifts` needs to know of flat rows. X may have shape (n, height, width) instead.
    cells_per_vote, step, margin, sweeps, batch_size : optional
        For `rewire`: the size of a vote's tree, the logits that a vote is worth, the logits taken
        off the true class, the passes over all votes, and the samples that decide one visit.
    fitness : {"count", "margin"}, optional
        For `ga`: the paper's count of correct answers, or a smooth measure of the lead.
    population, generations, mutation_rate : optional
        For `ga`.
    board : str or None
        Default sizes shrink to fit this board.
    n_jobs : int, optional
        Threads; None is every core. The model does not depend on it.
    verbose : bool
        Show a progress bar on stderr.
    random_state : int, RandomState or None
        The source of all randomness.

    Attributes
    ----------
    model_ : Model
        The integer model, which a board runs bit for bit.
    history_ : dict of lists
        Training accuracy, and loss or fitness, after each sweep or generation.
    input_shape_ : tuple
        The shape of one sample at `fit`.
    """

    def __init__(
        self,
        n_cells: int | None = None,
        *,
        solver: str = "rewire",
        max_luts: int | None = None,
        layers: int | None = None,
        skip_connections: bool | None = None,
        bias: bool | None = None,
        patterns: Any = None,
        similarity: str | None = None,
        rule: int | None = None,
        coding: str = "thresholds",
        n_thresholds: int | None = None,
        shifts: int = 0,
        image_shape: tuple[int, int] | None = None,
        cells_per_vote: int | None = None,
        step: float | None = None,
        margin: float | None = None,
        sweeps: int | None = None,
        batch_size: int | None = None,
        fitness: str | None = None,
        population: int | None = None,
        generations: int | None = None,
        mutation_rate: float | None = None,
        board: str | None = "icebreaker",
        n_jobs: int | None = None,
        verbose: bool = False,
        random_state: Any = None,
    ) -> None:
        self.n_cells = n_cells
        self.solver = solver
        self.max_luts = max_luts
        self.layers = layers
        self.skip_connections = skip_connections
        self.bias = bias
        self.patterns = patterns
        self.similarity = similarity
        self.rule = rule
        self.coding = coding
        self.n_thresholds = n_thresholds
        self.shifts = shifts
        self.image_shape = image_shape
        self.cells_per_vote = cells_per_vote
        self.step = step
        self.margin = margin
        self.sweeps = sweeps
        self.batch_size = batch_size
        self.fitness = fitness
        self.population = population
        self.generations = generations
        self.mutation_rate = mutation_rate
        self.board = board
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> "CorpseClassifier":
        """Train on a table, in which NaN is a missing value, or on images (n, height, width)."""
        settings = self.get_params(deep=False)
        check_settings(settings)
        given = {name: value for name, value in settings.items() if value is not None}
        capacity = None if self.board is None else capacity_of(self.board)
        checks.refuse_missing_labels(y)
        X, image_shape = _flatten(X)
        X, y = validate_data(self, X, y, ensure_all_finite=False)
        checks.refuse_infinity(X, getattr(self, "feature_names_in_", None))
        self.input_shape_ = self._sample_shape(image_shape)
        y = self._learn_classes(y)

        rng = checks.generator_of(self.random_state)
        request = solvers.Request(given, capacity, rng, self.verbose)
        with using_cores(self.n_jobs):
            self.model_, self.logit_scale_, self.history_ = solvers.solve(
                X, y, self.input_shape_, request
            )
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The most similar class. A tie goes to the first in `classes_`."""
        best = self._on_columns(inference.winners, X)
        return self.classes_[best]

    def predict_packed(self, octets: Any) -> np.ndarray:
        """`predict` for a model of 0/1 columns, from `np.packbits(X, axis=1)`."""
        check_is_fitted(self, "model_")
        scaling, network, _ = self._parts()
        if not scaling.is_bit.all():
            raise ValueError("predict_packed needs a model fitted on 0/1 columns: use predict")
        octets, width = np.asarray(octets), -(-self.n_features_in_ // 8)
        if octets.dtype != np.uint8 or octets.shape[1:] != (width,):
            raise ValueError(
                f"expected np.packbits(X, axis=1), {width} uint8 to a row, "
                f"got {octets.dtype} of shape {octets.shape}"
            )
        best = self._run(inference.winners, octets, PackedEncoder(Inputs.of(network)))
        return self.classes_[best]

    def _tally(self, X: Any) -> Tally:
        return self._on_columns(inference.tally, X)

    def _on_columns(self, infer: Callable[..., Any], X: Any) -> Any:
        check_is_fitted(self, "model_")
        scaling, network, _ = self._parts()
        return self._run(infer, self._validate(X), Encoder(scaling, Inputs.of(network)))

    def _run(
        self, infer: Callable[..., Any], rows: np.ndarray, encoder: Encoder | PackedEncoder
    ) -> Any:
        _, network, comparator = self._parts()
        with using_cores(self.n_jobs):
            return infer(network, comparator, rows, encoder)

    def _parts(self) -> tuple[Scaling, Network, Comparator]:
        front, circuit, readout = self.model_.front, self.model_.circuit, self.model_.readout
        assert isinstance(front, Scaling) and isinstance(circuit, Network)
        assert isinstance(readout, Comparator)
        return front, circuit, readout

    def _validate(self, X: Any) -> np.ndarray:
        X, image_shape = _flatten(X)
        if image_shape and len(self.input_shape_) == 2 and image_shape != tuple(self.input_shape_):
            raise ValueError(
                f"X holds images of shape {image_shape}: resize them to {tuple(self.input_shape_)}"
            )
        X = validate_data(self, X, reset=False, ensure_all_finite=False)
        checks.refuse_infinity(X, getattr(self, "feature_names_in_", None))
        return X

    def _sample_shape(self, found: tuple[int, ...]) -> tuple[int, ...]:
        shape = found or (self.n_features_in_,)
        if self.image_shape is not None:
            shape = checks.checked_image_shape(self.image_shape, shape)
        if self.shifts and len(shape) != 2:
            raise ValueError(
                "shifts needs images: pass X as (n, height, width), or set image_shape"
            )
        return shape


def _flatten(X: Any) -> tuple[Any, tuple[int, ...]]:
    """Images as rows, and their shape; anything else as it is, and ()."""
    if isinstance(X, list | tuple):
        X = np.asarray(X)
    if isinstance(X, np.ndarray) and X.ndim == 3:
        return X.reshape(len(X), X.shape[1] * X.shape[2]), X.shape[1:]
    return X, ()
