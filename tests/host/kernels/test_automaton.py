import cellpylib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellfab import evolve
from cellfab.host.reservoir import RULE_CLASSES, equivalent_rules
from cellfab.sim import golden


def test_every_rule_has_cellpylibs_history():
    row = np.random.default_rng(0).integers(2, size=(1, 11))
    for rule in range(256):
        expected = cellpylib.evolve(row, 5, lambda cells, *_, n=rule: cellpylib.nks_rule(cells, n))
        assert np.array_equal(evolve(row[0], rule, 4, history=True), expected), rule


@given(
    shape=st.sampled_from([(1,), (17,), (16, 16), (35, 67), (2, 9, 5), (0, 4)]),
    rule=st.integers(0, 255),
    steps=st.integers(0, 6),
    distance=st.sampled_from([1, 2, 5, 17, 67, 200]),
    edges=st.sampled_from(["ring", "zero"]),
)
def test_equals_the_golden_model(shape, **settings):
    cells = np.random.default_rng(0).integers(2, size=shape, dtype=np.uint8).copy(order="F")
    before = cells.copy()
    assert np.array_equal(evolve(cells, **settings), golden.evolve(cells, **settings))
    assert np.array_equal(cells, before)


@pytest.mark.parametrize("cells", [[[0.2, 0.9]], [[-1, 1]], [[2, 256]], [np.nan, 1]])
def test_refuses_what_is_not_a_bit(cells):
    with pytest.raises(ValueError, match="must be 0 or 1"):
        evolve(cells, rule=110, steps=1)


def test_88_classes_share_out_the_rules():
    assert len(RULE_CLASSES) == 88
    assert sorted(rule for rules in RULE_CLASSES.values() for rule in rules) == list(range(256))
    assert equivalent_rules(124) == RULE_CLASSES[110] == (110, 124, 137, 193)
