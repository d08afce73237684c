import json
import os
import socket
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from distributed import LocalCluster
from sklearn.datasets import load_iris
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import DecisionTreeClassifier

from cellfab import ReservoirClassifier, sweep
from cellfab.host.cli import main
from cellfab.host.evaluate.splits import Splitter, folds_of
from cellfab.host.evaluate.sweep import search, workers
from cellfab.host.reservoir import RULE_CLASSES

X, Y = load_iris(return_X_y=True)
TREE, DEPTHS = DecisionTreeClassifier(max_features=1), {"max_depth": [1, 2, None]}


@pytest.fixture
def fits(monkeypatch):
    """The models that get fitted. Setting `limit` interrupts the fit after so many."""

    class Fits(list):
        limit = None

    def counted(key, model, *rest):
        if len(seen) == seen.limit:
            raise KeyboardInterrupt
        seen.append(model)
        return real(key, model, *rest)

    seen, real = Fits(), search._try
    monkeypatch.setattr(search, "_try", counted)
    return seen


def scores(result):
    return result.table.drop(columns="seconds")


def test_scores_are_those_of_cross_validation():
    found = sweep(ReservoirClassifier(), X, Y, {"rule": [0, 30, 94]}, cv=3, n_jobs=1)
    folds = StratifiedKFold(3, shuffle=True, random_state=0)

    def expected(**settings):
        return cross_val_score(ReservoirClassifier(**settings, random_state=0), X, Y, cv=folds)

    for row in found.table.itertuples():
        assert [row.fold_1, row.fold_2, row.fold_3] == expected(rule=row.rule).tolist()
    assert found.table.score.round(9).is_monotonic_decreasing
    assert found.best_params == {"rule": found.table.rule[0]}
    assert found.no_ca == pytest.approx(expected(steps=0).mean())


def test_the_default_grid_has_a_rule_of_each_class(monkeypatch):
    monkeypatch.setattr(search, "_try", lambda key, m, *_: (key, search.Trial(m.rule or 0, 0)))
    found = sweep(ReservoirClassifier(), X, Y, n_jobs=1)
    assert found.table.rule.tolist() == sorted(RULE_CLASSES, reverse=True)


def test_a_pipeline_gets_a_seed_and_settings_keep_their_types(fits):
    grid = {"decisiontreeclassifier__max_depth": [None, 1]}
    found = sweep(make_pipeline(TREE), pd.DataFrame(X), Y, grid, n_jobs=1, random_state=7)
    assert {model[0].random_state for model in fits} == {7}
    assert found.table.iloc[:, 0].tolist() == [None, 1]
    assert found.no_ca is None and TREE.random_state is None


def test_an_interrupted_sweep_resumes_even_from_a_torn_line(fits, tmp_path):
    how = {"n_jobs": 1, "checkpoint": tmp_path / "fits"}
    fits.limit = 7
    with pytest.raises(KeyboardInterrupt):
        sweep(TREE, X, Y, DEPTHS, **how)
    how["checkpoint"].write_bytes(how["checkpoint"].read_bytes()[:-3])
    fits.limit = None
    resumed = sweep(TREE, X, Y, DEPTHS, **how)
    assert (resumed.n_resumed, len(fits)) == (6, 16)
    pd.testing.assert_frame_equal(scores(resumed), scores(sweep(TREE, X, Y, DEPTHS, n_jobs=1)))
    assert sweep(TREE, X, Y, {"max_depth": [3, 2]}, **how).n_resumed == 5


@pytest.mark.parametrize(
    "change",
    [
        {"X": X[:, ::-1]},
        {"y": 2 - Y},
        {"cv": 4},
        {"random_state": 1},
        {"scoring": "f1_macro"},
        {"estimator": DecisionTreeClassifier(max_features=2)},
    ],
)
def test_a_checkpoint_answers_only_the_same_question(change, tmp_path):
    how = {"estimator": TREE, "X": X, "y": Y, "grid": DEPTHS, "checkpoint": tmp_path / "fits"}
    sweep(**how, n_jobs=1)
    assert sweep(**how | change, n_jobs=1).n_resumed == 0


def test_a_lambda_works_but_cannot_be_checkpointed(tmp_path):
    model = make_pipeline(FunctionTransformer(lambda rows: rows[:, 2:]), TREE)
    assert sweep(model, X, Y, {}, n_jobs=1).best_score > 0.9
    with pytest.raises(ValueError, match="top of a module"):
        sweep(model, X, Y, {}, n_jobs=1, checkpoint=tmp_path / "fits")


def test_another_file_is_not_taken_for_a_checkpoint(tmp_path):
    (path := tmp_path / "data.csv").write_text("a,b\n1,2\n")
    with pytest.raises(ValueError, match="not a sweep's checkpoint"):
        sweep(TREE, X, Y, DEPTHS, checkpoint=path)
    assert path.read_text() == "a,b\n1,2\n"


def test_a_refused_setting_comes_last_with_its_reason():
    with pytest.warns(UserWarning, match="1 of 2 settings failed"):
        found = sweep(TREE, X, Y, {"max_depth": [-1, 1]}, n_jobs=1)
    assert found.best_params == {"max_depth": 1} and "max_depth" in found.table.error[1]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"grid": {"max_depth": [-1]}}, "every setting failed"),
        ({"grid": {"depth": [1]}}, "Invalid parameter 'depth'"),
        ({"grid": {"criterion": "gini"}}, "list of values"),
        ({"grid": {"max_depth": []}}, "has 0 settings"),
        ({"grid": {"max_depth": range(1, 10**12)}}, "give from 1 to 100,000"),
        ({"cv": 51}, "cannot make 51 folds"),
        ({"y": Y[1:]}, "a label for each"),
    ],
)
def test_bad_arguments_are_refused(change, message):
    with pytest.raises(ValueError, match=message):
        sweep(**{"estimator": TREE, "X": X, "y": Y, "grid": DEPTHS} | change, n_jobs=1)


