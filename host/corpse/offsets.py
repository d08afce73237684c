"""Shifts a network's decisions towards its heavier classes.

A network that fits every training sample takes no notice of their weights. The comparator has no
offsets to make up for that, so some votes are made constant: a heavy class's always fire, and a
light one's never do.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from cellfab.host.corpse.prune import prune
from cellfab.host.corpse.training_set import Examples
from cellfab.model import Comparator, Model, Network

_STRENGTHS = (0.01, 0.02, 0.04, 0.06, 0.09, 0.13, 0.2, 0.3)
"""The share of a class's votes that is made constant, for each unit of its log weight."""
_MOST = 0.5
_LEAST_RATIO = 1.5
"""Classes whose weights are closer than this are not worth the trials."""


def candidate_offsets(examples: Examples, ids: np.ndarray) -> list[np.ndarray]:
    """Offsets to try, as each class's share of constant votes. Negative shares never fire.

    Rows of equal `ids` are copies, and count as one heavier sample.
    """
    _, y, weights = examples
    logs = np.log(np.bincount(y, weights) / pd.Series(ids).groupby(y).nunique().to_numpy())
    if np.ptp(logs) < np.log(_LEAST_RATIO):
        return []
    logs -= (logs.max() + logs.min()) / 2
    return [np.clip(strength * logs, -_MOST, _MOST) for strength in _STRENGTHS]


def with_offsets(model: Model, offsets: np.ndarray) -> Model:
    """A model of the rewiring solver, with these shares of its votes made constant."""
    network, comparator = model.circuit, model.readout
    assert isinstance(network, Network) and isinstance(comparator, Comparator)
    rules = network.rules.copy()
    for pattern, share in zip(comparator.patterns, offsets, strict=True):
        cells = network.outputs[pattern] - network.n_inputs
        rules[cells[: round(abs(share) * len(cells))]] = 255 * (share > 0)
    return replace(model, circuit=prune(replace(network, rules=rules)))
