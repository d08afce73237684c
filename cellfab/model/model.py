"""A whole model."""

from dataclasses import dataclass

import numpy as np

from cellfab.model.base import FrontEnd, Part, Tally
from cellfab.model.network import Network
from cellfab.model.readout import Comparator, Linear
from cellfab.model.reservoir import Reservoir
from cellfab.model.ring import Ring


@dataclass(frozen=True, eq=False)
class Model(Part):
    """Everything that decides a score. Classes are indices here; an estimator holds the labels.

    A network goes with a comparator, a reservoir or ring with a linear readout. A ring's scores
    are separate outputs, each of which is 1 where its score is above zero.
    """

    front: FrontEnd
    circuit: Network | Reservoir | Ring
    readout: Comparator | Linear

    def __post_init__(self) -> None:
        readout = Comparator if isinstance(self.circuit, Network) else Linear
        if not isinstance(self.readout, readout):
            raise ValueError(f"a {type(self.circuit).__name__} needs a {readout.__name__} readout")
        if self.n_classes < 1 or self.readout.shape[1] != self.circuit.n_features:
            raise ValueError(
                f"a readout of shape {self.readout.shape} cannot read "
                f"{self.circuit.n_features} features"
            )
        if self.circuit.n_values > len(self.front.is_bit):
            raise ValueError(
                f"the circuit reads {self.circuit.n_values} values, "
                f"but a sample has {len(self.front.is_bit)}"
            )

    @property
    def n_classes(self) -> int:
        return self.readout.shape[0]

    def decision(self, tally: Tally) -> np.ndarray:
        """`decision_function` of a tally: for two classes, the second's lead over the first."""
        similarity = self.readout.similarity(tally)
        if self.n_classes == 2 and not isinstance(self.circuit, Ring):
            return similarity[:, 1] - similarity[:, 0]
        return similarity
