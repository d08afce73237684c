"""A CORPSE network: input bits, then cells that each read three earlier nodes."""

from dataclasses import dataclass

import numpy as np

from cellfab.model.base import INT16, Part

THRESHOLD = -1
"""In `Network.bits`: this input compares its column, and does not pick one of its bits."""


@dataclass(frozen=True, eq=False)
class Network(Part, tag="network"):
    """Nodes are numbered inputs first, then cells.

    Input i is `x[columns[i]] > thresholds[i]`, or, unless `bits[i]` is THRESHOLD, that bit of the
    column's two's complement. Cell j is bit `4 * a + 2 * b + c` of `rules[j]`, where a, b and c are
    the nodes `sources[j]`. A bias cell is a cell with rule 0 or 255. The features are the nodes
    `outputs`, which may repeat.
    """

    columns: np.ndarray
    thresholds: np.ndarray
    bits: np.ndarray
    sources: np.ndarray
    rules: np.ndarray
    outputs: np.ndarray

    def __post_init__(self) -> None:
        self._keep_integers("columns", range(2**31), (None,))
        self._keep_integers("thresholds", INT16, (self.n_inputs,))
        self._keep_integers("bits", range(THRESHOLD, 16), (self.n_inputs,))
        self._keep_integers("rules", range(256), (None,))
        if self.n_inputs == 0:
            raise ValueError("a network needs at least one input")
        self._keep_integers("sources", range(self.n_nodes), (self.n_cells, 3))
        self._keep_integers("outputs", range(self.n_nodes), (None,))
        if (self.sources >= np.arange(self.n_inputs, self.n_nodes)[:, None]).any():
            raise ValueError("a cell may read only nodes that come before it")

    def __str__(self) -> str:
        return f"CORPSE network of {self.n_cells:,} cells on {self.n_inputs:,} input bits"

    @property
    def n_inputs(self) -> int:
        return len(self.columns)

    @property
    def n_cells(self) -> int:
        return len(self.rules)

    @property
    def n_nodes(self) -> int:
        return self.n_inputs + self.n_cells

    @property
    def n_features(self) -> int:
        return len(self.outputs)

    @property
    def n_values(self) -> int:
        """The length of the shortest sample that has every column that the network reads."""
        return int(self.columns.max()) + 1
