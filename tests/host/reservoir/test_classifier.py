import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits, load_wine
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline

import cellfab
from cellfab import ReservoirClassifier, ReservoirTransformer, ablate, evolve
from cellfab.capacity import Capacity
from cellfab.host.evaluate.ablation import without_cells
from cellfab.program import compile_model
from cellfab.sim import golden


def waves(count, length=60, seed=0):
    """Three periods at random phases, which no linear model can tell apart."""
    rng = np.random.default_rng(seed)
    y = np.arange(count) % 3
    cycles = np.linspace(0, 1, length) * (4 + 2 * y[:, None]) + rng.random((count, 1))
    return np.sin(2 * np.pi * cycles) + rng.normal(0, 0.3, cycles.shape), y


def digits():
    data = load_digits()
    return data.images[:600], data.target[:600]


DATA = {"flat": lambda: load_wine(return_X_y=True), "image": digits, "series": lambda: waves(90)}
SMALL = {"flat": {}, "image": {"n_channels": 200}, "series": {"n_channels": 200}}


def reservoir(kind, **settings):
    return ReservoirClassifier(kind, **SMALL[kind] | {"random_state": 0} | settings)


@pytest.mark.parametrize("kind", DATA)
@pytest.mark.parametrize("readout", ["ridge", "svm", "softmax"])
@pytest.mark.parametrize("bits", [4, 8])
def test_learns_and_scores_as_the_golden_model(kind, readout, bits):
    X, y = DATA[kind]()
    pool = {"pool": "any"} if kind == "image" else {}
    model = reservoir(kind, readout=readout, bits=bits, **pool).fit(X[::2], y[::2])
    assert model.score(X[1::2], y[1::2]) > 0.88
    assert model.model_.readout.bits == bits
    expected = golden.tally(model.model_, model.samples(X[:20])).scores
    assert np.array_equal(model.decision_function(X[:20]), expected)
    assert model.predict_proba(X[1::2]).max(axis=1).mean() > 0.6


@pytest.mark.parametrize("kind", DATA)
def test_saved_model_runs_on_the_virtual_board(kind, tmp_path):
    X, y = DATA[kind]()
    model = reservoir(kind).fit(X, np.array(list("abcdefghij"))[y])
    cellfab.save(model, tmp_path / "model.cfab")
    with cellfab.Device.open("sim") as board:
        board.push(cellfab.load(tmp_path / "model.cfab"))
        assert np.array_equal(board.decision_function(X[:3]), model.decision_function(X[:3]))
        assert np.array_equal(board.predict(X[:3]), model.predict(X[:3]))


@pytest.mark.parametrize("n_classes", [2, 17, 64])
@pytest.mark.parametrize(
    ("settings", "shape", "levels"),
    [
        ({"kind": "flat", "bits": 8}, (100,), 50),
        ({"kind": "image", "pool": "any"}, (28, 28), 256),
        ({"kind": "image", "pool": "any", "bits": 8}, (64, 64), 2),
        ({"kind": "image", "pool": "any"}, (150, 3), 256),
        ({"kind": "image", "pool": "count"}, (64, 64), 2),
        ({"kind": "image", "pool": "count"}, (45, 70), 256),
        ({"kind": "series"}, (9, 700), 2),
        ({"kind": "series"}, (2,), 256),
    ],
)
def test_defaults_fit_the_board(settings, shape, levels, n_classes):
    X = np.random.default_rng(0).integers(levels, size=(128, *shape))
    model = ReservoirClassifier(**settings, epochs=1, random_state=0)
    model.fit(X, np.arange(128) % n_classes)
    assert len(compile_model(model.model_, Capacity()).words) <= Capacity().memory_words


@pytest.mark.parametrize("kind", DATA)
def test_threads_do_not_change_the_model(kind):
    X, y = waves(700) if kind == "series" else DATA[kind]()
    one, three = (reservoir(kind, n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3))
    assert np.array_equal(one.model_.readout.weights, three.model_.readout.weights)
    assert np.array_equal(one.decision_function(X), three.decision_function(X))


