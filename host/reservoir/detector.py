"""The reservoir estimator for anomalies."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from cellfab.boards import capacity_of
from cellfab.host.kernels.threads import using_cores
from cellfab.host.learn.estimator import ModelDetector
from cellfab.host.learn.novelty.levels import even_thresholds
from cellfab.host.learn.novelty.sizes import check_request, novelty_scores
from cellfab.host.reservoir.base import ReservoirBase
from cellfab.host.reservoir.design.constraints import Constraints
from cellfab.host.reservoir.novelty.scores import fit_detector
from cellfab.model import BoardSpec, CellEncoder, Reservoir, arrays

_WIDEST_TABLE = 64
"""With kind="auto", a longer row whose values have no names is taken for a series."""
_CODE_BITS = range(1024, 0, -16)
"""The lengths that a table's code may have."""


@dataclass(eq=False, repr=False)
class ReservoirDetector(ModelDetector, ReservoirBase):
    """Finds anomalies by how far a reservoir's features lie from those of normal samples.

    `predict` gives 1 for a normal sample and -1 for an anomaly. `score_samples` is higher for a
    more normal sample.

    Parameters
    ----------
    kind : {"auto", "flat", "image", "series"}
        As for `ReservoirClassifier`. "auto" is "image" if `image_shape` or `pool` is set. Otherwise
        it is "series" for (n, axes, time), for series that differ in length, and for rows of more
        than 64 unnamed values, and "flat" for any other table.
    unknown : float
        The share of new normal samples to be called anomalies, above 0 and below 1.
    n_channels, rule, steps, encoder, n_levels, redundancy, image_shape, normalise, binarize
        As for `ReservoirClassifier`.
    pool : {"any", "count"}, optional
        Image: whether a feature says that a channel fires anywhere in a region, or how often,
        which is the default.
    board : str or None
        Default sizes shrink to fit this board. None lifts the limits.
    n_jobs : int, optional
        The number of threads, by default one for each core. The model does not depend on it.
    verbose : bool
        Show progress on stderr.
    random_state : int, RandomState or None
        Seeds the channels and the readout.

    Attributes
    ----------
    model_ : Model
        The integer model, which a board runs bit for bit.
    offset_ : float
        Samples whose `score_samples` is below this are anomalies.
    input_shape_ : tuple
        The shape of one training sample.
    """

    tag = "reservoir-detector"

    kind: str = "auto"
    _: KW_ONLY
    unknown: float = 0.01
    board: str | BoardSpec | None = "icebreaker"
    verbose: bool = False

    def fit(self, X: ArrayLike, y: Any = None) -> Self:
        """Train on normal samples in the order of their recording. NaN is a missing value."""
        kind = self._kind_for(X) if self.kind == "auto" else self.kind
        design = replace(self, kind=kind, pool=self.pool or ("count" if kind == "image" else None))
        raw, rng = design._checked_input(X), self._generator()
        check_request(self.unknown, len(raw.X))
        capacity = None if self.board is None else capacity_of(self.board)
        bits = 4 if kind == "flat" or self.pool == "any" else 8
        settings = self.n_channels, self.steps, self.rule
        constraints = Constraints(*settings, capacity, 0, bits, novelty_scores(capacity))
        with using_cores(self.n_jobs):
            conversion = design._fit_conversion(raw, constraints, rng)
            if isinstance(conversion, CellEncoder) and not self._has_stated_code():
                conversion = _evenly_spaced(conversion, np.asarray(raw.X), constraints)
            front = raw.front_end(conversion)
            groups = design._draw_groups(front.convert(raw.X), conversion, constraints, rng)
            model = fit_detector(
                front,
                Reservoir(tuple(groups)),
                raw.X,
                np.zeros(len(raw.X), int),
                bits=bits,
                share=self.unknown,
                capacity=capacity,
                rng=rng,
                verbose=self.verbose,
            )
        self.model_ = replace(model, training=self._training_record({}))
        return self

    def _kind_for(self, X: ArrayLike) -> str:
        """The kind that a stated setting calls for, or else the one that suits X."""
        if self.image_shape is not None or self.pool is not None:
            return "image"
        if self._has_stated_code():
            return "flat"
        if self.normalise or self.n_channels or arrays.is_ragged(X):
            return "series"
        shape = arrays.as_numbers(X).shape
        is_long = shape[1] > _WIDEST_TABLE and not arrays.column_names(X)
        return "series" if len(shape) > 2 or is_long else "flat"

    def _has_stated_code(self) -> bool:
        return (self.encoder, self.n_levels, self.redundancy) != ("auto", None, None)


def _evenly_spaced(encoder: CellEncoder, X: np.ndarray, constraints: Constraints) -> CellEncoder:
    """A code that measures distance. A classifier's follows the quantiles, and misses the tails."""
    n_channels = constraints.steps + 1
    n_bits = next((n for n in _CODE_BITS if constraints.n_fitting([n], n_channels, "any")), 1)
    cuts = even_thresholds(np.where(np.isnan(X), encoder.fill, X), n_bits)
    columns = np.repeat(np.arange(len(cuts)), list(map(len, cuts)))
    return CellEncoder(columns, np.concatenate(cuts), np.zeros_like(columns), encoder.fill)
