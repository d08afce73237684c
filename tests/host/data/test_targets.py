"""Labels as values to regress on, and as normal or not."""

import numpy as np
import pytest

from cellfab.host.data.errors import InputError

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3)).round(2)
VALUES = (X @ [3, 1, 2]).round(3)


def csv(header, *columns, separator=","):
    rows = zip(*(np.asarray(column).tolist() for column in columns), strict=True)
    lines = [header, *(separator.join(map(str, row)) for row in rows)]
    return "\n".join(filter(None, lines)) + "\n"


@pytest.mark.parametrize("count", [40, 300])
@pytest.mark.parametrize("y", [VALUES, (100 * VALUES).astype(int)], ids=["fractions", "whole"])
def test_a_measurement_is_taken_as_one_and_said_so(load, count, y):
    data = load(csv("a,b,c,kg", *X[:count].T, y[:count]))
    assert (data.schema.task, data.schema.targets) == ("regress", ["kg"])
    assert data.y.tolist() == y[:count].tolist() and "measurements" in " ".join(data.notes)
    german = csv("KG;c;b;a", y[:3], *X[:3].T[::-1], separator=";").replace(".", ",")
    later = load({"later.csv": german}, trained=data)
    assert later.y.tolist() == y[:3].tolist() and np.array_equal(later.X, X[:3])


@pytest.mark.parametrize(
    ("name", "y", "task"),
    [
        ("d", 101 + np.arange(300) % 25, "classify"),
        ("d", np.arange(300) % 12 / 2, "classify"),
        ("label", np.arange(300) % 100, "classify"),
        ("Class", np.sqrt(np.arange(300) * 2).astype(int), "classify"),
        ("age", (50 + 8 * X[:, 0]).astype(int), "regress"),
        ("label", VALUES, "regress"),
    ],
)
def test_numbers_that_repeat_as_codes_do_are_classes(load, name, y, task):
    assert load(csv(f"a,b,c,{name}", *X.T, y)).schema.task == task


def test_the_task_option_wins(load):
    grades = np.arange(300) % 5
    assert load(csv("a,b,c,d", *X.T, grades)).schema.task == "classify"
    assert load(csv("a,b,c,d", *X.T, grades), task="regress").y.dtype == float
    assert len(set(load(csv("a,b,c,d", *X.T, np.arange(300) % 30 / 2), task="classify").y)) == 30
    assert load(csv("a,b,c,d", *X.T, np.arange(300) % 26)).schema.task == "classify"


@pytest.mark.parametrize("count", [40, 300])
@pytest.mark.parametrize("gap", ["", "NA", "inf", "heavy"])
def test_a_gap_in_the_target_is_refused_by_line(load, count, gap):
    y = VALUES[:count].astype(object)
    y[7] = gap
    with pytest.raises(InputError, match="line 9"):
        load(csv("a,b,c,kg", *X[:count].T, y), task="regress")


def test_several_targets(load):
    data = load(csv("u,a,b,c,v", VALUES, *X.T, -VALUES), label="v", more_labels=["u"])
    assert data.schema.targets == ["v", "u"] and np.array_equal(data.X, X)
    later = load({"later.csv": csv("v,u,a,b,c", [1], [2], *X[:1].T)}, trained=data)
    assert later.y.tolist() == [[1, 2]]
    for samples in (X, RNG.normal(size=(300, 2, 30))):
        data = load({"d.npz": lambda path, s=samples: np.savez(path, X=s, y=X[:, :2])})
        assert np.array_equal(data.y, X[:, :2]) and np.array_equal(data.X, samples)


def test_a_windows_target_is_its_last_rows(load):
    data = load(csv("aX,aY,aZ,rpm", *X.T, VALUES), window=50, stride=25)
    assert data.X.shape == (11, 3, 50) and data.y.tolist() == VALUES[49::25].tolist()


def test_captures_with_a_value_each(load):
    files = {f"d/take{k}.csv": csv("aX,aY,aZ", *X[10 * k : 10 * k + 10].T) for k in range(30)}
    files["y.txt"] = csv("", VALUES[:30])
    data = load(files, "d", labels="y.txt")
    assert data.X.shape == (30, 3, 10) and data.y.tolist() == VALUES[:30].tolist()


def test_a_detector_needs_no_labels(load):
    data = load(csv("a,b,c", *X.T), task="detect")
    assert np.array_equal(data.X, X) and (data.y == 1).all() and data.schema.task == "detect"
    days = {f"d/day{k}.csv": csv("a,b,c", *X[k::2].T) for k in range(2)}
    assert load(days, task="detect").X.shape == (300, 3)


@pytest.mark.parametrize(
    ("name", "normal", "anomaly"),
    [("label", 0, 1), ("is_anomaly", False, True), ("state", "OK", "worn"), ("class", 1, -1)],
)
def test_a_label_column_is_no_feature_and_marks_the_anomalies(load, name, normal, anomaly):
    marks = np.where(np.arange(300) % 10, normal, anomaly)
    mixed, expected = csv(f"a,b,c,{name}", *X.T, marks), np.where(np.arange(300) % 10, 1, -1)
    for training in (mixed, csv(f"a,b,c,{name}", *X.T, [normal] * 300), csv("a,b,c", *X.T)):
        data = load(training, task="detect")
        assert np.array_equal(data.X, X)
        assert np.array_equal(load({"later.csv": mixed}, trained=data).y, expected)
    assert np.array_equal(load(mixed, task="detect").y, expected)


def test_files_named_normal_are_the_normal_ones(load):
    text = csv("aX,aY,aZ", *X.T)
    files = {"d/healthy.csv": text, "d/blade.csv": text}
    data = load(files, task="detect", window=100)
    assert data.y.tolist() == [-1] * 3 + [1] * 3
    assert (
        load({"e/fan.csv": text, "e/blade.csv": text}, normal=["fan"], window=100).y.tolist()
        == data.y.tolist()
    )
    assert (load({"dust.csv": text}, trained=data, label_from="name").y == -1).all()
    assert (load({"blade_02.csv": text}, trained=data).y == -1).all()
    assert (load({"monday.csv": text}, trained=data).y == 1).all()