def test_flat_features_are_the_input_and_three_generations():
    X = np.random.default_rng(0).integers(2, size=(20, 31))
    features = ReservoirTransformer().fit_transform(X).reshape(20, 31, 4)
    assert np.array_equal(features, evolve(X, 94, 3, history=True).transpose(0, 2, 1))


def encoded(X, **settings):
    return ReservoirTransformer(steps=0, random_state=0, **settings).fit_transform(X)


def test_encoders():
    pixels = np.array([[0, 0], [127, 3], [128, 0], [255, 0]])
    assert encoded(pixels, encoder="round").tolist() == [[0, 0], [0, 0], [1, 0], [1, 0]]
    ramp = np.arange(17)[:, None]
    assert encoded(ramp, n_levels=3).sum(axis=1).tolist() == [0] * 5 + [1] * 4 + [2] * 4 + [3] * 4
    cells = encoded(ramp, encoder="simexp16")
    assert 0 < cells[0].sum() < 16
    assert (cells != cells[0]).sum(axis=1).tolist() == list(range(17))
    copies = encoded(np.eye(9), redundancy=3).reshape(9, 3, 9)
    assert (copies.sum(axis=0) == 1).all() and (copies.sum(axis=2) == 1).all()
    assert not np.array_equal(copies[:, 0], copies[:, 1])


def test_any_classifier_can_read_the_transformer():
    X, y = waves(90)
    pipeline = make_pipeline(ReservoirTransformer("series", random_state=0), RidgeClassifier())
    assert pipeline.fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


def test_dark_ink_on_white_is_as_good_as_the_reverse():
    X, y = digits()
    X = np.pad(X, ((0, 0), (4, 4), (4, 4)))
    planes = ReservoirTransformer("image", n_channels=200, random_state=0)
    assert np.array_equal(planes.fit_transform(X), planes.fit_transform(255 - X))
    light, dark = (
        reservoir("image", pool="any", select=True).fit(X[::2], y[::2]) for X in (X, 255 - X)
    )
    scores = light.score(X[1::2], y[1::2]), dark.score(255 - X[1::2], y[1::2])
    assert min(scores) > 0.88 and np.ptp(scores) < 0.02
    assert light.history_["loss"][-1] < light.history_["loss"][0] / 3


def test_a_mark_in_a_quiet_margin_is_seen():
    y = np.arange(200) % 2
    X = np.pad(np.random.default_rng(0).integers(2, size=(200, 8, 40)), ((0, 0), (7, 0), (0, 0)))
    X[:, 0, 0] = y
    model = reservoir("image", pool="any", n_channels=16).fit(X[:150], y[:150])
    assert model.score(X[150:], y[150:]) > 0.8


def test_shifts_teach_moved_images():
    X, y = digits()
    moved = np.roll(X, 1, axis=2)
    plain, shifted = (reservoir("image", pool="any", shifts=s).fit(X, y) for s in (0, 1))
    assert shifted.score(moved, y) > plain.score(moved, y) + 0.05


def test_counts_are_chosen_for_textures():
    rng = np.random.default_rng(0)
    y = np.arange(300) % 2
    X = rng.normal(size=(300, 20, 20))
    X += 0.12 * np.where(y[:, None, None], np.roll(X, 1, axis=1), np.roll(X, 1, axis=2))
    model = ReservoirClassifier("image", random_state=0).fit(X[:200], y[:200])
    assert model.model_.circuit.groups[0].pool == "count"
    assert model.score(X[200:], y[200:]) > 0.8


def test_a_list_of_series_equals_the_same_padded_with_nan():
    X, y = waves(60)
    listed = [row[: 40 + k % 21] for k, row in enumerate(X)]
    padded = np.array([np.append(row, [np.nan] * (70 - len(row))) for row in listed])
    first, second = (reservoir("series").fit(X, y) for X in (listed, padded))
    scores = first.decision_function(listed)
    assert np.array_equal(second.decision_function(padded), scores)
    assert np.array_equal(first.decision_function(listed[3][None]), scores[3:4])
    assert "stretching" in first.model_.front.host_step


