"""How well each wiring of a population classifies the training samples."""

import numpy as np

from cellfab.host.inference.network import pattern_lists
from cellfab.host.kernels.bits import transpose
from cellfab.host.kernels.counting import count_rows, run_cells
from cellfab.host.kernels.lanes import BITS, WORDS, kernel, load, store
from cellfab.model import Comparator

_TILE_WORDS = 4 * WORDS


class Judge:
    """Scores wirings of cells whose rules, and whose last layer's comparator, are fixed."""

    def __init__(
        self,
        rows: np.ndarray,
        n_inputs: int,
        y: np.ndarray,
        rules: np.ndarray,
        comparator: Comparator,
        softness: float,
    ) -> None:
        self._inputs = transpose(rows, WORDS)[:n_inputs]
        labels = np.pad(y.astype(np.int32), (0, -len(y) % BITS), constant_values=-1)
        self._labels = labels.reshape(-1, 16, 16).swapaxes(1, 2).reshape(-1, BITS)
        self._rules = rules
        self._n_nodes = n_inputs + len(rules)
        outputs = np.arange(self._n_nodes - comparator.shape[1], self._n_nodes)
        self._lists = pattern_lists(comparator.patterns, outputs)
        self._jaccard = comparator.measure == "jaccard"
        self._softness = np.float32(softness / len(outputs))

    def __call__(self, wirings: np.ndarray) -> np.ndarray:
        """For each wiring, the count of correct answers and the sum of squashed margins."""
        marks = np.zeros((len(wirings), 2))
        _judge(
            wirings,
            self._rules,
            self._inputs,
            self._labels,
            *self._lists,
            self._jaccard,
            self._softness,
            np.zeros((self._n_nodes, min(_TILE_WORDS, self._inputs.shape[1])), np.uint64),
            np.empty((2, BITS), np.int16),
            np.empty(4 * BITS, np.float32),
            marks,
        )
        return marks


@kernel
def _judge(
    wirings: np.ndarray,
    rules: np.ndarray,
    inputs: np.ndarray,
    labels: np.ndarray,
    members: np.ndarray,
    starts: np.ndarray,
    jaccard: bool,
    softness: np.float32,
    nodes: np.ndarray,
    counts: np.ndarray,
    similarities: np.ndarray,
    marks: np.ndarray,
) -> None:
    hits, fired = counts[0], counts[1]
    # Slices at fixed offsets, and one short loop a step: the compiler then vectorises them all.
    own, earlier = similarities[:BITS], similarities[BITS:]
    later, value = similarities[2 * BITS :], similarities[3 * BITS :]
    width, tile_words = inputs.shape[1], nodes.shape[1]
    n_classes = len(starts) - 2
    one, far, share = np.float32(1), np.float32(4), np.float32(1 / (starts[-1] - starts[-2]))
    for tile in range(0, width, tile_words):
        n_words = min(tile_words, width - tile)
        for node in range(len(inputs)):
            for word in range(0, n_words, WORDS):
                store(nodes, node * tile_words + word, load(inputs, node * width + tile + word))
        for wiring in range(len(wirings)):
            run_cells(wirings[wiring], rules, nodes)
            for word in range(0, n_words, WORDS):
                y = labels[(tile + word) // WORDS]
                count_rows(nodes, members[starts[-2] :], word, fired)
                for i in range(BITS):
                    own[i], earlier[i], later[i] = 0, -far, -far
                for label in range(n_classes):
                    count_rows(nodes, members[starts[label] : starts[label + 1]], word, hits)
                    weight = np.float32(starts[label + 1] - starts[label])
                    for i in range(BITS):
                        both = np.float32(hits[i])
                        either = np.float32(fired[i]) + weight - both
                        ratio = both / (either if either > one else one)
                        value[i] = ratio if jaccard else (both - either) * share
                    # Rivals on each side are kept apart, since a tie goes to the first class.
                    # Arithmetic stands in for conditions, which would become slow masked stores.
                    for i in range(BITS):
                        own[i] += value[i] * np.float32(y[i] == label)
                    for i in range(BITS):
                        earlier[i] = max(earlier[i], value[i] - far * np.float32(y[i] <= label))
                    for i in range(BITS):
                        later[i] = max(later[i], value[i] - far * np.float32(y[i] >= label))
                correct = margins = 0
                for i in range(BITS):
                    lead = own[i] - max(earlier[i], later[i])
                    correct += (own[i] > earlier[i]) & (own[i] >= later[i]) & (y[i] >= 0)
                    # Summed as integers, which the compiler may reorder.
                    squashed = np.int32(np.float32(4096) * lead / (abs(lead) + softness))
                    margins += squashed * (y[i] >= 0)
                marks[wiring, 0] += correct
                marks[wiring, 1] += margins / 4096
