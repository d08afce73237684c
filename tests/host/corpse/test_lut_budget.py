import re
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits, load_wine

from cellfab import CorpseClassifier
from cellfab.hdl.frozen import Circuit
from cellfab.hdl.frozen.compiler.costs import input_luts
from cellfab.host.corpse.lut_budget.cheap_thresholds import rounded
from cellfab.host.corpse.lut_budget.lowering import lower
from cellfab.host.corpse.rewire.shared_cells import SharedCells
from cellfab.host.corpse.rewire.votes import Votes
from cellfab.host.export.synthesis import synthesise
from cellfab.host.inference.input_bits import Inputs
from cellfab.model import THRESHOLD
from cellfab.sim.golden.circuits import network_features


def thresholds_on(columns, thresholds):
    return Inputs(np.array(columns), np.array(thresholds), np.full(len(columns), THRESHOLD))


def sized_digits(folder, *, binary):
    X, y = load_digits(return_X_y=True)
    X = X > 7 if binary else X
    clf = CorpseClassifier(max_luts=600, random_state=0).fit(X[::2], y[::2])
    assert clf.score(X[1::2], y[1::2]) > 0.85
    circuit = Circuit(clf.model_)
    return circuit.luts, synthesise(circuit, "synth_ice40", folder)["SB_LUT4"]


def test_a_model_on_bits_fills_its_budget_as_estimated(tmp_path):
    estimate, luts = sized_digits(tmp_path, binary=True)
    assert 500 < luts <= 600
    assert estimate == pytest.approx(luts, rel=0.05)


def test_a_model_with_an_encoder_stays_within_its_budget(tmp_path):
    _, luts = sized_digits(tmp_path, binary=False)
    assert luts <= 600


def test_the_seed_decides_the_model():
    X, y = load_wine(return_X_y=True)
    first, second = (CorpseClassifier(max_luts=60, random_state=1).fit(X, y) for _ in range(2))
    assert Circuit(first.model_).gates == Circuit(second.model_).gates


def test_a_huge_budget_gives_a_model_that_suits_the_data():
    X, y = load_wine(return_X_y=True)
    assert Circuit(CorpseClassifier(max_luts=10**9, random_state=0).fit(X, y).model_).luts < 5000


def test_a_budget_too_small_is_refused_with_one_that_will_do():
    X, y = load_digits(return_X_y=True)
    with pytest.raises(ValueError, match="too few for 10 classes") as refusal:
        CorpseClassifier(max_luts=5, random_state=0).fit(X, y)
    enough = int(re.search(r"about (\d+)", str(refusal.value))[1])
    clf = CorpseClassifier(max_luts=enough, random_state=0).fit(X, y)
    assert Circuit(clf.model_).luts <= enough


def test_thresholds_move_to_round_numbers_between_their_neighbours():
    samples = np.array([[0, 0, 0, -1000], [255, 255, 3, 1000]])
    inputs = thresholds_on([1, 0, 1, 2, 2, 2, 3], [200, 3, 37, 0, 1, 2, 123])
    moved = rounded(inputs, samples)
    assert moved.thresholds.tolist() == [127, 127, 63, 0, 1, 2, -1]
    luts = input_luts(moved.columns, moved.thresholds, moved.bits, np.array([8, 8, 8, 16]))
    assert luts.tolist() == [0, 0, 1, 1, 1, 1, 0]


def test_lowered_cells_keep_their_sixteen_row_tables():
    rng = np.random.default_rng(0)
    votes = Votes.at_random((2, 3, 2, 4), 9, rng)._replace(
        rules=rng.integers(2**16, size=(2, 3, 2))
    )
    bits = rng.integers(2, size=(500, 9))

    def cell(sources, rules, index=0):
        pins = [bits[:, s] if s >= 0 else cell(sources, rules, ~s) for s in sources[index]]
        return rules[index] >> ([8, 4, 2, 1] @ np.array(pins)) & 1

    network, _ = lower(votes, thresholds_on(range(9), [0] * 9), SharedCells())
    expected = [cell(votes.sources[vote], votes.rules[vote]) for vote in np.ndindex(2, 3)]
    np.testing.assert_array_equal(network_features(network, bits).T, expected)


def test_the_example_counts_what_numpy_predicts(capsys):
    runpy.run_path(Path(__file__).parents[3] / "examples/embed_frozen.py", run_name="__main__")
    counts = re.findall(r"circuit (\d+), numpy (\d+)", capsys.readouterr().out)
    assert len(counts) == 3
    assert all(circuit == numpy and int(numpy) > 40 for circuit, numpy in counts)
