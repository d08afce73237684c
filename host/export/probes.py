"""Samples that exercise a frozen circuit, and the golden model's results for them."""

import numpy as np

from cellfab.hdl.frozen import Circuit
from cellfab.model import Network, Reservoir
from cellfab.model.base import INT16
from cellfab.sim import golden


def probing_samples(circuit: Circuit, count: int) -> np.ndarray:
    """Samples with values on and just above the thresholds, and extremes. Later rows lie higher."""
    rng = np.random.default_rng(0)
    model, widths = circuit.model, circuit.sample.widths
    low = np.where(widths == 16, INT16[0], 0)
    high = low + 2**widths - 1
    samples = np.empty((count, len(widths)), np.int16)
    # Rows of every density reach more classes than rows that are all half full.
    tilt = np.exp(np.linspace(2, -1.5, count))
    for column in range(len(widths)):
        if isinstance(model.circuit, Network):
            edges = model.circuit.thresholds[model.circuit.columns == column]
        else:
            assert isinstance(model.circuit, Reservoir)
            edges = np.concatenate([group.thresholds for group in model.circuit.groups])
        anywhere = rng.integers(low[column], high[column], 2, endpoint=True)
        values = np.r_[edges, edges + 1, anywhere, low[column], high[column]]
        values = np.unique(values.clip(low[column], high[column]))
        samples[:, column] = values[(rng.random(count) ** tilt * len(values)).astype(int)]
    return samples


def expected_results(circuit: Circuit, samples: np.ndarray) -> list[int]:
    """The result word for each sample, by the golden model."""
    tally = golden.tally(circuit.model, samples)
    return circuit.result.pack(golden.winner(circuit.model, tally), tally)
