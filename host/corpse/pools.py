"""Pools: hidden cells that all votes share, each the OR of three inputs that tend to agree.

In wide data such as images, the same evidence often turns up in a neighbouring column. A pool
does not mind which of its columns shows it, so votes that read pools generalise better.
"""

from typing import NamedTuple

import numpy as np

from cellfab.host.corpse.training_set import TrainingSet
from cellfab.host.kernels.bits import transpose, unpack, words_for
from cellfab.host.kernels.threads import blocks

_OR, _AND = 0xFE, 0x80
_FIT_ROWS = 4096
_NEIGHBOURS = 4
"""A pool joins its input with two of its so many most correlated ones."""
_MIN_CORRELATION = 0.4
_BLOCK_ROWS = 2048


class Pools(NamedTuple):
    sources: np.ndarray
    rules: np.ndarray

    @classmethod
    def learn(cls, data: TrainingSet, limit: int, rng: np.random.Generator) -> "Pools":
        """Up to `limit` pools, around the busiest inputs that have neighbours in other columns."""
        columns = data.inputs.columns
        if not limit or len(columns) <= _NEIGHBOURS:
            return NO_POOLS
        bits = unpack(data.rows[rng.permutation(len(data.y))[:_FIT_ROWS]], len(columns))
        # Sums of 0s and 1s are exact in float32, so BLAS threads cannot change the outcome.
        bits = bits.astype(np.float32)
        together = bits.T @ bits / len(bits)
        share = together.diagonal().copy()
        spread = np.sqrt(share * (1 - share))
        together -= np.outer(share, share)
        correlation = together / (np.outer(spread, spread) + np.float32(1e-3))
        correlation[columns[:, None] == columns] = -1
        nearest = np.argsort(-correlation, axis=1, kind="stable")[:, :_NEIGHBOURS]
        close = correlation[np.arange(len(columns)), nearest[:, -1]] > _MIN_CORRELATION
        centres = np.argsort(-spread, kind="stable")
        centres = rng.permutation(centres[close[centres]][:limit])
        partners = rng.permuted(nearest[centres], axis=1)[:, :2]
        # Where most bits are 1, it is the 0s that are the evidence.
        rule = _OR if share.mean() <= 0.5 else _AND
        return cls(np.column_stack([centres, partners]), np.full(len(centres), rule))

    def extend(self, data: TrainingSet) -> np.ndarray:
        """The rows of the training set, with the pools' bits after the inputs'."""
        if not len(self.rules):
            return data.rows
        n_inputs = len(data.inputs.columns)
        rows = np.empty((len(data.y), words_for(n_inputs + len(self.rules))), np.uint64)
        join = np.bitwise_or if self.rules[0] == _OR else np.bitwise_and
        for block in blocks(len(rows), _BLOCK_ROWS):
            inputs = transpose(data.rows[block])[:n_inputs]
            nodes = np.concatenate([inputs, join.reduce(inputs[self.sources], axis=1)])
            rows[block] = transpose(nodes)[: block.stop - block.start]
        return rows


NO_POOLS = Pools(np.empty((0, 3), np.int64), np.empty(0, np.int64))
