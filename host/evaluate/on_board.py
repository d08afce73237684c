"""What a model costs on a board, and whether the board agrees with the host."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

import cellfab
from cellfab.boards import get_board
from cellfab.host.data import Dataset
from cellfab.host.evaluate.applying import inputs_for
from cellfab.model import Model, Network, Reservoir
from cellfab.program import compile_model
from cellfab.protocol import BAUD, CRC_BYTES, HEADER_BYTES
from cellfab.wire import WireFormat

_BYTE_S = 10 / BAUD
_COMPARED_S = 0.02
"""Board time for the default comparison; the virtual board takes some 35 times as long."""


@dataclass(frozen=True)
class Cost:
    board: str
    problem: str | None
    """Why the model does not fit, if it does not."""
    usage: dict[str, tuple[int, int]]
    """For each resource, how much the model takes and how much there is."""
    clocks: int | None
    """An estimate for one sample."""
    latency_us: float | None
    link_us: float
    """The time that a sample takes to arrive."""


def cost_on_board(classifier: Any) -> Cost:
    board = classifier.board or "icebreaker"
    model, target = classifier.model_, get_board(board)
    capacity = target.capacity
    sample_bytes = WireFormat(model).sample_bytes
    usage = {
        "bytes a sample": (sample_bytes, capacity.sample_bytes),
        "classes": (model.n_classes, capacity.classes),
    }
    if isinstance(model.circuit, Network):
        usage["nodes"] = model.circuit.n_nodes, capacity.nodes
    link_us = (sample_bytes + HEADER_BYTES + CRC_BYTES + 1) * _BYTE_S * 1e6
    try:
        program = compile_model(model, capacity)
    except ValueError as error:
        return Cost(board, str(error), usage, None, None, link_us)
    usage = {"memory words": (len(program.words), capacity.memory_words), **usage}
    return Cost(board, None, usage, program.clocks, program.clocks / target.clock_hz * 1e6, link_us)


def describe(model: Model) -> str:
    """A model's kind and size, in a phrase."""
    circuit = model.circuit
    if isinstance(circuit, Network):
        return f"CORPSE network of {circuit.n_cells:,} cells on {circuit.n_inputs:,} input bits"
    assert isinstance(circuit, Reservoir)
    channels = sum(group.n_channels for group in circuit.groups)
    return f"ECA reservoir of {channels:,} channels and {circuit.n_features:,} features"


def push_and_compare(classifier: Any, data: Dataset, port: str, count: int | None) -> int:
    """Push, score samples from all through the data on both sides, and return how many."""
    if count is None:
        cost = cost_on_board(classifier)
        sample_s = max(cost.link_us, cost.latency_us or 0) / 1e6
        count = min(200, max(16, math.ceil(_COMPARED_S / sample_s)))
    data = data.take(np.linspace(0, len(data) - 1, min(count, len(data))).astype(int))
    X = inputs_for(classifier, data)
    with cellfab.Device.open(port) as board:
        board.ensure(classifier)
        same = board.decision_function(X) == classifier.decision_function(X)
    if len(wrong := np.flatnonzero(~same.reshape(len(data), -1).all(axis=1))):
        raise cellfab.LinkError(
            f"the scores of the board on {port} differ from the host's for {len(wrong)} of "
            f"{len(data)} samples, first at {data.place(wrong[0])}; flash the bitstream again"
        )
    return len(data)
