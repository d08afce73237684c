"""Removes the cells and inputs that no output depends on."""

import numpy as np

from cellfab.model import Network

_PIN_BITS = ((4, 0x0F), (2, 0x33), (1, 0x55))
"""For each pin, its bit in the index into a rule, and the minterms in which it is 0."""


def prune(network: Network) -> Network:
    """A network with the same features, and only the nodes that they depend on.

    A pin that its rule ignores does not count as a reader, and a hidden cell that only passes on
    one pin is replaced by that pin's source.
    """
    n_inputs = network.n_inputs
    rules, sources = network.rules, network.sources
    matters = np.stack([(rules >> bit ^ rules) & low > 0 for bit, low in _PIN_BITS], axis=1)

    stand_in = np.arange(network.n_nodes)
    for pin, (_, low) in enumerate(_PIN_BITS):
        wires = np.flatnonzero(rules == 255 - low)
        stand_in[n_inputs + wires] = sources[wires, pin]
    while (stand_in != (further := stand_in[stand_in])).any():
        stand_in = further
    sources = stand_in[sources]

    live = np.zeros(network.n_nodes, bool)
    reached = network.outputs
    while len(reached):
        live[reached] = True
        cells = reached[reached >= n_inputs] - n_inputs
        read = sources[cells][matters[cells]]
        reached = np.unique(read[~live[read]])
    # Even a network of constants has one input, for its ignored pins to name.
    live[0] |= not live[:n_inputs].any()

    number = np.cumsum(live) - 1
    inputs, cells = live[:n_inputs], live[n_inputs:]
    return Network(
        network.columns[inputs],
        network.thresholds[inputs],
        network.bits[inputs],
        np.where(matters, number[sources], 0)[cells],
        rules[cells],
        number[network.outputs],
    )