def test_a_sensors_integers_go_unscaled():
    X = np.random.default_rng(0).integers(-30_000, 30_000, (20, 3, 50)).astype(float)
    X[:, 1], X[0, 0, 7] = X[:, 1] > 0, np.nan
    model = reservoir("series").fit(X, np.arange(20) % 2)
    assert model.model_.front.host_step is None
    assert np.array_equal(model.samples(X[1:]), X[1:].reshape(19, -1))


def test_a_few_channels_still_see_an_offset():
    X, y = np.random.default_rng(0).normal(size=(60, 40)), np.arange(60) % 2
    X += 2 * y[:, None]
    assert reservoir("series", n_channels=64).fit(X[:30], y[:30]).score(X[30:], y[30:]) > 0.9


def test_every_axis_of_a_series_is_read():
    X, y = waves(90)
    X = np.stack([*np.random.default_rng(1).normal(size=(3, *X.shape)), X * 1e-6], axis=1)
    assert reservoir("series").fit(X[::2], y[::2]).score(X[1::2], y[1::2]) > 0.9


@pytest.mark.parametrize(
    ("settings", "X", "message"),
    [
        ({"kind": "table"}, np.ones((4, 4)), "kind must be one of"),
        ({"rule": 256}, np.ones((4, 4)), "rule must be in 0..255"),
        ({"normalise": True}, np.ones((4, 4)), "normalise has no effect"),
        ({"alpha": -1}, np.ones((4, 4)), "alpha must be"),
        ({"board": "abacus"}, np.ones((4, 4)), "unknown board"),
        ({"kind": "image"}, np.ones((4, 4, 4, 3)), "make colour images grey"),
        ({"kind": "image"}, [np.ones((k, k)) for k in range(1, 5)], "differ in shape"),
        ({"kind": "image", "image_shape": (2, 3)}, np.ones((4, 4)), "image_shape"),
        ({"kind": "series"}, [[1], [1, 2], [3, np.inf], [4]], "infinity in row 2"),
        ({"kind": "series"}, [np.ones((k, 5)) for k in range(1, 5)], "2 axes, not 1"),
        ({"kind": "series"}, np.ones((4, 2000, 3)), "samples, axes, time"),
    ],
)
def test_bad_input_is_named(settings, X, message):
    with pytest.raises(ValueError, match=message):
        ReservoirClassifier(**settings).fit(X, [0, 1, 0, 1])


@pytest.mark.parametrize("kind", ["image", "series"])
def test_transposed_samples_are_refused(kind):
    X = np.random.default_rng(0).random((8, 3, 12))
    with pytest.raises(ValueError, match=r"\(12, 3\), but training had \(3, 12\)"):
        reservoir(kind).fit(X, np.arange(8) % 2).predict(X.transpose(0, 2, 1))


def test_ablation_credits_cells_that_compute_the_answer():
    X = np.random.default_rng(0).integers(2, size=(400, 12))
    result = ablate(reservoir("flat", rule=90), X, X[:, 3] ^ X[:, 5])
    assert result.helps and result.n_validation == 400
    assert result.accuracy["full model"] == 1 > 0.65 > result.accuracy["encoder alone"]
    assert str(result).endswith(result.as_dict()["verdict"])


def test_ablation_says_when_the_encoder_does_the_work():
    result = ablate(reservoir("series", n_channels=1024), *waves(90), validation=waves(60, seed=1))
    assert result.accuracy["raw input"] < 0.7 and result.accuracy["encoder alone"] == 1
    assert result.verdict.startswith("The CA does not help") and result.n_validation == 60


@pytest.mark.parametrize("kind", DATA)
def test_the_encoder_alone_has_about_as_many_features(kind):
    X, y = DATA[kind]()
    full = clone(reservoir(kind)).fit(X, y)
    alone = without_cells(full).fit(X, y).model_.circuit
    assert not any(group.steps.any() for group in alone.groups)
    assert alone.n_features == pytest.approx(full.model_.circuit.n_features, rel=0.2)


def test_an_outlier_does_not_erase_a_column_of_a_wide_table():
    X = np.random.default_rng(0).normal(size=(200, 600))
    X[0] = 1e6
    assert np.array_equal(encoded(X).sum(axis=0), np.full(600, 100))
