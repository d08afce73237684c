"""The CORPSE engine: one input or one cell a clock."""

from typing import Any

from amaranth import Cat, Module, Mux, signed
from amaranth.lib.wiring import In, Out

from cellfab.capacity import LANES
from cellfab.hdl.component import Component
from cellfab.hdl.core.encoder import VALUE_LATENCY
from cellfab.hdl.logic import (
    above,
    apply_rule,
    block_ram,
    delayed,
    fields,
    pulses,
    register,
    struct,
)
from cellfab.program.words import CELL, INPUT, INSTRUCTION, NODE_BITS

_CELL_LATENCY = 3
"""Clocks from a cell's word to its value; it is in the node RAM one clock later."""


class NetworkEngine(Component):
    """Evaluates `word` when it `is_input` or `is_cell`, and gives the pattern of a cell that fires.

    The words of one instruction come on consecutive clocks, after a pulse on `begin`.
    """

    begin: Any = In(1)
    instruction: Any = In(struct(INSTRUCTION))
    afresh: Any = In(1)
    word: Any = In(64)
    is_input: Any = In(1)
    is_cell: Any = In(1)
    value: Any = In(signed(16))
    votes: Any = Out(pulses(LANES))
    counts: Any = Out(1)

    def __init__(self, *, nodes: int) -> None:
        self._nodes = nodes
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        cell = fields(CELL, self.word)
        nodes = block_ram(m, "nodes", 1, self._nodes)
        # `stores[k]`: the cell that is k clocks past its word will be kept as a node.
        stores = [self.is_cell & self.instruction.store]
        for _ in range(_CELL_LATENCY + 1):
            stores.append(delayed(m, stores[-1]))
        node = register()
        node_before = delayed(m, node)

        reading, writing = register(NODE_BITS), register(NODE_BITS)
        zeroes_a = delayed(m, self.instruction.resets & self.afresh)
        pins = []
        for source, zeroed in ((cell.a, zeroes_a), (cell.b, 0), (cell.c, 0)):
            port = nodes.read_port()
            m.d.comb += port.addr.eq(source)
            # The three cells before this one are still in the pipeline, and not yet in the RAM.
            age = delayed(m, (reading - source)[:NODE_BITS])
            one, two, three = ((age == k) & stores[k + 1] for k in (1, 2, 3))
            early = Mux(zeroed, 0, Mux(two, node, Mux(three, node_before, port.data)))
            pins.append(Mux(delayed(m, one), node, delayed(m, early)))
        fires = apply_rule(delayed(m, cell.rule, _CELL_LATENCY - 1), *pins)

        # An input's threshold lies where a cell's pattern does, and shares its delay line.
        assert struct(INPUT)["threshold"] == struct(CELL)["pattern"]
        assert VALUE_LATENCY == _CELL_LATENCY
        pattern = delayed(m, cell.pattern, _CELL_LATENCY)
        exceeds = delayed(m, above(self.value, pattern.as_signed()))
        encoded = delayed(m, self.is_input, VALUE_LATENCY + 1)
        m.d.sync += node.eq(fires)

        write = nodes.write_port()
        writes = delayed(m, stores[_CELL_LATENCY - 1] | delayed(m, self.is_input, VALUE_LATENCY))
        m.d.comb += [
            write.addr.eq(writing),
            write.data.eq(Mux(encoded, exceeds, node)),
            write.en.eq(writes),
        ]
        for pointer, moves in ((reading, self.is_cell), (writing, writes)):
            with m.If(self.begin):
                m.d.sync += pointer.eq(self.instruction.target)
            with m.Elif(moves):
                m.d.sync += pointer.eq(pointer + 1)

        is_cell, counted = delayed(m, Cat(self.is_cell, cell.counted), _CELL_LATENCY)
        m.d.comb += [self.votes.valid.eq(is_cell & node), self.votes.payload.eq(pattern)]
        m.d.sync += self.counts.eq(is_cell & counted & node)
        return m
