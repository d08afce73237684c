import csv
import io
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits
from sklearn.metrics import cohen_kappa_score, confusion_matrix, precision_recall_fscore_support
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from cellfab import CorpseClassifier, Device, ReservoirClassifier, load, save
from cellfab.host.cli import train_corpse
from cellfab.host.cli.predict import as_field


def rows(outcome):
    assert outcome.status == 0, outcome.err
    return list(csv.DictReader(io.StringIO(outcome.out)))


def result(outcome):
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def test_train_with_no_options_says_what_it_did_and_loses_no_model(cli, table):
    Path("model.cfab").write_text("an earlier model")
    status, out, err = cli("train", table)
    assert status == 0
    for phrase in (
        "150 rows of 4 features",
        "label: column 'label'",
        "CORPSE network",
        "on 30 held-out samples, after training on 120",
        "by the nearest neighbour",
        "bytes of model memory",
        "latency about",
        "model-2.cfab",
    ):
        assert phrase in out
    assert "trained on 150 samples" in err
    assert Path("model.cfab").read_text() == "an earlier model"


def test_the_saved_model_is_the_one_that_python_fits_on_every_row(model, flowers):
    X = flowers.iloc[:, :4]
    direct = CorpseClassifier(120, random_state=0).fit(X, flowers.label)
    np.testing.assert_array_equal(load(model).decision_function(X), direct.decision_function(X))


def test_held_out_accuracy_is_not_training_accuracy(cli):
    rng = np.random.default_rng(0)
    np.savez("noise.npz", X=rng.normal(size=(300, 20)), y=rng.integers(2, size=300))
    assert result(cli("train", "noise.npz", "--json"))["accuracy"] < 0.7
    assert result(cli("evaluate", "model.cfab", "noise.npz", "--json"))["accuracy"] > 0.85


def test_predictions_are_the_estimators_and_labels_stay_text(cli, model, flowers):
    X = flowers.iloc[:, :4]
    shuffled = X.iloc[:, ::-1].rename(columns=str.upper)
    shuffled.to_csv("new.csv", sep=";", decimal=",", encoding="utf-8-sig")
    printed, expected = rows(cli("predict", model, "new.csv")), load(model).predict(X)
    assert [row["label"] for row in printed] == [y.replace("=", "'=") for y in expected]
    assert {row["label"] for row in printed} == {"<b>x</b>", "'=1+1", "a,b größe"}
    probability = [float(row["probability"]) for row in printed]
    np.testing.assert_allclose(probability, load(model).predict_proba(X).max(axis=1), atol=1e-4)
    assert result(cli("predict", model, "new.csv", "--json"))["label"] == expected.tolist()


def test_only_formulas_get_an_apostrophe():
    assert all(as_field(text) == "'" + text for text in ("=1", "+A1", "-2+3", "@SUM(A1)", " =x"))
    assert all(as_field(value) == value for value in (-1, "-0.5", "+", "-", "a=b"))


def test_evaluate_agrees_with_scikit_learn_and_counts_unknown_classes(cli, model, flowers):
    changed = flowers.assign(label=np.roll(flowers.label, 20))
    changed.loc[70:75, "label"] = "unknown"
    changed.to_csv("changed.csv", index=False)
    got = result(cli("evaluate", model, "changed.csv", "--json"))
    true, predicted = changed.label, load(model).predict(flowers.iloc[:, :4])
    assert got["accuracy"] == pytest.approx(np.mean(true == predicted))
    assert got["kappa"] == pytest.approx(cohen_kappa_score(true, predicted))
    assert got["confusion"] == confusion_matrix(true, predicted).tolist()
    figures = [[one[k] for one in got["classes"]] for k in ("precision", "recall", "f1", "samples")]
    expected = precision_recall_fscore_support(true, predicted, zero_division=0)
    np.testing.assert_allclose(figures, expected)


