"""From int16 samples to features, for each kind of circuit."""

import numpy as np

from cellfab.model import Group, Network, Reservoir, Ring
from cellfab.sim.golden.automaton import apply_rule, generation
from cellfab.sim.golden.encoder import input_bits, planes


def network_features(network: Network, samples: np.ndarray) -> np.ndarray:
    nodes = list(input_bits(network, samples).T)
    for (a, b, c), rule in zip(network.sources, network.rules, strict=True):
        nodes.append(apply_rule(rule, nodes[a], nodes[b], nodes[c]))
    return np.array(nodes)[network.outputs].T


def reservoir_features(reservoir: Reservoir, samples: np.ndarray) -> np.ndarray:
    return np.hstack([pool(group, channels(group, samples)) for group in reservoir.groups])


def channels(group: Group, samples: np.ndarray) -> np.ndarray:
    """Each channel's last generation, shape (samples, channels, length)."""
    cells = planes(group, samples)
    for step, distance in enumerate(group.distances):
        stepped = generation(cells, group.rules[:, None], distance, group.edges)
        cells = np.where(step < group.steps[:, None], stepped, cells)
    return cells


def pool(group: Group, cells: np.ndarray) -> np.ndarray:
    n_lines = group.length // group.width
    counts = cells.reshape(len(cells), group.n_channels, n_lines, group.width).astype(np.int64)
    counts = np.add.reduceat(counts, np.arange(0, n_lines, group.region[0]), axis=2)
    counts = np.add.reduceat(counts, np.arange(0, group.width, group.region[1]), axis=3)
    pooled = counts if group.pool == "count" else np.minimum(counts, 1)
    return np.moveaxis(pooled, 1, -1).reshape(len(cells), group.n_features)


def ring_features(ring: Ring, inputs: np.ndarray) -> np.ndarray:
    """Features after each input of one sequence, shape (inputs, features)."""
    cells = np.zeros(ring.size, np.uint8)
    kept = []
    for bits in (inputs[:, : ring.n_values] > 0).astype(np.uint8):
        before = cells[ring.cell_map] if ring.injection == "xor" else 0
        cells = cells.copy()
        cells[ring.cell_map] = before ^ bits[:, None]
        for step in range(1, ring.steps + 1):
            cells = generation(cells, ring.rule, 1, "ring")
            if ring.span[0] <= step <= ring.span[1]:
                kept.append(cells)
    return np.reshape(kept, (len(inputs), ring.n_features)).astype(np.uint8)
