import numpy as np
import pytest

from cellfab.bitfields import Signed, Wrapping, from_bytes, join, to_bytes, to_words
from cellfab.program.network import cell_words

LAYOUT = {"plain": 4, "signed": Signed(4), "wrapping": Wrapping(8)}


def test_fields_lie_from_the_lowest_bit_up():
    fields = {"plain": 15, "signed": -8, "wrapping": -257}
    assert to_bytes(LAYOUT, **fields) == bytes([0x8F, 0xFF])
    assert to_words(LAYOUT, **fields | {"signed": [-8, 7]}).tolist() == [0xFF8F, 0xFF7F]
    assert from_bytes(LAYOUT, bytes([0x21, 0x43])) == {"plain": 1, "signed": 2, "wrapping": 0x43}
    assert join([1, -1, 7], Signed(4)) == 0x7F1


@pytest.mark.parametrize(
    ("name", "value", "allowed"),
    [
        ("plain", 16, "0..15"),
        ("plain", -1, "0..15"),
        ("signed", 8, "-8..7"),
        ("signed", -9, "-8..7"),
    ],
)
def test_a_value_that_does_not_fit_is_refused(name, value, allowed):
    message = f"must be in {allowed} to fit 4 bits, got {value}"
    with pytest.raises(ValueError, match=f"{name} {message}"):
        to_bytes(LAYOUT, **{name: value})
    with pytest.raises(ValueError, match=f"{name} {message}"):
        to_words(LAYOUT, **{name: [0, value, 1]})
    with pytest.raises(ValueError, match=message):
        join([0, value], LAYOUT[name])


def test_a_cell_cannot_be_made_to_read_another_node_than_it_names():
    with pytest.raises(ValueError, match=r"b must be in 0\.\.8191 to fit 13 bits, got 8500"):
        cell_words(np.array([[0, 8500, 1]]), 110)
