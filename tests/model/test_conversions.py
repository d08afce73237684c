import numpy as np
import pytest

from cellfab.model import Scaling
from cellfab.model.conversions import CellEncoder, Images, Series, conform

INTEGERS = Scaling.of_integers(np.array([False]))
NAN = np.nan


def test_a_cell_is_above_its_threshold_and_then_flipped():
    conversion = CellEncoder([0, 0, 1], np.array([1.0, 1.0, 5.0]), [0, 1, 0], np.array([0.0, 9.0]))
    X = np.array([[1.0, 5.0], [np.nextafter(1, 2), NAN]])
    assert conversion(X).tolist() == [[0, 1, 0], [1, 0, 1]]
    assert conversion.host_step == "encoding values as cells"


def test_bits_as_given_need_no_host():
    assert CellEncoder([0, 1], np.full(2, 0.5), [0, 0], np.zeros(2)).host_step is None


def test_a_cell_encoder_checks_its_fields():
    with pytest.raises(ValueError, match="columns must be in"):
        CellEncoder([2], np.zeros(1), [0], np.zeros(2))


def test_images_are_averaged_down_with_smaller_squares_at_the_edge():
    conversion = Images((3, 3), 2, INTEGERS)
    image = np.array([[[250, 252, 10], [254, 252, 20], [1, 3, 7]]], np.uint8)
    assert conversion(image).tolist() == [[252, 15, 2, 7]]
    assert conversion.grid == (2, 2) and conversion.host_step == "averaging images down"


@pytest.mark.parametrize("dtype", [np.int32, np.uint16, np.uint64, np.float32])
def test_pixels_saturate(dtype):
    assert Images((1, 2), 1, INTEGERS)(np.array([[40_000, 3]], dtype)).tolist() == [[32767, 3]]


@pytest.mark.parametrize(
    ("series", "expected"),
    [
        ([0, NAN, NAN, 6, 8], [0, 2, 4, 6, 8]),
        ([NAN, NAN, 4, 6, 8], [4, 4, 4, 6, 8]),
        ([0, 4, 8, NAN, NAN], [0, 2, 4, 6, 8]),
        ([0, 8], [0, 2, 4, 6, 8]),
        (range(9), [0, 2, 4, 6, 8]),
        ([3], [3] * 5),
        ([NAN], [0] * 5),
    ],
)
def test_gaps_are_closed_and_series_stretched(series, expected):
    conversion = Series(5, 1, False, True, (INTEGERS,))
    assert conversion([np.array([series], float)]).tolist() == [expected]


def test_axes_end_together():
    series = np.array([[[0, 2, NAN], [0, 2, 4]]])
    assert conform(series, 3, 1, False).tolist() == [[[0, 2, 2], [0, 2, 4]]]


def test_normalising_follows_averaging_and_spares_a_flat_line():
    series = np.array([[[0, 2, 9, 9], [5, 5, 5, 5]]])
    assert conform(series, 4, 2, True).tolist() == [[[-1, 1], [0, 0]]]


def test_an_excerpt_is_the_middle():
    conversion = Series(7, 1, False, False, (INTEGERS,), 3)
    assert conversion(np.arange(7)[None, None]).tolist() == [[2, 3, 4]]
    assert conversion.host_step == "keeping the middle 3 of 7 time steps"


def test_host_steps_are_named():
    assert Series(8, 1, False, False, (INTEGERS,)).host_step is None
    conversion = Series(8, 2, True, False, (INTEGERS, INTEGERS))
    assert conversion.host_step == "averaging series down 2 to 1, normalising each series"
    assert conversion.n_axes == 2 and len(conversion.is_bit) == 8
