"""The golden model against the definitions."""

import numpy as np
import pytest

from cellfab.model import THRESHOLD, Comparator, Network, Tally
from cellfab.sim import golden
from cellfab.sim.golden.encoder import input_bits
from cellfab.sim.vectors import VECTORS_FILE, load_vectors
from support.golden_vectors import derive


@pytest.mark.parametrize("vector", load_vectors(), ids=lambda vector: vector.name)
def test_vectors(vector):
    tally = golden.tally(vector.model, vector.samples)
    assert vector.difference(tally, golden.winner(vector.model, tally)) is None


def test_the_committed_vectors_are_the_derived_ones():
    assert VECTORS_FILE.read_text() == derive()


def test_a_threshold_is_strict_and_raw_bits_are_twos_complement():
    bits = [THRESHOLD, THRESHOLD, 0, 1, 15]
    network = Network([0] * 5, [-2, 32767, 0, 0, 0], bits, np.empty((0, 3), int), [], [0])
    samples = np.array([[-2], [-1], [32767]], np.int16)
    assert input_bits(network, samples).tolist() == [
        [0, 0, 0, 1, 1],
        [1, 0, 1, 1, 1],
        [1, 0, 1, 1, 0],
    ]


def test_similarities():
    """The outputs are 1100 and then 0000."""
    patterns, fired = np.array([[0, 0, 0, 0], [1, 1, 1, 0], [0, 1, 0, 1]]), np.array([2, 0])
    hamming = Tally(np.array([[0, 1, 0], [0, -3, -2]]), fired)
    jaccard = Tally(np.array([[0, 2, 1], [0, 0, 0]]), fired)
    assert Comparator(patterns, "hamming").similarity(hamming).tolist() == [[2, 3, 2], [4, 1, 2]]
    assert Comparator(patterns, "jaccard").similarity(jaccard).tolist() == [
        [0, 2 / 3, 1 / 3],
        [0] * 3,
    ]


@pytest.mark.parametrize("cells", [[[0.2, 0.9]], [[-1, 1]], [[2, 256]], [], 1])
def test_only_rows_of_bits_evolve(cells):
    with pytest.raises(ValueError, match="cells"):
        golden.evolve(cells, rule=110, steps=1)
