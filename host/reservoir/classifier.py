"""The reservoir classifier."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from cellfab.boards import capacity_of
from cellfab.host.inference.reservoir import extractor_of
from cellfab.host.kernels.threads import using_cores
from cellfab.host.learn.estimator import ModelClassifier
from cellfab.host.learn.examples import Examples
from cellfab.host.learn.progress import progress
from cellfab.host.learn.readouts import fit_readout
from cellfab.host.learn.sgd import Schedule
from cellfab.host.learn.training_data import class_indices
from cellfab.host.reservoir import images
from cellfab.host.reservoir.base import ReservoirBase
from cellfab.host.reservoir.budget import Budget
from cellfab.host.reservoir.selection import counts_do_better, select_channels
from cellfab.model import BoardSpec, Classes, Group, Images, Model, Reservoir

_SHIFTED_SIDE = 16
"""In a smaller image, one pixel is too far to move."""
_SELECTION_SAMPLES = 1000


@dataclass(eq=False, repr=False, kw_only=True)
class ReservoirClassifier(ModelClassifier, ReservoirBase):
    """Elementary cellular automata under a linear readout, in integers that a board can run.

    Parameters
    ----------
    kind : {"flat", "image", "series"}
        "flat" encodes a row of any values as one ring of cells, and reads it with its next
        generations. "image" takes (n, height, width), binary or grey. "series" takes (n, time),
        (n, channels, time), or a list of series that differ in length.
    n_channels : int, optional
        Image and series: automata, each with its own rule. By default, as many as help and fit.
    rule : int, optional
        One Wolfram rule for every cell. By default 94 if flat, and otherwise random ones.
    steps : int
        The most generations that a channel takes; 0 leaves the encoder alone.
    encoder : {"auto", "round", "thermometer", "simexp16", "simexp32", "simexp64"}
        Flat: how values become cells. "auto" is a thermometer code, or rounding for a wide row.
    n_levels : int, optional
        Flat: thresholds on each column of a thermometer code.
    redundancy : int, optional
        Flat: join so many random maps of the cells in the ring.
    pool : {"any", "count"}, optional
        Image: look for patterns in squares, or count them. By default a validation split decides.
    image_shape : (int, int), optional
        Image: the shape of samples that come as flat rows, which are otherwise taken as square.
    shifts : int, optional
        Image: also train on copies moved by up to so many pixels. By default 1, for any-pooled
        images of at least 16 x 16 and a readout other than ridge.
    select : bool, optional
        Image: draw twice the channels and keep the better half. By default, from 1,000 samples up.
    normalise : bool
        Series: give each channel of each series mean 0 and deviation 1, on the host.
    readout : {"auto", "ridge", "svm", "softmax"}
        "auto" is ridge over counts and softmax over bits.
    bits : {4, 8}, optional
        Of a weight. By default 8 over counts and 4 over bits.
    alpha : float, optional
        The ridge penalty. By default, the one with the least leave-one-out error.
    epochs : int, optional
        Of the softmax and SVM readouts over bits.
    binarize : float, optional
        Read each value as 1 if it is above this level and as 0 otherwise, in every later call too.
    board : str or None
        Default sizes shrink to fit this board.
    n_jobs : int, optional
        Threads; by default one a core. The model does not depend on it.
    verbose : bool
        Show progress on stderr.
    random_state : int, RandomState or None

    Attributes
    ----------
    model_ : Model
        The integer model, which a board runs bit for bit.
    classes_ : ndarray
    input_shape_ : tuple
        Of one training sample.
    history_ : dict
        The mean loss of each epoch, for a readout that has epochs.
    """

    tag = "reservoir-classifier"

    shifts: int | None = None
    select: bool | None = None
    readout: str = "auto"
    bits: int | None = None
    alpha: float | None = None
    epochs: int | None = None
    board: str | BoardSpec | None = "icebreaker"
    verbose: bool = False

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Draw the reservoir and train its readout. NaN in X is a missing value."""
        raw = self._checked_input(X)
        capacity = None if self.board is None else capacity_of(self.board)
        (labels, indices), rng = class_indices(y, len(raw.X)), self._generator()
        budget = Budget(capacity, len(labels), self.bits or 4)

        with using_cores(self.n_jobs):
            conversion = self._fit_conversion(raw, budget, rng)
            examples = Examples(conversion(raw.X), indices, len(labels))
            if isinstance(conversion, Images):
                groups = self._choose_image_groups(examples, conversion, budget, rng)
                views = images.shifted_views(conversion, self._shifts(conversion, groups[0].pool))
                examples = replace(examples, views=views)
            else:
                groups = self._draw_groups(examples.samples, conversion, budget, rng)
            reservoir = Reservoir(tuple(groups))
            schedule = Schedule.for_examples(examples, self.epochs)
            with progress("Training", schedule.epochs, verbose=self.verbose) as advance:
                readout, logit_scale, history = fit_readout(
                    extractor_of(reservoir),
                    examples,
                    readout=self.readout,
                    bits=self.bits or (8 if groups[0].pool == "count" else 4),
                    schedule=schedule,
                    alpha=self.alpha,
                    rng=rng,
                    advance=advance,
                )
        front, head = raw.front_end(conversion), Classes(labels, logit_scale)
        self.model_ = Model(
            front, reservoir, readout, head, training=self._training_record(history)
        )
        return self

    def _choose_image_groups(
        self, examples: Examples, conversion: Images, budget: Budget, rng: np.random.Generator
    ) -> list[Group]:
        survey = images.Survey.of(examples.samples, conversion, budget)
        design = examples.samples, survey, self._cells, budget
        if self.pool == "count":
            return images.draw_count_groups(*design, rng)
        select = len(examples.samples) >= _SELECTION_SAMPLES if self.select is None else self.select
        families = images.draw_any_groups(*design, spares=int(select), rng=rng)
        groups = [family[0] for family in families]
        if self.pool is None:
            counting = images.draw_count_groups(*design, rng)
            if counts_do_better(groups, counting, examples, is_sparse=survey.is_sparse, rng=rng):
                return counting
        return select_channels(families, examples, rng) if len(families[0]) > 1 else groups

    def _shifts(self, conversion: Images, pool: str) -> int:
        if self.shifts is not None:
            return self.shifts
        return int(
            min(conversion.grid) >= _SHIFTED_SIDE and pool == "any" and self.readout != "ridge"
        )
