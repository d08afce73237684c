"""Every command, on a regressor, a detector and a classifier that may answer "unknown"."""

import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import mean_absolute_error, r2_score, roc_auc_score

from cellfab import CorpseRegressor, load, save

SIZES = {"table": ("--cells", 300), "series": ("--channels", 64)}
COLUMNS = ["a", "b", "c"]


def samples(kind, levels, seed):
    """Samples whose first column, or the strength of whose tone, follows `levels`."""
    rng = np.random.default_rng(seed)
    if kind == "table":
        return np.column_stack([levels, rng.normal(size=(len(levels), 2))]).round(3)
    tone = np.sin(np.arange(48) / 2 + rng.uniform(0, 6, (len(levels), 1, 1)))
    return levels[:, None, None] * tone + rng.normal(0, 0.05, (len(levels), 1, 48))


def write(name, X, **labels):
    if X.ndim == 2:
        pd.DataFrame(X, columns=COLUMNS).assign(**labels).to_csv(f"{name}.csv", index=False)
        return f"{name}.csv"
    np.savez(name, X=X, **({"y": next(iter(labels.values()))} if labels else {}))
    return f"{name}.npz"


def run(cli, *args):
    status, out, err = cli(*args)
    assert status == 0, err
    return out


def predicted(cli, data):
    """The predictions for a file, which the virtual board must give too."""
    out = run(cli, "predict", "model.cfab", data)
    few = write("few", np.load(data)["X"][::16]) if data.endswith("npz") else data
    on_board = run(cli, "predict", "model.cfab", few, "--port", "sim")
    assert on_board == run(cli, "predict", "model.cfab", few)
    return pd.read_csv(io.StringIO(out))


def check_other_commands(cli, data, measure):
    assert "icebreaker" in run(cli, "info", "model.cfab").lower()
    run(cli, "report", "model.cfab", data, "-o", "page.html")
    assert measure in Path("page.html").read_text()


@pytest.mark.parametrize("kind", SIZES)
def test_measurements_are_regressed(cli, kind):
    y, later = np.random.default_rng(0).uniform(1, 3, 400).round(3), np.linspace(1.1, 2.9, 40)
    data = write("data", samples(kind, y, 0), load=y)
    new = write("new", X := samples(kind, later, 1), load=later)
    out = run(cli, "train", data, *SIZES[kind], "--ablate")
    assert "measurements" in out and "R²" in out and "The CA " in out and "points" not in out

    given = predicted(cli, new).iloc[:, 0]
    assert np.allclose(given, load("model.cfab").predict(X))
    score = json.loads(run(cli, "evaluate", "model.cfab", new, "--json"))
    assert score["r2"] == pytest.approx(r2_score(later, given)) and score["r2"] > 0.9
    assert score["mean_absolute_error"] == pytest.approx(mean_absolute_error(later, given))
    check_other_commands(cli, new, "R²")


def test_wild_targets_are_counted(cli):
    y = np.random.default_rng(0).uniform(1, 3, 400)
    data = write("data", samples("table", y, 0), load=np.where(np.arange(400) % 40, y, 9999))
    out = run(cli, "train", data, "--cells", 300)
    assert "10 target(s) far from the rest" in out and "class" not in out


def test_several_targets_keep_their_names(cli):
    X = samples("table", np.random.default_rng(0).uniform(1, 3, 400), 0)
    data = write("data", X, heat=1000 * X[:, 0], drift=X[:, 1] / 1000)
    run(cli, "train", data, "--label", "heat", "--label", "drift", "--cells", 600)
    given = predicted(cli, write("new", X[:20]))
    assert list(given) == ["heat", "drift"]
    assert r2_score(X[:20, :2] * [1000, 0.001], given) > 0.9
    score = json.loads(run(cli, "evaluate", "model.cfab", data, "--json"))
    assert [output["name"] for output in score["outputs"]] == ["heat", "drift"]
    run(cli, "export", "model.cfab", "-o", "model.v")

    swapped = "--label", "drift", "--label", "heat"
    assert json.loads(run(cli, "evaluate", "model.cfab", data, *swapped, "--json")) == score
    assert "once for each" in cli("evaluate", "model.cfab", data, "--label", "drift").err
    assert "twice" in cli("train", data, "--label", "heat", "--label", 4).err


@pytest.mark.parametrize("targets", ["heat", ["drift", "heat"]])
def test_a_regressor_from_python_finds_its_targets_by_name(cli, targets):
    X = samples("table", np.random.default_rng(0).uniform(1, 3, 200), 0)
    table = pd.read_csv(data := write("data", X, heat=1000 * X[:, 0], drift=X[:, 1]))
    regressor = CorpseRegressor(n_cells=200, random_state=0).fit(table[COLUMNS], table[targets])
    save(regressor, "model.cfab")
    score = json.loads(run(cli, "evaluate", "model.cfab", data, "--json"))
    assert score["r2"] == pytest.approx(regressor.score(table[COLUMNS], table[targets]))


