"""A network's tally, bit-sliced."""

import numpy as np

from cellfab.host.corpse.encoder import Encoder, PackedEncoder
from cellfab.host.corpse.sliced import MAX_ROWS, count_rows, place, run_cells
from cellfab.host.corpse.vectors import BITS, WORDS, kernel, load, store
from cellfab.host.threads import side_by_side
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
    scores = np.empty((len(rows), comparator.shape[0]), np.int64)
    fired = np.empty(len(rows), np.int64)
    hamming = int(comparator.measure == "hamming")
    base = -hamming * comparator.pattern_weights

    def run(start: int) -> None:
        block = slice(start, start + encoder.block_rows)
        scratch = np.zeros((network.n_nodes, _TILE_WORDS), np.uint64), np.empty(BITS, np.int16)
        scores[block], fired[block] = base, 0
        inputs = encoder(rows[block])
        cells = network.sources, network.rules
        _add_hits(inputs, *cells, *lists, 1 + hamming, *scratch, scores[block], fired[block])

    starts = range(0, len(rows), encoder.block_rows)
    with side_by_side(min(n_threads, len(starts) // 2)) as mapper:
        mapper(run, starts)
    return Tally(scores, fired)


@kernel
def _add_hits(
    inputs: np.ndarray,
    sources: np.ndarray,
    rules: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    worth: int,
    nodes: np.ndarray,
    counts: np.ndarray,
    scores: np.ndarray,
    fired: np.ndarray,
) -> None:
    n_inputs, width = inputs.shape
    n_samples, n_classes = scores.shape
    for tile in range(0, width, _TILE_WORDS):
        n_words = min(_TILE_WORDS, width - tile)
        for node in range(n_inputs):
            for word in range(0, n_words, WORDS):
                store(nodes, node * _TILE_WORDS + word, load(inputs, node * width + tile + word))
        run_cells(sources, rules, nodes)
        for word in range(0, n_words, WORDS):
            first = 64 * (tile + word)
            for label in range(n_classes + 1):
                for start in range(starts[label], starts[label + 1], MAX_ROWS):
                    stop = min(start + MAX_ROWS, starts[label + 1])
                    count_rows(nodes, members[start:stop], word, counts)
                    for bit in range(min(BITS, n_samples - first)):
                        count, sample = counts[np.uint64(place(bit))], np.uint64(first + bit)
                        if label < n_classes:
                            scores[sample, label] += worth * count
                        else:
                            fired[sample] += count
