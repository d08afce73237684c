import numpy as np
import pytest

from cellfab.host.learn.training_data import RawInput, row_hashes, weighted_rows

X = np.random.default_rng(0).integers(9, size=(12, 3))
Y = np.array(list("aaaaaaaabbbc"))


def rows(X, y, class_weight=None, sample_weight=None):
    raw = RawInput.of(X, binarize=None)
    raw, *rest = weighted_rows(raw, y, class_weight=class_weight, sample_weight=sample_weight)
    return raw.X, *rest


def test_whole_weights_are_copies_in_any_order_and_type():
    counts, order = np.arange(12) % 3, np.random.default_rng(1).permutation(12)
    weighted = rows(np.asfortranarray(X[order], np.float32), Y[order], sample_weight=counts[order])
    copied = rows(X.repeat(counts, axis=0), Y.repeat(counts))
    assert all(map(np.array_equal, weighted, copied)) and weighted[3] is None


def test_a_class_of_weight_zero_is_no_class():
    assert rows(X, Y, sample_weight=(Y != "b") * 0.5)[1].tolist() == ["a", "c"]


def test_class_weights_multiply_sample_weights():
    _, _, indices, weights = rows(X, Y, "balanced", np.linspace(0.1, 2, 12))
    assert np.bincount(indices, weights) == pytest.approx([4, 4, 4])
    _, _, indices, weights = rows(X, Y, {"c": 13})
    assert np.bincount(indices, weights) == pytest.approx([4, 1.5, 6.5])


@pytest.mark.parametrize(
    ("class_weight", "sample_weight", "message"),
    [
        (None, [1, 2], r"shape \(12,\)"),
        (None, np.full(12, -1), "from 0 up"),
        (None, np.full(12, np.nan), "finite"),
        (None, np.zeros(12), "is zero"),
        ("even", None, "'balanced' or a dict"),
        ({"a": -1}, None, "positive"),
        ({"z": 2}, None, "not in class_weight"),
    ],
)
def test_bad_weights_are_named(class_weight, sample_weight, message):
    with pytest.raises(ValueError, match=message):
        rows(X, Y, class_weight, sample_weight)


def test_hashes_tell_rows_apart_and_ignore_padding():
    every = (np.arange(2**14)[:, None] >> np.arange(14)) & 1
    assert len(set(row_hashes(every))) == len(set(row_hashes(2.0 * every - 1))) == len(every)
    series = [np.arange(6.0).reshape(2, 3), np.ones((2, 4))]
    padded = np.array([np.pad(series[0], ((0, 0), (0, 1)), constant_values=np.nan), series[1]])
    assert np.array_equal(row_hashes(series), row_hashes(padded))
