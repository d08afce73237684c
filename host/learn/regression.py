"""What both regressors do around their engine: scale the targets, drop wild ones, make the head."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from sklearn.metrics import r2_score

from cellfab.host import inference
from cellfab.host.kernels.threads import thread_count
from cellfab.host.learn.training_data import RawInput, weighted_targets
from cellfab.model import Comparator, FrontEnd, Linear, Model, Network, Reservoir, Values
from cellfab.model.heads import N_LEVELS

_FAR = 5
"""A target is far if it is this many times further from the median than four fifths of them."""
_EXPLAINED = 0.2
"""Far targets stay if a model that saw them reaches this R² on held-out samples."""
_FORESEEN = 2
"""A far target is foreseen if a model that did not see it puts it this many times further out."""
_GAP = 20
"""A tail ends where the next target is this many times further from the median."""
_FEWEST_IN_TAIL = 3
_FEWEST_TO_JUDGE = 12


class Targets(NamedTuple):
    """Training samples, their targets as (samples, outputs), and their weights."""

    raw: RawInput
    y: np.ndarray
    weights: np.ndarray

    def take(self, rows: np.ndarray) -> "Targets":
        return Targets(self.raw.take(rows), self.y[rows], self.weights[rows])


Trained = tuple[Model, dict[str, list[float]]]
"""A model, and its training curves."""
Engine = Callable[[Targets], Trained]
"""Trains on targets of mean 0 and deviation 1, and makes its model with `value_model`."""


def fit_values(engine: Engine, raw: RawInput, y: Any, sample_weight: Any) -> Trained:
    """Train on the y and weights of a call to `fit`. The model answers in the units of y."""
    raw, values, weights = weighted_targets(raw, y, sample_weight)
    # X is binarised already, and the models that are run on it here must not do so again.
    given = Targets(replace(raw, binarize=None), values.reshape(len(values), -1), weights)
    cleaned = _without_outliers(engine, given)
    model, history = _in_units(engine, given._replace(y=cleaned))
    names = list(getattr(y, "columns", [getattr(y, "name", None)]))
    names = names if all(isinstance(name, str) for name in names) else []
    head = replace(_head(model), is_scalar=values.ndim == 1, names=tuple(names))
    history["outliers"] = (cleaned != given.y).sum(axis=0).tolist()
    return replace(model, front=replace(model.front, binarize=raw.binarize), head=head), history


def value_model(
    front: FrontEnd,
    circuit: Network | Reservoir,
    readout: Comparator | Linear,
    gain: np.ndarray,
    data: Targets,
) -> tuple[Model, float]:
    """Complete a model whose scores are worth `gain` each, and return its mean squared error too.

    The offsets cancel the mean error. The first score is centred, so that the training samples
    light more than half of the levels. A network grows by one cell for that, and by at most as
    many outputs as the first score has.
    """
    head = Values(offset=0 * gain, gain=gain, level_shift=0, is_scalar=False)
    uncentred = Model(front, circuit, readout, head)
    scores = inference.tally(uncentred, data.raw.X, n_jobs=thread_count()).scores
    errors = data.y - gain * scores
    offset = np.average(errors, axis=0, weights=data.weights)
    loss = np.average(np.square(errors - offset).mean(axis=1), weights=data.weights)

    low, high = np.quantile(scores[:, 0], (0.002, 0.998))
    centre = round((low + high) / 2)
    offset[0] += gain[0] * centre
    head = replace(head, offset=offset, level_shift=(int(high - low) // N_LEVELS).bit_length())
    return Model(front, *_with_constant(circuit, readout, -centre), head), float(loss)


def _with_constant(
    circuit: Network | Reservoir, readout: Comparator | Linear, constant: int
) -> tuple[Network | Reservoir, Comparator | Linear]:
    """Add a constant to the first score. A comparator has no bias, so a bias cell votes for it."""
    is_first = np.arange(readout.shape[0]) == 0
    if isinstance(readout, Linear):
        return circuit, replace(readout, bias=readout.bias + constant * is_first)
    assert isinstance(circuit, Network)
    network = replace(
        circuit,
        sources=np.vstack([circuit.sources, [0, 0, 0]]),
        rules=np.append(circuit.rules, 255 * (constant > 0)),
        outputs=np.append(circuit.outputs, np.full(abs(constant), circuit.n_nodes)),
    )
    votes = np.repeat(is_first[:, None], abs(constant), axis=1)
    return network, replace(readout, patterns=np.hstack([readout.patterns, votes]))


def _head(model: Model) -> Values:
    assert isinstance(model.head, Values)
    return model.head


def _in_units(engine: Engine, data: Targets) -> Trained:
    """Train on standardised targets, and give the head their own units."""
    size = np.abs(data.y).max(axis=0).clip(min=1e-300)  # Dividing first keeps the squares finite.
    mean = np.average(data.y / size, axis=0, weights=data.weights)
    centred = data.y / size - mean
    spread = np.sqrt(np.average(centred**2, axis=0, weights=data.weights)).clip(min=1e-15)
    model, history = engine(data._replace(y=centred / spread))
    head = _head(model)
    offset, gain = (mean + spread * head.offset) * size, spread * head.gain * size
    return replace(model, head=replace(head, offset=offset, gain=gain)), history


def _without_outliers(engine: Engine, data: Targets) -> np.ndarray:
    """The targets, with the far ones replaced by predictions if they only do harm.

    A long tail that X explains is worth learning, and a glitch or a code such as 9999 is not. Two
    trial models, with and without the far targets, tell them apart on held-out samples.
    """
    median = np.median(data.y, axis=0)
    distances = np.abs(data.y - median)
    # Ties with the median are left out, or a target that is mostly zero would be all outliers.
    bulk = np.array([np.quantile(each[each > 0], 0.8, method="lower") for each in distances.T])
    is_far = distances > _FAR * bulk
    if not is_far.any() or len(is_far) < _FEWEST_TO_JUDGE:
        return data.y
    # Every third sample is held out, in an order that gives both sides their share of far ones.
    order = np.argsort(-(distances / bulk).max(axis=1), kind="stable")
    held, kept = order[1::3], np.sort(np.delete(order, slice(1, None, 3)))

    def trial(y: np.ndarray, rows: np.ndarray = kept) -> np.ndarray:
        model, _ = _in_units(engine, data._replace(y=y).take(rows))
        return inference.predict(model, data.raw.X, n_jobs=thread_count())

    y, weights = data.y[held], data.weights[held]
    with_far = trial(data.y)[held]
    is_far &= r2_score(y, with_far, sample_weight=weights, multioutput="raw_values") < _EXPLAINED
    if not is_far.any():
        return data.y
    without = trial(np.where(is_far, median, data.y))
    harm = weights @ (np.abs(with_far - y) - np.abs(without[held] - y))
    is_far &= harm > 0
    if not is_far.any():
        return data.y

    # In a steep tail a few samples decide both errors above. So two more trials, each on half the
    # samples and with clipped targets, ask only whether X tells which samples are far.
    clipped = data.y.clip(median - _FAR * bulk, median + _FAR * bulk)
    even, odd = np.sort(order[::2]), np.sort(order[1::2])
    expected = trial(clipped, even)
    expected[even] = trial(clipped, odd)[even]
    in_tail = is_far & _in_tail((data.y - median) / bulk, (expected - median) / bulk)
    has_tail = in_tail.sum(axis=0) >= np.maximum(is_far.sum(axis=0) / 2, _FEWEST_IN_TAIL)
    return np.where(is_far & ~(has_tail & in_tail), np.where(has_tail, expected, without), data.y)


def _in_tail(y: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Which targets were foreseen, with no wide gap before them. Both are in `_FAR`'s measure."""
    rising = np.sort(np.abs(y), axis=0).clip(min=_FAR)
    beyond_gap = np.where(rising[1:] > _GAP * rising[:-1], rising[1:], np.inf).min(axis=0)
    return (np.sign(y) * expected > _FORESEEN) & (np.abs(y) < beyond_gap)
