"""Evaluates a CORPSE network, or a ring, at one input or one cell a clock."""

from amaranth import Cat, Module, Mux, signed
from amaranth.lib.wiring import Component, In, Out

from cellfab.capacity import LANES
from cellfab.hdl.core.encoder import VALUE_LATENCY
from cellfab.hdl.lib.hard_blocks import RAM_LATENCY, BlockRam
from cellfab.hdl.lib.logic import above, apply_rule, counter, delayed, fields, register, struct
from cellfab.program.words import CELL, INPUT, INSTRUCTION, NODE_BITS

CELL_LATENCY = RAM_LATENCY + 2
"""Clocks from a cell's word to its value: to read its sources, forward them and apply its rule."""


class NetworkUnit(Component):
    """Makes a node of each `word` that `is_input`, and evaluates each that `is_cell`.

    The words of one instruction come on consecutive clocks, after a pulse on `begin`. An input's
    `value` must follow its word by VALUE_LATENCY clocks. If a cell is 1, its pattern is on `votes`
    CELL_LATENCY clocks after its word, and if it is also `counted`, `fired` pulses a clock later.
    A cell may read any earlier node, even the one just before it.
    """

    begin: In(1)
    instruction: In(struct(INSTRUCTION))
    afresh: In(1)
    word: In(64)
    is_input: In(1)
    is_cell: In(1)
    value: In(signed(16))
    votes: Out(LANES)
    fired: Out(1)

    def __init__(self, *, nodes: int) -> None:
        self._nodes = nodes
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        cell = fields(CELL, self.word)
        nodes = BlockRam(m, "nodes", 1, self._nodes)
        # `stores[k]` says that the cell whose word came k clocks ago will be kept as a node.
        stores = [self.is_cell & self.instruction.store]
        for _ in range(CELL_LATENCY + 1):
            stores.append(delayed(m, stores[-1]))
        node = register()
        node_before = delayed(m, node)

        first = self.instruction.target
        reading = counter(m, NODE_BITS, restart=self.begin, step=self.is_cell, start=first)
        zeroes_a = delayed(m, self.instruction.resets & self.afresh)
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
        pattern = delayed(m, cell.pattern, CELL_LATENCY)
        exceeds = delayed(m, above(self.value, pattern.as_signed()))
        encoded = delayed(m, self.is_input, VALUE_LATENCY + 1)
        m.d.sync += node.eq(fires)

        writes = delayed(m, stores[CELL_LATENCY - 1] | delayed(m, self.is_input, VALUE_LATENCY))
        writing = counter(m, NODE_BITS, restart=self.begin, step=writes, start=first)
        nodes.write(writing, Mux(encoded, exceeds, node), when=writes)

        is_cell, counted = delayed(m, Cat(self.is_cell, cell.counted), CELL_LATENCY)
        m.d.comb += self.votes.eq(Mux(is_cell & node, pattern, 0))
        m.d.sync += self.fired.eq(is_cell & counted & node)
        return m
