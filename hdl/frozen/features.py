"""From a sample's columns to features: encoder, cells and pools, all in parallel."""

from collections import defaultdict

import numpy as np

from cellfab.hdl.frozen.arithmetic import Number, any_of, at_least, popcount, weighted_sum
from cellfab.hdl.frozen.netlist import ZERO, A, B, Bits, C, Netlist, Wire
from cellfab.model import THRESHOLD, Group, Network, Reservoir

WORD_BITS = 16


def network_features(net: Netlist, network: Network, columns: list[Bits]) -> list[Number]:
    """`columns` holds each value of the sample in 16-bit two's complement."""
    inputs = list(zip(network.columns.tolist(), network.bits.tolist(), strict=True))
    nodes = [columns[column][bit] for column, bit in inputs]
    compared = defaultdict(list)
    for node, (column, bit) in enumerate(inputs):
        if bit == THRESHOLD:
            compared[column].append(node)
    for column, members in compared.items():
        above = exceeds(net, columns[column], network.thresholds[members].tolist())
        for node, wire in zip(members, above, strict=True):
            nodes[node] = wire
    for (a, b, c), rule in zip(network.sources.tolist(), network.rules.tolist(), strict=True):
        nodes.append(net.lut(rule, nodes[c], nodes[b], nodes[a]))
    return [_feature(nodes[node]) for node in network.outputs]


def reservoir_features(net: Netlist, reservoir: Reservoir, columns: list[Bits]) -> list[Number]:
    features = []
    for group in reservoir.groups:
        planes = _planes(net, group, columns)
        rows = [_evolve(net, group, c, planes[c % len(planes)]) for c in range(group.n_channels)]
        for window in _windows(group):
            for row in rows:
                cells = [row[position] for position in window]
                counted = group.pool == "count"
                features.append(popcount(net, cells) if counted else _feature(any_of(net, cells)))
    return features


def exceeds(net: Netlist, word: Bits, thresholds: list[int]) -> list[Wire]:
    """Whether a signed word is above each threshold.

    The bits that lie above all the thresholds are looked at once, for all of them.
    """
    *magnitude, sign = word
    bounds = [threshold + 1 for threshold in thresholds]
    width = min(max(map(abs, bounds)).bit_length(), len(magnitude))
    low, high = tuple(magnitude[:width]), magnitude[width:]
    far_above = any_of(net, high)
    far_below = any_of(net, [net.lut(~A, bit) for bit in high])
    return [
        net.lut(~A & (B | C), sign, far_above, at_least(net, low, bound))
        if bound > 0
        else net.lut(~A | (~B & C), sign, far_below, at_least(net, low, bound + 2**width))
        for bound in bounds
    ]


def rough_luts(reservoir: Reservoir, is_bit: np.ndarray, weights: np.ndarray) -> int:
    """A frozen reservoir's size from its shape alone, for one that is too large to lay out."""
    luts, feature_bits = 0.0, []
    for group in reservoir.groups:
        wide = not is_bit[group.start : group.stop].all()
        additions = sum(abs(tap).bit_count() for tap in group.taps.tolist()) - 1
        n_planes = len(set(group.thresholds[: group.n_channels].tolist()))
        encoder = wide * (WORD_BITS * additions + 4 * n_planes)
        window = int(group.region.prod())
        pool = (1.2 if group.pool == "count" else 1 / 3) * (1 - 1 / window)
        luts += group.length * (encoder + group.steps.sum() + pool * group.n_channels)
        feature_bits += [window.bit_length() if group.pool == "count" else 1] * group.n_features
    return round(luts + 1.5 * ((weights != 0) @ np.array(feature_bits)).sum())


def _feature(wire: Wire) -> Number:
    """A constant goes into the offset, where it costs no adder."""
    return Number.of(offset=wire) if wire in (0, 1) else Number.of(wire)


def _planes(net: Netlist, group: Group, columns: list[Bits]) -> list[list[Wire]]:
    thresholds = group.thresholds[: group.n_channels].tolist()
    by_position = []
    for first in range(group.start, group.start + group.length):
        words = [columns[first + k * group.lag] for k in range(len(group.taps))]
        if group.taps.tolist() == [1]:
            by_position.append(exceeds(net, words[0], thresholds))
            continue
        values = [_signed(net, word) for word in words]
        level = weighted_sum(net, zip(group.taps.tolist(), values, strict=True))
        by_position.append([at_least(net, level.bits, t + 1 - level.offset) for t in thresholds])
    return [list(plane) for plane in zip(*by_position, strict=True)]


def _signed(net: Netlist, word: Bits) -> Number:
    *magnitude, sign = word
    if sign == ZERO:
        return Number.of(*magnitude)
    return Number.of(*magnitude, net.invert(sign), offset=-(2 ** len(magnitude)))


def _evolve(net: Netlist, group: Group, channel: int, row: list[Wire]) -> list[Wire]:
    def cell(at: int) -> Wire:
        return row[at % len(row)] if group.edges == "ring" or 0 <= at < len(row) else ZERO

    rule = int(group.rules[channel])
    for d in group.distances[: group.steps[channel]].tolist():
        row = [net.lut(rule, cell(t + d), cell(t), cell(t - d)) for t in range(len(row))]
    return row


def _windows(group: Group) -> list[list[int]]:
    lines = np.arange(group.length).reshape(-1, group.width)
    height, width = group.region.tolist()
    return [
        lines[top : top + height, left : left + width].ravel().tolist()
        for top in range(0, len(lines), height)
        for left in range(0, group.width, width)
    ]
