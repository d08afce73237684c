"""Runs a CORPSE network and its comparator, bit-sliced. The results equal the golden model's."""

import numpy as np

from cellfab.host.inference.input_bits import Encoder, PackedEncoder
from cellfab.host.kernels.bits import copy_columns
from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.counting import MAX_ROWS, count_rows, reordered
from cellfab.host.kernels.rules import run_cells
from cellfab.host.kernels.simd import VECTOR_BITS, VECTOR_WORDS, on_stack
from cellfab.host.kernels.threads import blocks, in_threads
from cellfab.model import Comparator, Network, Tally

_TILE_WORDS = 2 * VECTOR_WORDS
"""Words of each node that are computed at a time, so that all nodes stay in the cache."""

NodeLists = tuple[np.ndarray, np.ndarray]
"""Lists of nodes end to end, and the position at which each starts."""
AnyEncoder = Encoder | PackedEncoder


def pattern_lists(comparator: Comparator, outputs: np.ndarray) -> NodeLists:
    """List the output nodes that are 1 in each class's pattern, and lastly all output nodes."""
    members = np.concatenate([outputs[np.nonzero(comparator.patterns)[1]], outputs])
    return members.astype(np.uint32), np.cumsum([0, *comparator.pattern_weights, len(outputs)])


def tally(network: Network, comparator: Comparator, rows: np.ndarray, encoder: AnyEncoder) -> Tally:
    """Count each class's score, and the outputs that fire, for rows in the encoder's format."""
    lists = pattern_lists(comparator, network.outputs)
    hits = _in_order(_hits(network, lists, rows, encoder))[: len(rows)]
    scores, fired = hits[:, :-1], hits[:, -1]
    if comparator.measure == "hamming":
        scores = 2 * scores - comparator.pattern_weights
    return Tally(scores, fired)


def winners(
    network: Network, comparator: Comparator, rows: np.ndarray, encoder: AnyEncoder
) -> np.ndarray:
    """The index of each row's most similar class. A tie goes to the first."""
    if comparator.measure != "hamming":
        return comparator.similarity(tally(network, comparator, rows, encoder)).argmax(axis=1)
    # The fired count is common to all classes, so it is left uncounted.
    members, starts = pattern_lists(comparator, network.outputs)
    hits = _hits(network, (members, starts[:-1]), rows, encoder)
    best = np.zeros((len(hits), 1, VECTOR_BITS), np.int32)
    _choose(hits, comparator.pattern_weights.astype(np.int32), best)
    return _in_order(best)[: len(rows), 0]


def _hits(network: Network, lists: NodeLists, rows: np.ndarray, encoder: AnyEncoder) -> np.ndarray:
    """Count the nodes of each list that fire, as (vectors, lists, rows in count order)."""
    hits = np.zeros((-(-len(rows) // VECTOR_BITS), len(lists[1]) - 1, VECTOR_BITS), np.int32)

    def run(block: slice) -> None:
        nodes = np.zeros((network.n_nodes, _TILE_WORDS), np.uint64)
        totals = hits[block.start // VECTOR_BITS :]
        _add_hits(encoder(rows[block]), network.sources, network.rules, lists, nodes, totals)

    in_threads(run, blocks(len(rows), encoder.block_rows), items_per_thread=2)
    return hits


def _in_order(counts: np.ndarray) -> np.ndarray:
    """Rearrange counts from the layout of `_hits` to (rows, lists)."""
    squares = reordered(counts).transpose(0, 2, 3, 4, 1)
    return np.ascontiguousarray(squares, np.int64).reshape(-1, counts.shape[1])


@kernel
def _choose(hits: np.ndarray, weights: np.ndarray, best: np.ndarray) -> None:
    """Write the class of the highest Hamming score to `best`."""
    most = on_stack(VECTOR_BITS, np.int32)
    for vector in range(len(hits)):
        for label in range(len(weights)):
            row, chosen, weight = hits[vector, label], best[vector, 0], weights[label]
            for bit in range(VECTOR_BITS):
                score = np.int32(2 * row[bit] - weight)
                leads = (score > most[bit]) | (label == 0)
                most[bit] = score if leads else most[bit]
                chosen[bit] = np.int32(label) if leads else chosen[bit]


@kernel
def _add_hits(
    inputs: np.ndarray,
    sources: np.ndarray,
    rules: np.ndarray,
    lists: NodeLists,
    nodes: np.ndarray,
    hits: np.ndarray,
) -> None:
    """Run the network on bit-sliced `inputs`. `nodes` is scratch space."""
    (members, starts), counts = lists, on_stack(VECTOR_BITS, np.int16)
    for tile in range(0, inputs.shape[1], _TILE_WORDS):
        n_words = copy_columns(inputs, tile, nodes)
        run_cells(sources, rules, nodes)
        for word in range(0, n_words, VECTOR_WORDS):
            for label in range(len(starts) - 1):
                total = hits[(tile + word) // VECTOR_WORDS, label]
                for start in range(starts[label], starts[label + 1], MAX_ROWS):
                    stop = min(start + MAX_ROWS, starts[label + 1])
                    count_rows(nodes, members[start:stop], word, counts)
                    for bit in range(VECTOR_BITS):
                        total[bit] += counts[bit]
