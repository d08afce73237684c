"""The printed accuracy must be what new data would give, so relatives stay on one side."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

from cellfab import CorpseClassifier, ablate, load, sweep
from cellfab.host.cli import main
from cellfab.host.evaluate.splits import Splitter
from cellfab.host.evaluate.tasks.base import share_interval


def every_split(splitter):
    return [splitter.hold_out(0.2), *splitter.folds(None, enough=10**9)]


def drifting(rng, n_runs, run_length=60):
    """A random walk under random labels, so nothing can be learnt but when a row was taken."""
    y = np.repeat(rng.integers(3, size=n_runs), run_length)
    return rng.normal(size=(len(y), 3)).cumsum(axis=0), y


@pytest.fixture
def train(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def train(X, y, *options, **columns):
        pd.DataFrame(X).add_prefix("f").assign(**columns, label=y).to_csv("t.csv", index=False)
        capsys.readouterr()
        assert main(["train", "t.csv", "--cells", "600", *options]) == 0
        printed = capsys.readouterr().out
        return json.loads(printed)["measurement"] if "--json" in options else printed

    return train


def test_a_recording_of_nothing_scores_near_chance(train):
    results = [train(*drifting(np.random.default_rng(seed), 50), "--json") for seed in range(4)]
    assert np.mean([each["accuracy"] for each in results]) < 0.48
    assert all(each["split"].startswith("the end of each") for each in results)
    assert all(each["interval"][1] - each["interval"][0] > 0.25 for each in results)


def test_a_recording_of_nothing_gives_probabilities_near_chance(train):
    train(*drifting(np.random.default_rng(0), 100))
    later, _ = drifting(np.random.default_rng(1), 20)
    assert load("model.cfab").predict_proba(later).max(axis=1).mean() < 0.5


def test_one_slow_column_among_noise_marks_a_recording():
    X, y = drifting(rng := np.random.default_rng(0), 20)
    X = np.c_[rng.normal(size=(len(y), 40)), X[:, 0]]
    assert Splitter(X, y, 0).method.startswith("the end")


def test_copies_of_random_labels_score_near_chance(train):
    rng = np.random.default_rng(0)
    X, y = np.tile(rng.normal(size=(300, 6)), (3, 1)), np.tile(rng.integers(2, size=300), 3)
    result = train(X, y, "--json")
    assert result["accuracy"] < 0.67 and "copies" in result["split"]


def test_an_oversampled_class_keeps_its_copies_together():
    X, y = np.random.default_rng(0).normal(size=(210, 4)), np.arange(210) >= 200
    rows = np.r_[np.arange(200), np.tile(np.arange(200, 210), 20)]
    for kept, held in every_split(Splitter(X[rows], y[rows].astype(int), 0)):
        assert not set(rows[kept]) & set(rows[held]) and y[rows[held]].any()


def test_rows_that_new_data_would_repeat_are_no_copies(train):
    X = np.random.default_rng(0).integers(2, size=(400, 3))
    assert train(X, X.sum(axis=1) % 2, "--json")["accuracy"] == 1
    X, y = np.random.default_rng(0).normal(size=(200, 5)), np.arange(200) % 2
    X[y == 0] = 0
    result = train(X, y, "--json")
    assert [one["samples"] for one in result["classes"]] == [20, 20]


@pytest.mark.parametrize("order", ["label", "column", "label and column"])
def test_a_sorted_table_is_no_recording(order):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=900)
    X = rng.normal(size=(900, 1)) + y[:, None] + 0.3 * rng.normal(size=(900, 5))
    keys = {"label": [y], "column": [X[:, 0]], "label and column": [X[:, 0], y]}[order]
    rows = np.lexsort(keys)
    splitter = Splitter(X[rows], y[rows], 0)
    assert splitter.method == "random samples of each class"
    assert np.bincount(y[rows][splitter.hold_out(0.2)[1]]) == pytest.approx(
        np.bincount(y) / 5, abs=1
    )


def test_a_recording_with_a_counter_is_still_one():
    X, y = drifting(np.random.default_rng(0), 20)
    assert Splitter(np.c_[X, np.arange(len(y)) ** 2], y, 0).method.startswith("the end")


def test_classes_recorded_one_after_another_each_give_their_end():
    X, y = drifting(np.random.default_rng(0), 6, 50)[0], np.arange(300) // 100
    kept, held = Splitter(X, y, 0).hold_out(0.2)
    assert (held % 100 >= 80).all() and (len(kept), len(held)) == (240, 60)


def test_whole_files_are_held_out_unless_a_class_has_only_one():
    files = np.repeat(np.arange(7), [30, 40, 20, 500, 30, 30, 50])
    y = np.array([0, 0, 0, 1, 1, 1, 2])[files]
    X = np.random.default_rng(0).normal(size=(len(y), 3))
    for seed in range(5):
        splitter = Splitter(X, y, seed, files=files)
        for kept, held in every_split(splitter):
            assert set(files[kept]) & set(files[held]) <= {6}
        kept, held = splitter.hold_out(0.2)
        assert set(y[kept]) == set(y[held]) == {0, 1, 2} and 3 in files[kept]


@pytest.mark.parametrize("seed", range(30))
def test_any_split_keeps_groups_apart_and_every_class_in_training(seed):
    rng = np.random.default_rng(seed)
    n = rng.integers(4, 80)
    y = pd.factorize(np.r_[0, 1, rng.geometric(0.5, n - 2)])[0]
    X = rng.normal(size=(n // 2, 3))[rng.integers(n // 2, size=n)]
    codes = np.sort(rng.integers(rng.integers(1, 9), size=n))
    for units in ({"groups": codes}, {"files": codes}, {"windows": (np.arange(n), 5)}):
        kept, held = Splitter(X, y, seed, **units).hold_out(rng.uniform(0, 0.9))
        assert set(y[kept]) == set(y) and not set(kept) & set(held)
        assert "groups" not in units or not set(codes[kept]) & set(codes[held])


def people(n_people=30):
    """Each person has a look of their own and a random label, in shuffled rows."""
    rng = np.random.default_rng(0)
    person = rng.permutation(np.repeat(np.arange(n_people), 12))
    X = 5 * rng.normal(size=(n_people, 6))[person] + 0.1 * rng.normal(size=(len(person), 6))
    return X, person % 2, person


def test_groups_in_python():
    X, y, person = people()
    clf = CorpseClassifier(200)
    assert sweep(clf, X, y, {"sweeps": [2]}, n_jobs=1).best_score > 0.95
    assert sweep(clf, X, y, {"sweeps": [2]}, n_jobs=1, groups=person).best_score < 0.75
    assert ablate(clf, X, y, groups=person.astype(str)).accuracy["full model"] < 0.75


def test_groups_on_the_command_line(train, capsys):
    X, y, person = people(60)
    printed = train(X, y, "--group", "person", "--ablate", person=person)
    assert "whole groups" in printed
    assert float(re.search(r"accuracy +([\d.]+)%", printed)[1]) < 85
    assert float(re.search(r"([\d.]+)% full model", printed)[1]) < 75
    assert main(["sweep", "t.csv", "--vary", "n_cells=200", "--group", "person", "--json"]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["split"] == "whole groups" and found["score"] < 0.75


def test_four_samples_give_an_interval_and_no_decimals(train):
    y = np.arange(20) % 2
    printed = train(np.c_[y + np.random.default_rng(0).normal(0, 0.01, 20)], y)
    assert "100% (95% interval 51% to 100%) on 4 held-out" in printed
    assert "below the baseline" not in printed


def test_a_bad_model_is_called_so(train):
    X = np.random.default_rng(0).normal(size=(900, 2))
    y = np.where(np.hypot(*X.T) < 0.5, "inner", np.where(X.prod(axis=1) > 0, "a", "b"))
    printed = train(X, y, "--cells", "3")
    assert "below the baseline of the nearest neighbour" in printed
    assert re.search(r"lowest recall: \d\d?% of the \d+ samples", printed)


def test_the_interval_is_wilsons_and_widens_when_samples_fail_together():
    is_right = np.arange(200) >= 40
    expected = binomtest(160, 200).proportion_ci(method="wilson")
    assert share_interval(is_right, np.arange(200)) == pytest.approx(tuple(expected))
    assert share_interval(is_right, np.arange(200) % 10) == pytest.approx(tuple(expected))
    low, high = share_interval(is_right, np.arange(200) // 20)
    assert low < 0.55 and high > 0.93


def test_the_ablation_of_a_network_has_a_significance_test():
    X = np.random.default_rng(0).integers(2, size=(400, 14))
    result = ablate(CorpseClassifier(200, random_state=0), X, X[:, 3] ^ X[:, 5])
    assert result.helps and result.p_value < 1e-6
    assert not ablate(CorpseClassifier(200, random_state=0), X, X[:, 3]).helps


@pytest.mark.parametrize("n_people", range(4, 12))
def test_two_groups_are_held_out_so_that_the_interval_sees_them_differ(n_people):
    groups, y = np.arange(n_people).repeat(20), np.arange(20 * n_people) % 2
    _, held = Splitter(None, y, 0, groups=groups).hold_out(0.2)
    assert len(set(groups[held])) == 2
