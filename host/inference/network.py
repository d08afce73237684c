"""A network's tally, bit-sliced."""

import numpy as np

from cellfab.host.inference.input_bits import Encoder, PackedEncoder
from cellfab.host.kernels.counting import MAX_ROWS, count_rows, run_cells
from cellfab.host.kernels.lanes import BITS, WORDS, kernel, load, store
from cellfab.host.kernels.threads import side_by_side
from cellfab.model import Comparator, Network, Tally

_TILE_WORDS = 2 * WORDS


def pattern_lists(patterns: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pattern's output nodes end to end, then all outputs; and where each list starts."""
    members = np.concatenate([outputs[np.nonzero(patterns)[1]], outputs]).astype(np.uint32)
    return members, np.cumsum([0, *patterns.sum(axis=1), len(outputs)])


def tally(
    network: Network,
    comparator: Comparator,
    rows: np.ndarray,
    encoder: Encoder | PackedEncoder,
    n_threads: int,
) -> Tally:
    """The golden model's tally of the rows that the encoder takes."""
    lists = pattern_lists(comparator.patterns, network.outputs)
    hits = _in_order(_hits(network, *lists, rows, encoder, n_threads))[: len(rows)]
    scores, fired = hits[:, :-1], hits[:, -1]
    if comparator.measure == "hamming":
        scores = 2 * scores - comparator.pattern_weights
    return Tally(scores, fired)


def winners(
    network: Network,
    comparator: Comparator,
    rows: np.ndarray,
    encoder: Encoder | PackedEncoder,
    n_threads: int,
) -> np.ndarray:
    """The most similar class of each row, the first in a tie."""
    if comparator.measure != "hamming":
        whole = tally(network, comparator, rows, encoder, n_threads)
        return comparator.similarity(whole).argmax(axis=1)
    # The fired count is common to all classes, so it is left uncounted.
    members, starts = pattern_lists(comparator.patterns, network.outputs)
    hits = _hits(network, members, starts[:-1], rows, encoder, n_threads)
    best = np.zeros((len(hits), 1, BITS), np.int32)
    _choose(hits, comparator.pattern_weights.astype(np.int32), np.empty(BITS, np.int32), best)
    return _in_order(best)[: len(rows), 0]


def _hits(
    network: Network,
    members: np.ndarray,
    starts: np.ndarray,
    rows: np.ndarray,
    encoder: Encoder | PackedEncoder,
    n_threads: int,
) -> np.ndarray:
    """How many nodes of each list fire: (vectors of rows, lists, `place` of a row)."""
    hits = np.zeros((-(-len(rows) // BITS), len(starts) - 1, BITS), np.int32)

    def run(first: int) -> None:
        scratch = np.zeros((network.n_nodes, _TILE_WORDS), np.uint64), np.empty(BITS, np.int16)
        inputs = encoder(rows[first : first + encoder.block_rows])
        cells = network.sources, network.rules
        _add_hits(inputs, *cells, members, starts, *scratch, hits[first // BITS :])

    firsts = range(0, len(rows), encoder.block_rows)
    with side_by_side(min(n_threads, len(firsts) // 2)) as mapper:
        mapper(run, firsts)
    return hits


def _in_order(counts: np.ndarray) -> np.ndarray:
    """From the layout of `_hits` to (rows, lists). `place` transposes a square of 16 by 16."""
    squares = counts.reshape(*counts.shape[:2], 16, 16).transpose(0, 3, 2, 1)
    return np.ascontiguousarray(squares, np.int64).reshape(-1, counts.shape[1])


@kernel
def _choose(hits: np.ndarray, weights: np.ndarray, most: np.ndarray, best: np.ndarray) -> None:
    for vector in range(len(hits)):
        for label in range(len(weights)):
            row, chosen, weight = hits[vector, label], best[vector, 0], weights[label]
            for bit in range(BITS):
                score = np.int32(2 * row[bit] - weight)
                leads = (score > most[bit]) | (label == 0)
                most[bit] = score if leads else most[bit]
                chosen[bit] = np.int32(label) if leads else chosen[bit]


@kernel
def _add_hits(
    inputs: np.ndarray,
    sources: np.ndarray,
    rules: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    nodes: np.ndarray,
    counts: np.ndarray,
    hits: np.ndarray,
) -> None:
    n_inputs, width = inputs.shape
    for tile in range(0, width, _TILE_WORDS):
        n_words = min(_TILE_WORDS, width - tile)
        for node in range(n_inputs):
            for word in range(0, n_words, WORDS):
                store(nodes, node * _TILE_WORDS + word, load(inputs, node * width + tile + word))
        run_cells(sources, rules, nodes)
        for word in range(0, n_words, WORDS):
            for label in range(len(starts) - 1):
                total = hits[(tile + word) // WORDS, label]
                for start in range(starts[label], starts[label + 1], MAX_ROWS):
                    stop = min(start + MAX_ROWS, starts[label + 1])
                    count_rows(nodes, members[start:stop], word, counts)
                    for bit in range(BITS):
                        total[bit] += counts[bit]
