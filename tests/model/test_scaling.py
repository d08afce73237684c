import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from cellfab.model import Scaling

NORMAL = np.random.default_rng(0).normal(size=2000)
finite = st.floats(allow_nan=False, allow_infinity=False)


def column(values):
    return np.array(values)[:, None]


def test_integers_that_fit_go_through_and_later_ones_saturate():
    scaling = Scaling.fit(column([-32768.0, 5, 32767]))
    assert scaling.host_step is None
    assert scaling(column([-1e300, -7, 32767, 40000]))[:, 0].tolist() == [-32768, -7, 32767, 32767]


@pytest.mark.parametrize("dtype", [bool, np.uint8, np.float32])
def test_a_column_of_zeros_and_ones_is_a_bit_ever_after(dtype):
    scaling = Scaling.fit(column([0, 1, 1]).astype(dtype))
    assert scaling.is_bit.all()
    assert scaling(column([-3, 0.5, 0.51, 256, np.nan]))[:, 0].tolist() == [0, 0, 1, 1, 1]


@pytest.mark.parametrize(
    "values",
    [NORMAL * 1e-30, NORMAL + 1e9, np.append(NORMAL, [1e30, -1e300]), np.exp(12 * NORMAL)],
    ids=["tiny", "offset", "outliers", "long tail"],
)
def test_quantiles_stay_apart(values):
    quantiles = np.quantile(values, np.linspace(0.01, 0.99, 64))
    assert len(np.unique(Scaling.fit(column(values))(column(quantiles)))) == 64


@given(arrays(float, (6, 1), elements=finite), arrays(float, 8, elements=finite), st.booleans())
def test_order_is_kept(training, later, ranks):
    levels = Scaling.fit(training, ranks=ranks)(column(np.sort(later)))
    assert (np.diff(levels[:, 0].astype(int)) >= 0).all()


def test_a_missing_value_is_the_median():
    scaling = Scaling.fit(np.array([[1, np.nan], [7, np.nan], [np.nan, np.nan], [90, np.nan]]))
    assert scaling(np.full((1, 2), np.nan)).tolist() == [[7, 0]]


@pytest.mark.parametrize("ranks", [True, False])
@pytest.mark.parametrize(("n_rows", "n_rare"), [(10_000, 1), (10_000, 50), (400_000, 3000)])
def test_an_outlier_leaves_rare_values_apart_from_zero(n_rows, n_rare, ranks):
    values, rare = np.zeros(n_rows), np.linspace(0.1, 5, n_rare)
    # An even subsample of the rows misses them all.
    values[1 : 60 * n_rare : 60], values[7] = rare, 999_999
    levels = Scaling.fit(column(values), ranks=ranks)(column([0, *rare]))[:, 0]
    assert levels[1] > levels[0] and len(np.unique(levels)) > min(n_rare, 500)


def test_a_rare_cluster_beside_an_outlier_stays_apart_from_the_bulk():
    bulk = np.random.default_rng(0).normal(size=50_000)
    scaling = Scaling.fit(column([*bulk, *np.linspace(10, 11, 10), 1e9]))
    assert scaling(column([10.5])) > scaling(column([np.quantile(bulk, 0.9999)]))
