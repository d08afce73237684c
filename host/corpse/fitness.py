"""Measures how well each wiring of a population classifies the training samples."""

import numpy as np

from cellfab.host.inference.network import pattern_lists
from cellfab.host.kernels.bits import copy_columns, transpose
from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.counting import count_rows, reordered
from cellfab.host.kernels.rules import run_cells
from cellfab.host.kernels.simd import VECTOR_BITS, VECTOR_WORDS
from cellfab.model import Comparator

_TILE_WORDS = 4 * VECTOR_WORDS
"""Words of each node that are computed at a time, so that all nodes stay in the cache."""


class Fitness:
    """Evaluates wirings of a network whose rules and comparator are fixed."""

    def __init__(
        self,
        rows: np.ndarray,
        n_inputs: int,
        y: np.ndarray,
        rules: np.ndarray,
        comparator: Comparator,
        softness: float,
    ) -> None:
        self._inputs = transpose(rows)[:n_inputs]
        labels = np.pad(y.astype(np.int32), (0, -len(y) % VECTOR_BITS), constant_values=-1)
        self._labels = reordered(labels).reshape(-1, VECTOR_BITS)
        self._rules = rules
        self._n_nodes = n_inputs + len(rules)
        outputs = np.arange(self._n_nodes - comparator.shape[1], self._n_nodes)
        self._lists = pattern_lists(comparator.patterns, outputs)
        self._jaccard = comparator.measure == "jaccard"
        self._softness = np.float32(softness / len(outputs))

    def __call__(self, wirings: np.ndarray) -> np.ndarray:
        """For each wiring, return the count of correct answers and the sum of soft margins.

        A soft margin is `lead / (abs(lead) + softness)`, for the true class's lead in similarity.
        """
        results = np.zeros((len(wirings), 2))
        _evaluate(
            wirings,
            self._rules,
            self._inputs,
            self._labels,
            *self._lists,
            self._jaccard,
            self._softness,
            np.zeros((self._n_nodes, min(_TILE_WORDS, self._inputs.shape[1])), np.uint64),
            np.empty((2, VECTOR_BITS), np.int16),
            np.empty(4 * VECTOR_BITS, np.float32),
            results,
        )
        return results


@kernel
def _evaluate(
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
    results: np.ndarray,
) -> None:
    """Add each wiring's results to `results`. The three arrays before it are scratch space."""
    hits, fired = counts[0], counts[1]
    # With slices at fixed offsets, and a short loop for each step, the compiler vectorises all.
    own, earlier = similarities[:VECTOR_BITS], similarities[VECTOR_BITS:]
    later, value = similarities[2 * VECTOR_BITS :], similarities[3 * VECTOR_BITS :]
    n_classes = len(starts) - 2
    one, far, share = np.float32(1), np.float32(4), np.float32(1 / (starts[-1] - starts[-2]))
    for tile in range(0, inputs.shape[1], nodes.shape[1]):
        n_words = copy_columns(inputs, tile, nodes)
        for wiring in range(len(wirings)):
            run_cells(wirings[wiring], rules, nodes)
            for word in range(0, n_words, VECTOR_WORDS):
                y = labels[(tile + word) // VECTOR_WORDS]
                count_rows(nodes, members[starts[-2] :], word, fired)
                for i in range(VECTOR_BITS):
                    own[i], earlier[i], later[i] = 0, -far, -far
                for label in range(n_classes):
                    count_rows(nodes, members[starts[label] : starts[label + 1]], word, hits)
                    weight = np.float32(starts[label + 1] - starts[label])
                    for i in range(VECTOR_BITS):
                        both = np.float32(hits[i])
                        either = np.float32(fired[i]) + weight - both
                        ratio = both / (either if either > one else one)
                        value[i] = ratio if jaccard else (both - either) * share
                    # Earlier and later classes are kept apart, since a tie goes to the first.
                    # Arithmetic stands in for conditions, which would become slow masked stores.
                    for i in range(VECTOR_BITS):
                        own[i] += value[i] * np.float32(y[i] == label)
                    for i in range(VECTOR_BITS):
                        earlier[i] = max(earlier[i], value[i] - far * np.float32(y[i] <= label))
                    for i in range(VECTOR_BITS):
                        later[i] = max(later[i], value[i] - far * np.float32(y[i] >= label))
                correct = margins = 0
                for i in range(VECTOR_BITS):
                    lead = own[i] - max(earlier[i], later[i])
                    correct += (own[i] > earlier[i]) & (own[i] >= later[i]) & (y[i] >= 0)
                    # Summed as integers, which the compiler may reorder.
                    soft_margin = np.int32(np.float32(4096) * lead / (abs(lead) + softness))
                    margins += soft_margin * (y[i] >= 0)
                results[wiring, 0] += correct
                results[wiring, 1] += margins / 4096
