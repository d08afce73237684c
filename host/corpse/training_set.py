"""From a table and its labels to the packed input bits that the solvers train on."""

from typing import NamedTuple

import numpy as np

from cellfab.host.inference.input_bits import Encoder, Inputs
from cellfab.host.kernels.bits import transpose
from cellfab.host.kernels.lanes import WORDS
from cellfab.host.kernels.threads import side_by_side
from cellfab.host.learn.augmentation import shifted
from cellfab.model import Scaling


class TrainingSet(NamedTuple):
    inputs: Inputs
    rows: np.ndarray
    """Each sample's input bits, as `pack(bits, WORDS)` gives them."""
    y: np.ndarray
    """Class indices; every class occurs."""

    @classmethod
    def encode(
        cls,
        X: np.ndarray,
        y: np.ndarray,
        scaling: Scaling,
        inputs: Inputs,
        *,
        image_shape: tuple[int, ...] = (),
        shifts: int = 0,
        n_threads: int = 1,
    ) -> "TrainingSet":
        """Encode a block at a time, so that only packed bits are ever held for all samples."""
        encoder = Encoder(scaling, inputs)
        copies = (2 * shifts + 1) ** 2
        rows = np.empty(
            (copies, len(X), -(-len(inputs.columns) // (64 * WORDS)) * WORDS), np.uint64
        )

        def run(start: int) -> None:
            block = slice(start, start + encoder.block_rows)
            for copy, moved in zip(rows, shifted(X[block], image_shape, shifts), strict=True):
                copy[block] = transpose(encoder(moved), WORDS)[: len(moved)]

        starts = range(0, len(X), encoder.block_rows)
        with side_by_side(min(n_threads, len(starts))) as mapper:
            mapper(run, starts)
        return cls(inputs, rows.reshape(copies * len(X), -1), np.tile(y, copies))