def test_values_far_from_zero_keep_their_digits(cli):
    levels = np.random.default_rng(0).uniform(1, 3, 200)
    data = write("data", X := samples("table", levels, 0), hertz=2.4e9 + levels)
    run(cli, "train", data, "--cells", 200, "--holdout", 0)
    given = json.loads(run(cli, "predict", "model.cfab", data, "--json"))["hertz"]
    assert given == load("model.cfab").predict(pd.DataFrame(X, columns=COLUMNS)).tolist()
    run(cli, "report", "model.cfab", data, "--no-retrain", "-o", "page.html")
    assert "hertz 240000000" in Path("page.html").read_text()


def test_a_share_of_false_alarms_asks_for_a_detector(cli):
    state = np.repeat(["ok", "worn"], [90, 10])
    data = write("data", samples("table", 2.0 * (state == "worn"), 0), state=state)
    out = run(cli, "train", data, "--false-alarms", 0.05, "--test", data)
    assert "after training on 90" in out
    assert (
        repr(load("model.cfab")).startswith("CorpseDetector") and load("model.cfab").unknown == 0.05
    )
    assert cli("train", data, "--false-alarms", 0.05, "--task", "classify").status == 1


@pytest.mark.parametrize("kind", SIZES)
def test_a_detector_trains_on_unlabelled_samples(cli, kind):
    rng = np.random.default_rng(0)
    data = write("data", samples(kind, rng.normal(2, 0.1, 600), 0))
    state = np.repeat(["ok", "worn"], [60, 20])
    new = write("new", samples(kind, rng.normal(2, 0.1, 80) + 2 * (state == "worn"), 1), y=state)
    assert "false alarms" in run(cli, "train", data, "--task", "detect")

    given = predicted(cli, new)
    alarms = given.label == "anomaly"
    assert (alarms == (given.score < 0)).all()
    score = json.loads(run(cli, "evaluate", "model.cfab", new, "--json"))
    assert score["auc"] == pytest.approx(roc_auc_score(state == "ok", given.score))
    assert score["found"] == alarms[60:].mean() > 0.9
    assert score["false_alarms"] == alarms[:60].mean() < 0.1
    check_other_commands(cli, new, "AUC")


@pytest.mark.parametrize("kind", SIZES)
def test_a_class_that_training_lacked_is_unknown(cli, kind):
    rng, names = np.random.default_rng(0), np.array(["low", "high", "other"])
    y, later = rng.integers(2, size=600), np.arange(60) % 3
    levels = np.array([1, 2, 6])
    data = write("data", samples(kind, rng.normal(levels[y], 0.1), 0), label=names[y])
    new = write("new", samples(kind, rng.normal(levels[later], 0.1), 1), label=names[later])
    run(cli, "train", data, "--unknown", 0.01)

    given = predicted(cli, new)
    is_right = given.label == np.array(["low", "high", "unknown"])[later]
    assert (given.probability.isna() == (given.label == "unknown")).all()
    score = json.loads(run(cli, "evaluate", "model.cfab", new, "--json"))
    assert score["accuracy"] == is_right.mean() > 0.9
    check_other_commands(cli, new, "unknown")


def test_the_fewest_samples_that_a_detector_takes_are_not_held_out(cli):
    data = write("data", samples("table", np.arange(5) % 3, 0))
    assert json.loads(run(cli, "train", data, "--task", "detect", "--json"))["measurement"] is None


@pytest.mark.parametrize(
    ("task", "measure", "varied"),
    [("regress", "R²", "n_cells=150,300"), ("detect", "AUC", "unknown=0.01,0.05")],
)
def test_a_sweep_ranks_by_the_measure_of_the_task(cli, task, measure, varied):
    rng = np.random.default_rng(0)
    is_worn = rng.random(400) < 0.1
    levels = rng.normal(2 + 2 * is_worn, 0.2)
    y = levels if task == "regress" else np.where(is_worn, "worn", "ok")
    data = write("data", samples("table", levels, 0), label=y)
    options = "--task", task, "--vary", varied, "--folds", 2, "--jobs", 1, "--json"
    found = json.loads(run(cli, "sweep", data, *options, "-o", "sweep"))
    assert found["measure"] == measure
    assert (pd.read_csv("sweep/sweep.csv").score > 0.9).all()


@pytest.mark.parametrize(
    ("n_samples", "target", "task", "cause"),
    [
        (50, [2.5] * 50, "regress", "constant"),
        (50, [*np.linspace(0, 1, 49), np.nan], "regress", "line 51"),
        (3, ["ok"] * 3, "detect", "3 sample"),
    ],
)
def test_data_that_cannot_train_the_task_gets_one_line(cli, n_samples, target, task, cause):
    data = write("data", samples("table", np.linspace(0, 1, n_samples) ** 2, 0), label=target)
    status, _, err = cli("train", data, "--task", task)
    assert status == 1 and cause in err and err.count("\n") == 1
    assert not Path("model.cfab").exists()
