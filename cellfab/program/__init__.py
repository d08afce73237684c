"""Lays a model out in a board's memory."""

from typing import NamedTuple

import numpy as np

from cellfab.capacity import Capacity
from cellfab.model import Comparator, Linear, Model, Network, Reservoir, Ring
from cellfab.model.conversions import CellEncoder
from cellfab.program.assembler import Assembler, require_fit
from cellfab.program.network import assemble_network
from cellfab.program.reservoir import assemble_reservoir
from cellfab.program.ring import assemble_ring
from cellfab.program.words import WATCHDOG_CLOCKS, Op
from cellfab.wire import WireFormat

_CURES = {
    Network: "lower n_cells",
    Reservoir: "lower n_channels or the weights' bits",
    Ring: "keep fewer generations, or lower the weights' bits",
}


class Program(NamedTuple):
    words: np.ndarray
    sample_bytes: int
    result_bytes: int
    clocks: int
    """An estimate for one sample, which leaves out waits for a reservoir's readout."""


def compile_model(model: Model, capacity: Capacity) -> Program:
    """Raises a ValueError that says what overflows, by how much, and which setting to lower."""
    wire, asm = WireFormat(model), Assembler()
    require_fit("classes", model.n_classes, capacity.classes, "merge or drop classes")
    require_fit("bytes a sample", wire.sample_bytes, capacity.sample_bytes, "use fewer columns")
    match model.circuit, model.readout:
        case Network() as network, Comparator() as comparator:
            assemble_network(asm, network, comparator, wire, capacity)
        case Reservoir() as reservoir, Linear() as linear:
            assemble_reservoir(asm, reservoir, linear, wire, capacity)
        case Ring() as ring, Linear() as linear:
            assemble_ring(asm, ring, linear, wire, capacity)
    asm.instruction(Op.END)
    # A flat reservoir has no n_channels to lower: its channels are its generations.
    is_flat = isinstance(model.front.conversion, CellEncoder)
    cure = "lower steps, or use fewer columns or levels" if is_flat else _CURES[type(model.circuit)]
    require_fit("words of memory", asm.address, capacity.memory_words, cure)
    require_fit("clocks a sample", asm.clocks, WATCHDOG_CLOCKS // 2, cure)
    return Program(asm.words(), wire.sample_bytes, wire.result.itemsize, asm.clocks)
