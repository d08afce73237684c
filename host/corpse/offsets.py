"""Shifts a network's decisions towards its heavier classes.

A network that fits every training sample takes no notice of their weights. The comparator has no
offsets to make up for that, so some votes are made constant: a heavy class's always fire, and a
light one's never do.
"""

from dataclasses import replace

import numpy as np

from cellfab.host.corpse.prune import prune
from cellfab.host.corpse.training_set import Examples
from cellfab.model import Comparator, Model, Network

_STRENGTHS = (0.01, 0.02, 0.04, 0.06, 0.09, 0.13, 0.2, 0.3)
"""The share of a class's votes that is made constant, for each unit of its log weight."""
_MOST = 0.5


def candidate_offsets(examples: Examples) -> list[np.ndarray]:
    """Offsets to try, as each class's share of constant votes. Negative shares never fire."""
    logs = np.log(np.bincount(examples.y, examples.weights) / np.bincount(examples.y))
    logs -= (logs.max() + logs.min()) / 2
    return [np.clip(strength * logs, -_MOST, _MOST) for strength in _STRENGTHS if logs.max() > 0.01]


def with_offsets(model: Model, offsets: np.ndarray) -> Model:
    """A model of the rewiring solver, with these shares of its votes made constant."""
    network, comparator = model.circuit, model.readout
    assert isinstance(network, Network) and isinstance(comparator, Comparator)
    rules = network.rules.copy()
    for pattern, share in zip(comparator.patterns, offsets, strict=True):
        cells = network.outputs[pattern] - network.n_inputs
        rules[cells[: round(abs(share) * len(cells))]] = 255 * (share > 0)
    return replace(model, circuit=prune(replace(network, rules=rules)))