def test_settings_reach_the_estimator_and_a_test_file_is_measured(cli, table):
    settings = "--solver ga --rule 30 --no-bias --set generations=5 --seed 3 --json"
    trained = result(cli("train", table, "--test", table, *settings.split()))
    expected = {"solver": "ga", "rule": 30, "bias": False, "generations": 5, "random_state": 3}
    assert expected.items() <= load("model.cfab").get_params().items()
    assert trained["accuracy"] == result(cli("evaluate", "model.cfab", table, "--json"))["accuracy"]


@pytest.mark.parametrize("with_names", [False, True])
@pytest.mark.parametrize("estimator", [CorpseClassifier(60), ReservoirClassifier(kind="flat")])
def test_models_from_python_work(cli, flowers, estimator, with_names):
    X = flowers.iloc[:, :4] if with_names else flowers.to_numpy()[:, :4].astype(float)
    y = np.repeat([1.0, 2.0], [50, 100])
    save(estimator.set_params(random_state=0).fit(X, y), "m.cfab")
    flowers.assign(label=y.astype(int)).to_csv("t.csv")
    assert result(cli("evaluate", "m.cfab", "t.csv", "--json"))["accuracy"] == estimator.score(X, y)


@pytest.mark.parametrize("estimator", [CorpseClassifier(60), ReservoirClassifier(kind="flat")])
def test_estimators_take_frames_and_work_in_a_search(flowers, estimator):
    X = flowers.iloc[:, :4]
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), estimator)
    grid = {f"{pipeline.steps[-1][0]}__random_state": [0, 1]}
    search = GridSearchCV(pipeline, grid, cv=2, scoring="neg_log_loss").fit(X, flowers.label)
    assert search.best_estimator_[-1].feature_names_in_.tolist() == list(X)
    assert np.mean(search.predict(X) == flowers.label) > 0.85


@pytest.mark.parametrize("choice", ["reservoir", "corpse"])
def test_series_of_unequal_lengths(cli, choice):
    rng = np.random.default_rng(0)
    waves = [np.sin(np.linspace(0, 6 + 20 * (n % 2), rng.integers(30, 50))) for n in range(30)]
    lines = [f"{','.join(map(str, wave))}:{n % 2}\n" for n, wave in enumerate(waves)]
    Path("w.ts").write_text("@classLabel true 0 1\n@data\n" + "".join(lines))
    assert result(cli("train", "w.ts", "--model", choice, "--json"))["accuracy"] == 1
    Path("one.ts").write_text("@classLabel true 0 1\n@data\n" + lines[1])
    assert [row["label"] for row in rows(cli("predict", "model.cfab", "one.ts"))] == ["1"]


def test_folders_of_images_get_the_reservoir(cli):
    digits = load_digits(n_class=3)
    for n, (image, label) in enumerate(zip(digits.images[:90], digits.target, strict=False)):
        Path(f"pictures/{label}").mkdir(parents=True, exist_ok=True)
        Image.fromarray((image * 15).astype(np.uint8)).save(f"pictures/{label}/{n}.png")
    trained = result(cli("train", "pictures", "--json"))
    assert "reservoir" in trained["model"]
    assert trained["accuracy"] > 0.8
    printed = rows(cli("predict", "model.cfab", "pictures"))
    assert np.mean([Path(row["file"]).parent.name == row["label"] for row in printed]) > 0.9


def test_the_board_predicts_what_the_host_does(cli, model, flowers):
    flowers[::10].to_csv("few.csv")
    on_host = rows(cli("predict", model, "few.csv"))
    assert rows(cli("predict", model, "few.csv", "--port", "sim")) == on_host


def test_train_corpse_compares_scores_and_notices_a_wrong_one(cli, table, capsys, monkeypatch):
    args = [str(table), "--cells", "60", "--port", "sim", "--compare", "12"]
    assert train_corpse(args) == 0
    assert "scores equal on the host and the virtual board: 12" in capsys.readouterr().out
    honest = Device.tally

    def one_score_off(*args):
        tally = honest(*args)
        return tally._replace(scores=tally.scores + np.eye(12, 3, -11))

    monkeypatch.setattr(Device, "tally", one_score_off)
    assert train_corpse(args) == 1
    assert "differ from the host's for 1 of 12 samples" in capsys.readouterr().err
