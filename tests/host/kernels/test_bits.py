import numpy as np
import pytest
from numba import njit

from cellfab.host.kernels import bits, counting
from cellfab.host.kernels.rules import run_cells
from cellfab.sim.golden.automaton import apply_rule


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int16])
@pytest.mark.parametrize("shape", [(1, 1), (64, 64), (65, 130), (300, 333), (700, 5)])
def test_packing_and_transposing_pad_with_zeros(shape, dtype):
    matrix = np.random.default_rng(0).choice([0, 0, 1, 128], size=shape).astype(dtype)
    sliced = bits.transpose(bits.pack(matrix))
    assert sliced.shape[1] % 4 == 0
    assert np.array_equal(bits.unpack(sliced[: shape[1]], shape[0]), matrix.T != 0)
    assert np.bitwise_count(sliced).sum() == np.count_nonzero(matrix)


def test_every_rule_matches_the_golden_cell():
    cells = np.random.default_rng(0).integers(2, size=(3 + 256, 512), dtype=np.uint8)
    nodes, sources = bits.pack(cells), np.tile([0, 1, 2], (256, 1))
    njit(lambda *args: run_cells(*args))(sources, np.arange(256), nodes)
    expected = [apply_rule(rule, *cells[:3]) for rule in range(256)]
    assert np.array_equal(bits.unpack(nodes[3:], 512), expected)


def test_both_forms_of_count_order_agree():
    positions = np.arange(768)
    expected = counting.count_position.py_func(positions)
    assert np.array_equal(counting.reordered(positions).ravel(), expected)


def test_popcount_sees_all_64_bits():
    count = njit(lambda word: bits.popcount(word))
    assert [count(np.uint64(word)) for word in (0, 2**63 + 2**5, 2**64 - 1)] == [0, 2, 64]
