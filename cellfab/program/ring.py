"""Compiles a ring. Its generations are CORPSE cells, and its state stays in their nodes."""

import numpy as np

from cellfab.capacity import LANES, Capacity
from cellfab.model import THRESHOLD, Linear, Ring
from cellfab.program.assembler import Assembler, require_fit
from cellfab.program.network import cell_words, emit_inputs, emit_votes
from cellfab.program.words import ADDRESS_BITS, Op
from cellfab.wire import WireFormat

_RULES = {"keep": 0xF0, "overwrite": 0xCC, "xor": 0x3C}
"""The rule that injects an input, for a cell that reads its old state and then that input."""


def assemble_ring(
    asm: Assembler, ring: Ring, readout: Linear, wire: WireFormat, capacity: Capacity
) -> None:
    # Nodes: the inputs, two rows to alternate between, and a row for each generation of the span.
    n_inputs, size = ring.n_values, ring.size
    scratch = (n_inputs, n_inputs + size)
    kept = range(n_inputs + 2 * size, n_inputs + 2 * size + ring.n_features, size)
    require_fit("nodes", kept.stop, capacity.nodes, "keep fewer generations, or lower the size")
    require_fit("steps an input", ring.steps, 2**ADDRESS_BITS, "lower steps")
    steps_before, steps_after = int(ring.span[0]) - 1, ring.steps - int(ring.span[1])
    state = scratch[(steps_after - 1) % 2] if steps_after else kept[-1]

    columns = np.arange(n_inputs)
    emit_inputs(asm, wire, columns, np.zeros_like(columns), np.full_like(columns, THRESHOLD))
    asm.start_scores(readout.bias)

    sources = np.repeat(state + np.arange(size)[:, None], 3, axis=1)
    sources[ring.cell_map, 1] = columns[:, None]
    rules = np.full(size, _RULES["keep"])
    rules[ring.cell_map] = _RULES[ring.injection]
    asm.run(Op.CELLS, cell_words(sources, rules), store=True, resets=True, target=scratch[0])
    row = _alternate(asm, ring, scratch, steps_before)

    # Each bit of each output's weights is a pattern, whose count is then weighed by its place.
    places = np.arange(readout.bits)
    patterns = (readout.weights[:, None, :] >> places[:, None]) & 1
    values = np.where(places == places[-1], -1, 1) << places
    lane_weights = np.kron(np.eye(readout.shape[0], dtype=int), values[:, None])
    lane_weights = np.pad(lane_weights, ((0, -len(lane_weights) % LANES), (0, 0)))
    emit_votes(
        asm,
        cells=np.concatenate([_generation(ring, before) for before in (row, *kept[:-1])]),
        is_stored=np.ones(ring.n_features, bool),
        first_node=kept[0],
        voters=np.arange(ring.n_features),
        patterns=patterns.reshape(-1, ring.n_features),
        count_fired=False,
        drain=lambda block, _: asm.weigh_lanes(lane_weights[block]),
    )

    if steps_after:
        asm.run(Op.CELLS, _generation(ring, kept[-1]), store=True, target=scratch[0])
        _alternate(asm, ring, scratch, steps_after - 1)


def _generation(ring: Ring, row: int) -> np.ndarray:
    """Returns the cell words of the generation after the one that starts at node `row`."""
    return cell_words(row + (np.arange(ring.size)[:, None] + [-1, 0, 1]) % ring.size, ring.rule)


def _alternate(asm: Assembler, ring: Ring, rows: tuple[int, int], steps: int) -> int:
    """Emits `steps` generations, to and fro between two rows, and returns the last one's row."""

    def step(source: int) -> None:
        asm.run(Op.CELLS, _generation(ring, rows[source]), store=True, target=rows[1 - source])

    pairs, odd = divmod(steps, 2)
    if pairs:
        top, clocks = asm.address, asm.clocks
        step(0)
        step(1)
        asm.instruction(Op.LOOP, target=top, words=pairs - 1)
        asm.clocks += (asm.clocks - clocks) * (pairs - 1)
    if odd:
        step(0)
    return rows[odd]
