"""Lays out part of a CORPSE network for drawing: a few outputs, and all that they read."""

from dataclasses import dataclass

import numpy as np

from cellfab.model import THRESHOLD, Comparator, FrontEnd, Model, Network, Scaling
from cellfab.model.scaling import Kind

_MOST_NODES = 66
_MOST_OUTPUTS = 8
_ROW, _LEFT, _WIDTH = 24, 250, 480


@dataclass(frozen=True)
class Node:
    x: float
    y: float
    rule: int | None
    """The cell's rule, or None if the node is an input."""
    caption: str
    """An input's test, or the classes whose pattern has this output set."""


@dataclass(frozen=True)
class Drawing:
    nodes: list[Node]
    wires: list[tuple[Node, Node]]
    height: int
    outputs_shown: int
    outputs: int


def draw_network(model: Model) -> Drawing:
    assert isinstance(model.circuit, Network) and isinstance(model.readout, Comparator)
    network, patterns = model.circuit, model.readout.patterns
    names = model.score_names
    shown: dict[int, None] = {}
    voters: dict[int, str] = {}
    count = min(_MOST_OUTPUTS, max(4, model.n_classes))
    for output in ((np.arange(count) + 0.5) / count * network.n_features).astype(int).tolist():
        node = int(network.outputs[output])
        cone = _cone(network, node)
        if shown and len(shown | cone) > _MOST_NODES:
            continue
        shown |= cone
        labels = [names[index] for index in np.flatnonzero(patterns[: model.n_ranked, output])]
        if n_novelty := np.count_nonzero(patterns[model.n_ranked :, output]):
            labels.append(f"{n_novelty} novelty scores")
        voters[node] = ", ".join(labels[:3]) + ", ..." * (len(labels) > 3) or "no score"

    sources = {n: [s for s in _sources(network, n) if s in shown] for n in sorted(shown)}
    depth: dict[int, int] = {}
    for node, read in sources.items():
        depth[node] = max((depth[s] + 1 for s in read), default=int(node >= network.n_inputs))
    deepest = max(1, *depth.values())
    depth |= {node: deepest for node in voters if not any(node in s for s in sources.values())}
    layers = [[node for node in shown if depth[node] == d] for d in range(deepest + 1)]
    height = _ROW * max(map(len, layers))
    placed = {}
    for d, layer in enumerate(layers):
        for row, node in enumerate(layer):
            x, y = _LEFT + _WIDTH * d / deepest, height * (row + 0.5) / len(layer)
            if node < network.n_inputs:
                caption = _test(network, model.front, node)
                placed[node] = Node(
                    x, y, None, caption + f": {voters[node]}" if node in voters else caption
                )
            else:
                rule = int(network.rules[node - network.n_inputs])
                placed[node] = Node(x, y, rule, voters.get(node, ""))
    wires = [(placed[source], placed[node]) for node in shown for source in sources[node]]
    return Drawing(list(placed.values()), wires, height, len(voters), network.n_features)


def _sources(network: Network, node: int) -> list[int]:
    return [] if node < network.n_inputs else network.sources[node - network.n_inputs].tolist()


def _cone(network: Network, output: int) -> dict[int, None]:
    """The nodes that an output depends on, depth first, as far as there is room."""
    found: dict[int, None] = {}
    waiting = [output]
    while waiting and len(found) < _MOST_NODES:
        if (node := waiting.pop()) not in found:
            found[node] = None
            waiting += _sources(network, node)
    return found


def _test(network: Network, front: FrontEnd, node: int) -> str:
    """An input's comparison, in the units of the user's column."""
    column, level = int(network.columns[node]), int(network.thresholds[node])
    scaling = front.conversion
    assert isinstance(scaling, Scaling)
    name = front.column_names[column] if front.column_names else f"x[{column}]"
    name = name if len(name) <= 24 else name[:23] + "\u2026"
    if network.bits[node] != THRESHOLD:
        return f"bit {network.bits[node]} of {name}"
    match scaling.kind[column]:
        case Kind.BIT:
            return name if front.binarize is None else f"{name} > {front.binarize:g}"
        case Kind.INTEGER:
            return f"{name} > {level}"
        case Kind.AFFINE:
            return f"{name} > {(level + 0.5) / scaling.gain[column] + scaling.offset[column]:.4g}"
    knots = scaling.knots[np.count_nonzero(scaling.kind[:column] == Kind.RANK)]
    return f"{name} > {knots[np.clip(level, 0, len(knots) - 1)]:.4g}"
