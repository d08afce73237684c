"""Measures how well each wiring of a population classifies the training samples."""

from typing import NamedTuple

import numpy as np

from cellfab.host.corpse.training_set import TrainingSet
from cellfab.host.inference.network import NodeLists, pattern_lists
from cellfab.host.kernels.bits import copy_columns, transpose
from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.counting import count_rows, reordered
from cellfab.host.kernels.rules import run_cells
from cellfab.host.kernels.simd import VECTOR_BITS, VECTOR_WORDS, on_stack
from cellfab.model import Comparator

_SOFTNESS = 5.0
"""The lead, in output bits, that the margin fitness counts as half a correct answer."""
_UNIT = 4096
"""A weight of 1. Sums are kept as integers, which the compiler may reorder."""
_TILE_WORDS = 4 * VECTOR_WORDS
"""Words of each node that are computed at a time, so that all nodes stay in the cache."""


class Fitness(NamedTuple):
    """Evaluates wirings of a network whose rules and comparator are fixed."""

    inputs: np.ndarray
    """The training samples, bit-sliced."""
    labels: np.ndarray
    """A row of class indices for each vector of samples, in count order."""
    weights: np.ndarray
    """Laid out as `labels`, in units of `_UNIT`. Padding has weight 0."""
    rules: np.ndarray
    lists: NodeLists
    jaccard: bool

    @classmethod
    def of(cls, data: TrainingSet, rules: np.ndarray, comparator: Comparator) -> "Fitness":
        inputs = transpose(data.rows)[: len(data.inputs.columns)]
        weights = np.ones(len(data.y)) if data.weights is None else data.weights
        y, weights = (
            reordered(np.pad(row.astype(np.int32), (0, -len(row) % VECTOR_BITS))).reshape(
                -1, VECTOR_BITS
            )
            for row in (data.y, np.clip(np.rint(weights / weights.mean() * _UNIT), 1, 2**30))
        )
        outputs = np.arange(len(inputs) + len(rules))[-comparator.shape[1] :]
        lists, jaccard = pattern_lists(comparator, outputs), comparator.measure == "jaccard"
        return cls(inputs, y, weights, rules, lists, jaccard)

    def evaluate(self, wirings: np.ndarray) -> np.ndarray:
        """For each wiring, return the weighted sums of correct answers and of soft margins.

        A soft margin is `lead / (abs(lead) + softness)`, for the true class's lead in similarity.
        """
        shape = len(self.inputs) + len(self.rules), min(_TILE_WORDS, self.inputs.shape[1])
        results = np.zeros((len(wirings), 2))
        _evaluate(self, wirings, np.zeros(shape, np.uint64), results)
        return results


@kernel
def _evaluate(task: Fitness, wirings: np.ndarray, nodes: np.ndarray, results: np.ndarray) -> None:
    """Add to each wiring's row of `results`. Each step is a short loop, so that it vectorises."""
    inputs, labels, weights, rules, (members, starts), jaccard = task
    hits, fired = on_stack(VECTOR_BITS, np.int16), on_stack(VECTOR_BITS, np.int16)
    own, value = on_stack(VECTOR_BITS, np.float32), on_stack(VECTOR_BITS, np.float32)
    earlier, later = on_stack(VECTOR_BITS, np.float32), on_stack(VECTOR_BITS, np.float32)
    n_classes, n_outputs = len(starts) - 2, starts[-1] - starts[-2]
    softness = np.float32(_SOFTNESS / n_outputs)
    one, far, share = np.float32(1), np.float32(4), np.float32(1 / n_outputs)
    for tile in range(0, inputs.shape[1], nodes.shape[1]):
        n_words = copy_columns(inputs, tile, nodes)
        for wiring in range(len(wirings)):
            run_cells(wirings[wiring], rules, nodes)
            for word in range(0, n_words, VECTOR_WORDS):
                y = labels[(tile + word) // VECTOR_WORDS]
                worth = weights[(tile + word) // VECTOR_WORDS]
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
                correct = margins = np.int64(0)
                for i in range(VECTOR_BITS):
                    lead = own[i] - max(earlier[i], later[i])
                    correct += np.int32(worth[i] * ((own[i] > earlier[i]) & (own[i] >= later[i])))
                    margins += np.int32(np.float32(worth[i]) * lead / (abs(lead) + softness))
                results[wiring, 0] += correct / _UNIT
                results[wiring, 1] += margins / _UNIT
