"""Compiles a CORPSE network: its inputs, then its cells, whose votes the lanes count."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from cellfab.bitfields import join, to_words
from cellfab.capacity import LANES, MAX_COUNT, Capacity
from cellfab.model import THRESHOLD, Comparator, Network
from cellfab.program.assembler import Assembler, require_fit
from cellfab.program.words import CELL, INPUT, JACCARD_OFFSET, Op
from cellfab.wire import WireFormat

COPY_B = 204
"""The rule that copies a cell's middle source."""


def assemble_network(
    asm: Assembler, network: Network, readout: Comparator, wire: WireFormat, capacity: Capacity
) -> None:
    require_fit("nodes (input bits and cells)", network.n_nodes, capacity.nodes, "lower n_cells")
    emit_inputs(asm, wire, network.columns, network.thresholds, network.bits)

    # Only cells vote, so an input that is an output gets a cell that copies it.
    is_input = network.outputs < network.n_inputs
    copied = network.outputs[is_input]
    sources = np.vstack([network.sources, np.repeat(copied[:, None], 3, axis=1)])
    rules = np.append(network.rules, np.full(len(copied), COPY_B))
    voters = network.outputs - network.n_inputs
    voters[is_input] = network.n_cells + np.arange(len(copied))

    is_stored = np.zeros(network.n_inputs + len(rules), bool)
    is_stored[: network.n_inputs] = is_stored[sources] = True
    node_addresses = np.cumsum(is_stored) - 1

    weights = readout.pattern_weights
    is_jaccard = readout.measure == "jaccard"
    offsets = to_words(JACCARD_OFFSET, pattern_weight=weights) if is_jaccard else -weights
    factor = 1 if is_jaccard else 2

    def drain(block: slice, is_first: bool) -> None:
        if is_first:
            asm.start_scores(offsets[block], first_class=block.start, factor=factor)
        else:
            asm.add_lanes(first_class=block.start, n_classes=len(offsets[block]), factor=factor)

    emit_votes(
        asm,
        cells=cell_words(node_addresses[sources], rules),
        is_stored=is_stored[network.n_inputs :],
        first_node=network.n_inputs,
        voters=voters,
        patterns=readout.patterns,
        count_fired=True,
        drain=drain,
    )


def emit_inputs(
    asm: Assembler, wire: WireFormat, columns: np.ndarray, thresholds: np.ndarray, bits: np.ndarray
) -> None:
    """Emits the input nodes. A picked bit is read as 0 or 1, and compared like any other value."""
    picks, packed = bits != THRESHOLD, wire.is_bit[columns]
    words = to_words(
        INPUT,
        address=wire.addresses_from_end[columns] + np.where(picks & ~packed, bits, 0),
        is_bit=picks | packed,
        # A packed value has only bit 0; the rest never exceed a threshold of 1.
        threshold=np.where(picks, packed & (bits > 0), thresholds),
    )
    asm.run(Op.INPUTS, words, target=0)


def cell_words(sources: np.ndarray, rules: np.ndarray | int) -> np.ndarray:
    return to_words(CELL, a=sources[:, 0], b=sources[:, 1], c=sources[:, 2], rule=rules)


def emit_votes(
    asm: Assembler,
    *,
    cells: np.ndarray,
    is_stored: np.ndarray,
    first_node: int,
    voters: np.ndarray,
    patterns: np.ndarray,
    count_fired: bool,
    drain: Callable[[slice, bool], None],
) -> None:
    """Emits the cells, so that lane k counts the `voters` that are 1 where pattern k has a 1.

    `voters` are indices into `cells`. A word has room for LANES patterns, so these are taken a
    block at a time, and a voter is evaluated again for each block in which it has a 1.
    `drain(block, is_first)` must emit the SUM that empties the lanes, before they can overflow.
    """
    blocks = [slice(start, start + LANES) for start in range(0, len(patterns), LANES)]
    masks = np.array([join(patterns[block].T, 1) for block in blocks])

    # A stored cell has to be evaluated anyway, so its first vote costs nothing.
    votes_as_stored = np.zeros(len(voters), bool)
    votes_as_stored[np.unique(voters, return_index=True)[1]] = True
    votes_as_stored &= is_stored[voters]
    counted_in = np.where(votes_as_stored, 0, (masks != 0).argmax(axis=0))

    for index, block in enumerate(blocks):
        counted = count_fired & (counted_in == index)
        votes = to_words(CELL, pattern=masks[index], counted=counted)
        words, n_stored = (cells[voters] | votes)[votes != 0], 0
        if index == 0:
            stored = cells.copy()
            stored[voters[votes_as_stored]] |= votes[votes_as_stored]
            others = (cells[voters] | votes)[(votes != 0) & ~votes_as_stored]
            words, n_stored = np.append(stored[is_stored], others), int(is_stored.sum())

        may_vote = np.flatnonzero(words >> np.uint64(64 - LANES))
        cuts = [0, *may_vote[MAX_COUNT::MAX_COUNT].tolist(), len(words)]
        for start, stop in pairwise(cuts):
            middle = min(max(n_stored, start), stop)
            asm.run(Op.CELLS, words[start:middle], store=True, target=first_node + start)
            asm.run(Op.CELLS, words[middle:stop])
            drain(block, start == 0)
