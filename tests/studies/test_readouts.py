"""The studies' fast stand-ins against the models that the sources used."""

import bit_models
import numpy as np
import pytest
import ucr
from sklearn.datasets import load_digits
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from cellfab import ReservoirTransformer, evolve

PIXELS, Y = load_digits(return_X_y=True)
BITS = evolve(PIXELS > 8, 94, 3, history=True).reshape(len(Y), -1)
TARGETS = np.eye(10)[Y]


def test_distances():
    bits = BITS[:37, :201]
    expected = (bits[:, None] != bits).sum(axis=2)
    np.testing.assert_array_equal(bit_models.distances(bits), expected)
    np.testing.assert_array_equal(bit_models.distances(bits[:20], bits[20:]), expected[:20, 20:])
    assert not bit_models.distances(np.ones((3, 9), np.uint8)).any()


def test_ridge():
    bits, train = BITS[:300], np.arange(0, 300, 2)
    expected = Ridge().fit(bits[train].astype(float), TARGETS[train]).predict(bits)
    found = bit_models.ridge(bit_models.distances(bits), train, TARGETS[:300])
    np.testing.assert_allclose(found, expected, atol=1e-9)


def test_least_squares_with_repeated_cells():
    bits = np.hstack([BITS, 1 - BITS])
    expected = LinearRegression().fit(bits.astype(float), TARGETS).predict(bits)
    np.testing.assert_allclose(bit_models.least_squares(bits, TARGETS), expected, atol=1e-4)


@pytest.mark.parametrize("width", [24, 256], ids=["overlapping", "separable"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_svms(kernel, width):
    bits, asked = BITS[:1000, :width], BITS[1000:, :width]
    expected = SVC(kernel=kernel).fit(bits, Y[:1000]).predict(asked)
    found = getattr(bit_models, f"{kernel}_svm")(bits, Y[:1000], asked)
    assert np.mean(found == expected) > 0.98


def test_nearest_five():
    expected = KNeighborsClassifier().fit(BITS[:1000], Y[:1000]).predict(BITS[1000:])
    assert np.mean(bit_models.nearest_five(BITS[:1000], Y[:1000], BITS[1000:]) == expected) > 0.98


def test_simexp_is_a_linear_svm_on_the_cells():
    split = ucr.datasets.Split(PIXELS[:150], Y[:150], PIXELS[150:400], Y[150:400])
    encoder = ReservoirTransformer(encoder="simexp16", rule=90, random_state=0).fit(split.X_train)
    svm = SVC(kernel="linear").fit(encoder.transform(split.X_train), split.y_train)
    expected = svm.predict(encoder.transform(split.X_test))
    np.testing.assert_array_equal(ucr.simexp(split, 16, steps=3), expected)


def test_dtw_forgives_a_delay_and_nothing_else():
    stored = np.float32([[0, 0, 0, 1, 2], [0, 1, 2, 2, 5], [2, 2, 2, 2, 2]]).T.copy()
    assert ucr.warped_distances(np.float32([0, 1, 2, 2, 2]), stored).tolist() == [0, 9, 5]