@pytest.mark.parametrize(("n", "cv", "count"), [(100, None, 5), (60_000, None, 1), (60_000, 5, 5)])
def test_large_data_takes_fewer_folds_by_default(n, cv, count):
    y = np.arange(n) % 2
    assert len(folds_of(cv, y, y, groups=None, seed=0, enough=10_000)) == count


def test_no_row_of_a_recording_is_on_both_sides_of_a_fold():
    starts = 4 * np.arange(60)
    for train, held in Splitter(None, np.arange(60) // 30, 0, windows=(starts, 8)).folds(
        None, enough=60
    ):
        gaps = np.abs(starts[:, None] - starts[held]).min(axis=1)
        assert train.tolist() == np.flatnonzero(gaps >= 8).tolist()


def test_a_dask_cluster_gives_the_same_table(tmp_path):
    local = {"host": "127.0.0.1", "dashboard_address": None, "worker_dashboard_address": None}
    # The scheduler serves its health pages even with no dashboard.
    pages = {"dashboard_address": "127.0.0.1:0", "dashboard": False}
    grid, model = {"rule": [0, 30, 94]}, ReservoirClassifier()
    with LocalCluster(
        n_workers=2, threads_per_worker=1, scheduler_kwargs=pages, **local
    ) as cluster:
        how = {"scheduler": cluster.scheduler_address, "checkpoint": tmp_path / "fits"}
        remote = sweep(model, X, Y, grid, **how)
        where = sweep(
            DummyClassifier(),
            X,
            Y,
            {"random_state": range(8)},
            scoring=lambda *_: os.getpid(),
            scheduler=cluster.scheduler_address,
        )
        worker_ids = {worker.pid for worker in cluster.workers.values()}
    assert set(where.table.filter(like="fold_").to_numpy().ravel()) == worker_ids
    pd.testing.assert_frame_equal(scores(remote), scores(sweep(model, X, Y, grid, n_jobs=1)))
    assert sweep(model, X, Y, grid, checkpoint=how["checkpoint"], n_jobs=1).n_resumed == 20


def test_a_scheduler_that_does_not_answer_is_named(monkeypatch):
    monkeypatch.setattr(workers, "_CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(OSError, match=f"no Dask scheduler answers at {address}"):
            sweep(TREE, X, Y, DEPTHS, scheduler=address)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `cellfab sweep` on the irises, in a folder of its own."""
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame(X, columns=list("abcd")).assign(label=np.array(list("xyz"))[Y])
    table.to_csv("iris.csv", index=False)

    def cli(*args, data="iris.csv"):
        status = main(["sweep", data, "--jobs", "1", *args])
        return status, *capsys.readouterr()

    return cli


def test_the_command_resumes_and_keeps_other_sweeps_apart(cli, fits):
    args = "--rules", "30,93..94", "--folds", "2"
    fits.limit = 4
    assert cli(*args)[0] == 130
    fits.limit = None
    status, out, _ = cli(*args)
    assert status == 0 and "4 fits came from the checkpoint" in out and "no CA" in out
    (folder,) = Path().glob("sweep-*")
    assert sorted(pd.read_csv(folder / "sweep.csv").rule) == [30, 93, 94]
    assert (folder / "sweep.png").read_bytes().startswith(b"\x89PNG")
    assert cli("--rules", "30", "--folds", "2")[0] == 0
    assert len(list(Path().glob("sweep-*"))) == 2


def test_the_command_varies_any_setting_and_tests_the_best(cli):
    varied = "--vary", "encoder=round,thermometer", "--vary", "steps=0..1"
    status, out, _ = cli(*varied, "--folds", "2", "--test", "iris.csv", "--json", "-o", "found")
    found = json.loads(out)
    assert status == 0 and len(found["table"]) == 4 and found["output"] == "found"
    assert found["best"]["encoder"] == "thermometer" and found["test_accuracy"] > 0.9


@pytest.mark.parametrize(
    ("args", "data", "expected"),
    [
        (["--rules", "94"], "digits", {"kind": "flat", "rule": 94}),
        (["--rules", "94", "--kind", "image"], "digits", {"kind": "image"}),
        (["--rules", "110", "--model", "corpse"], "iris.csv", {"solver": "ga", "rule": 110}),
        (["--vary", "n-cells=60"], "iris.csv", {"solver": "rewire", "n_cells": 60}),
        (["--vary", "image_shape=(4, 16)"], "digits", {"image_shape": (4, 16)}),
    ],
)
def test_the_command_picks_the_model_that_has_the_setting(cli, monkeypatch, args, data, expected):
    models = []
    monkeypatch.setattr(search, "_try", lambda _, model, *rest: models.append(model) or 1 / 0)
    cli(*args, data=data)
    assert expected.items() <= models[0].get_params().items()


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["--rules", "256"], "0..255, got 256"),
        (["--rules", "9..1"], "must run upwards"),
        (["--vary", "steps"], "NAME=VALUE"),
        (["--vary", "colour=1,2"], "no setting 'colour'"),
        (["--rule", "30"], "rule is given twice"),
        (["--folds", "99"], "cannot make 99 folds"),
        (["--vary", "bits=5,6"], "every setting failed"),
        (["-o", "iris.csv"], "iris.csv"),
    ],
)
def test_the_command_refuses_in_one_line_and_leaves_nothing(cli, args, message):
    status, _, err = cli(*args)
    assert status == 1 and message in err.splitlines()[-1] and "Traceback" not in err
    assert os.listdir() == ["iris.csv"]
