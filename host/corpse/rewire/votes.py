"""Votes: small trees of cells, each of which adds to one class's score when it fires."""

from typing import NamedTuple

import numpy as np

from cellfab.host.corpse.prune import prune
from cellfab.host.corpse.rewire.shared_cells import SharedCells
from cellfab.host.inference.input_bits import Inputs
from cellfab.model import Comparator, Network


class Votes(NamedTuple):
    """The wiring and rules of all classes' votes.

    Cell 0 of a vote is its output. Pin p of cell j reads cell `fan_in * j + 1 + p` if the vote has
    that many cells, and an input otherwise.
    """

    sources: np.ndarray
    """Shape (classes, votes, cells, fan-in): an input's index, or `~j` for the vote's cell j."""
    rules: np.ndarray
    """Shape (classes, votes, cells). Pin 0 is the highest bit of the index into a rule."""

    @classmethod
    def at_random(
        cls, shape: tuple[int, int, int, int], n_inputs: int, rng: np.random.Generator
    ) -> "Votes":
        """Draw a random wiring, in which every cell passes on its first pin."""
        n_cells, fan_in = shape[2:]
        child = np.arange(1, n_cells * fan_in + 1).reshape(n_cells, fan_in)
        sources = np.where(child < n_cells, ~child, rng.integers(n_inputs, size=shape))
        half = 2 ** (fan_in - 1)
        return cls(sources, np.full(shape[:3], (2**half - 1) << half))

    def network(self, inputs: Inputs, shared: SharedCells) -> tuple[Network, Comparator]:
        """Build the pruned network of votes with fan-in 3, and its block patterns.

        The votes' inputs are numbered through `inputs` and then `shared`.
        """
        n_classes, n_votes, n_cells = self.rules.shape
        first = len(inputs.columns) + len(shared.rules)
        roots = first + n_cells * np.arange(1, n_classes * n_votes + 1) - 1
        sources = self.sources.reshape(-1, n_cells, 3)
        sources = np.where(sources < 0, roots[:, None, None] - ~sources, sources)
        # A network's cells read earlier ones only, so each tree is laid out leaves first.
        sources = np.concatenate([shared.sources, sources[:, ::-1].reshape(-1, 3)])
        rules = np.concatenate([shared.rules, self.rules[..., ::-1].ravel()])
        patterns = np.repeat(np.eye(n_classes, dtype=bool), n_votes, axis=1)
        return prune(Network(*inputs, sources, rules, roots)), Comparator(patterns, "hamming")
