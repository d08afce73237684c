"""Evaluates a CORPSE network, or a ring, at one input or one cell a clock."""

from amaranth import Cat, Module, Mux
from amaranth.lib.wiring import Component, In, Out

from cellfab.capacity import LANES
from cellfab.hdl.core.encoder import VALUE_LATENCY, VALUE_PORT
from cellfab.hdl.core.sequencer import ISSUE
from cellfab.hdl.lib.hard_blocks import RAM_LATENCY, BlockRam
from cellfab.hdl.lib.logic import above, apply_rule, counter, delayed, fields, register, struct
from cellfab.program.words import CELL, INPUT, NODE_BITS

CELL_LATENCY = RAM_LATENCY + 2
"""Clocks from a cell's word to its value: to read its sources, forward them and apply its rule."""


class NetworkUnit(Component):
    """Carries out INPUTS and CELLS. `afresh` says that the sample resets a ring's state.

    If a cell is 1, its pattern is on `votes` CELL_LATENCY clocks after its word, and if it is also
    `counted`, `fired` pulses a clock later. A cell may read any earlier node, even the one just
    before it. `resets` does not zero that one node, which no ring reads as its state.
    """

    issue: In(ISSUE)
    afresh: In(1)
    reader: Out(VALUE_PORT)
    votes: Out(LANES)
    fired: Out(1)

    def __init__(self, *, nodes: int) -> None:
        self._nodes = nodes
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        issue, instruction = self.issue, self.issue.instruction
        cell, given = fields(CELL, issue.word), fields(INPUT, issue.word)
        begins = issue.begins.inputs | issue.begins.cells
        m.d.comb += self.reader.request.eq(Cat(given.address, given.is_bit))
        nodes = BlockRam(m, "nodes", 1, self._nodes)
        # `stores[k]` says that the cell whose word came k clocks ago will be kept as a node.
        stores = [issue.streams.cells & instruction.store]
        for _ in range(CELL_LATENCY + 1):
            stores.append(delayed(m, stores[-1]))
        node = register()
        node_before = delayed(m, node)

        first, is_cell = instruction.target, issue.streams.cells
        reading = counter(m, NODE_BITS, restart=begins, step=is_cell, start=first)
        zeroes_a = delayed(m, instruction.resets & self.afresh)
        pins = []
        for source, zeroed in ((cell.a, zeroes_a), (cell.b, 0), (cell.c, 0)):
            # The three cells before this one are still in the pipeline, and not yet in the RAM.
            age = delayed(m, (reading - source)[:NODE_BITS])
            one, two, three = ((age == k) & stores[k + 1] for k in (1, 2, 3))
            early = Mux(zeroed, 0, Mux(two, node, Mux(three, node_before, nodes.read(source))))
            pins.append(Mux(delayed(m, one), node, delayed(m, early)))
        fires = apply_rule(delayed(m, cell.rule, CELL_LATENCY - 1), *pins)

        # An input's threshold lies where a cell's pattern does, and shares its delay line.
        assert struct(INPUT)["threshold"] == struct(CELL)["pattern"]
        assert VALUE_LATENCY == CELL_LATENCY
        inverted = delayed(m, ~cell.pattern, CELL_LATENCY)
        exceeds = delayed(m, above(self.reader.value, inverted))
        compares = delayed(m, issue.streams.inputs, VALUE_LATENCY)
        m.d.sync += node.eq(fires)

        writes = delayed(m, stores[CELL_LATENCY - 1] | compares)
        writing = counter(m, NODE_BITS, restart=begins, step=writes, start=first)
        nodes.write(writing, Mux(delayed(m, compares), exceeds, node), when=writes)

        votes, counted = delayed(m, Cat(is_cell, cell.counted), CELL_LATENCY)
        m.d.comb += self.votes.eq(Mux(votes & node, ~inverted, 0))
        m.d.sync += self.fired.eq(votes & counted & node)
        return m
