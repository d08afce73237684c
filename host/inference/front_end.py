"""Runs a front end, with a fast kernel in place of its filter bank's specification."""

import numpy as np

from cellfab.host.kernels.filter_bank import band_sums
from cellfab.host.kernels.sparse import whole_vectors
from cellfab.host.kernels.threads import blocks, in_threads
from cellfab.model import FilterBank, FrontEnd
from cellfab.model.arrays import Batch

_SERIES_A_JOB = 64
_SAMPLES_A_BLOCK = 1024
"""Samples that are converted at a time, since they are far larger than their bands."""


def convert(front: FrontEnd, X: Batch) -> np.ndarray:
    """The same as `front.convert(X)`."""
    if isinstance(front.signal, FilterBank):
        parts = (front.conversion(X[rows]) for rows in blocks(len(X), _SAMPLES_A_BLOCK))
        return np.vstack([run_filter_bank(front.signal, values) for values in parts])
    return front.convert(X)


def run_filter_bank(bank: FilterBank, values: np.ndarray) -> np.ndarray:
    """The same as `bank(values)`."""
    series = np.require(values, np.int16, ["C", "W"]).reshape(-1, bank.length)
    n_bands, n_hops = len(bank.frequencies), bank.grid[1]
    coefficients = np.zeros((2, whole_vectors(n_bands)), np.int32)
    coefficients[:, :n_bands] = bank.frequencies, bank.dampings
    sums = np.empty((len(series), n_hops, coefficients.shape[1]), np.int64)
    in_threads(
        lambda rows: band_sums(series[rows], *coefficients, bank.emphasis, bank.hop, sums[rows]),
        blocks(len(series), _SERIES_A_JOB),
    )
    by_axis = sums[..., :n_bands].reshape(len(values), bank.n_axes, n_hops, n_bands)
    return bank.output(values, by_axis.swapaxes(2, 3))
