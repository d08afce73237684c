"""Rewrites votes of four-input cells as an ordinary network of three-input cells."""

import numpy as np

from cellfab.host.corpse.rewire.pins import FIRST_CHOOSES
from cellfab.host.corpse.rewire.shared_cells import SharedCells
from cellfab.host.corpse.rewire.votes import Votes
from cellfab.host.inference.input_bits import Inputs
from cellfab.model import Comparator, Network


def lower(votes: Votes, inputs: Inputs, shared: SharedCells) -> tuple[Network, Comparator]:
    """Replace each cell with a multiplexer, set by its first pin, and two cells on the other pins.

    Freezing folds the three back into one LUT4.
    """
    *shape, n_cells, _ = votes.sources.shape
    first = 3 * np.arange(n_cells)
    # Hidden cell j, named ~j, is now cell 3j.
    pins = np.where(votes.sources < 0, ~(3 * ~votes.sources), votes.sources)
    choice = np.stack(np.broadcast_arrays(pins[..., 0], ~(first + 1), ~(first + 2)), axis=-1)
    sources = np.stack([choice, pins[..., 1:], pins[..., 1:]], axis=-2)
    rules = np.stack(np.broadcast_arrays(FIRST_CHOOSES, votes.rules >> 8, votes.rules & 255), -1)
    narrow = Votes(sources.reshape(*shape, -1, 3), rules.reshape(*shape, -1))
    return narrow.network(inputs, shared)
