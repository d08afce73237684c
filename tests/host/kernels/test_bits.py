import numpy as np
import pytest
from numba import njit

from cellfab.host.kernels import bits
from cellfab.sim.golden.automaton import apply_rule


@pytest.mark.parametrize("shape", [(1, 1), (64, 64), (65, 130), (300, 333), (700, 5)])
def test_slicing_transposes_and_pads_with_zeros(shape):
    matrix = np.random.default_rng(0).integers(2, size=shape, dtype=np.uint8)
    sliced = bits.slice_samples(matrix, multiple=4)
    assert sliced.shape[1] % 4 == 0
    assert np.array_equal(bits.unpack(sliced, shape[0]), matrix.T)
    assert np.bitwise_count(sliced).sum() == matrix.sum()


def test_every_rule_matches_the_golden_cell():
    cells = np.random.default_rng(0).integers(2, size=(3, 64), dtype=np.uint8)
    for rule in range(256):
        masks = tuple(map(np.uint64, bits.rule_masks(rule)))
        word = bits.apply_rule(masks, *bits.pack(cells)[:, 0])
        assert word == bits.pack(apply_rule(rule, *cells))[0]


def test_counting_and_finding_bits():
    both = njit(lambda word: (bits.popcount(word), bits.lowest_bit(word)))
    assert both(np.uint64(0)) == (0, 64)
    assert both(np.uint64(2**63 + 2**5)) == (2, 5)
