import json
import os
import pickle

import numpy as np
import pandas as pd
import pytest
import safetensors.numpy

from cellfab import CorpseClassifier, load, save
from cellfab.model.flatten import digest

X = np.random.default_rng(0).normal(size=(60, 3))
Y = (X[:, 0] > 0).astype(int)


@pytest.fixture
def saved(tmp_path):
    save(CorpseClassifier(n_cells=24, random_state=0).fit(X, Y), tmp_path / "model.cfab")
    return tmp_path / "model.cfab"


def rewrite(path, change):
    """Change the document as another program might, and keep the checksum right."""
    with safetensors.safe_open(path, "numpy") as file:
        document = change(file.metadata()["cellfab"])
    tensors = safetensors.numpy.load_file(path)
    del tensors["sha256"]
    tensors["sha256"] = np.frombuffer(digest(document, tensors), np.uint8)
    safetensors.numpy.save_file(tensors, path, metadata={"cellfab": document})


@pytest.mark.parametrize(
    "labels",
    [
        np.array(["größe", '"{tensor}"']),
        np.array(["a", "b"], object),
        np.array([2**63, 1], np.uint64),
        np.array([False, True]),
        np.array([-1, 2], np.float32),
    ],
)
def test_a_loaded_model_is_the_saved_one(labels, tmp_path):
    frame, first, second = pd.DataFrame(X, columns=list("abc")), tmp_path / "1", tmp_path / "2"
    clf = CorpseClassifier(n_cells=24, random_state=0).fit(frame, labels[Y])
    save(clf, first)
    loaded = load(first)
    assert loaded.get_params() == clf.get_params()
    for method in ("predict", "decision_function", "predict_proba"):
        got, expected = (getattr(each, method)(frame) for each in (loaded, clf))
        np.testing.assert_array_equal(got, expected, strict=True)
    save(loaded, second)
    assert first.read_bytes() == second.read_bytes()


def test_a_file_cut_or_flipped_anywhere_is_refused(saved):
    whole, rng = saved.read_bytes(), np.random.default_rng(0)
    flips = [
        whole[:at] + bytes([whole[at] ^ 1 << int(rng.integers(8))]) + whole[at + 1 :]
        for at in range(0, len(whole), 3)
    ]
    cuts = [whole[:at] for at in range(0, len(whole), 19)]
    for damaged in (*flips, *cuts, whole + b"\0", pickle.dumps(X), b"a,b\n1,2\n"):
        saved.write_bytes(damaged)
        with pytest.raises(ValueError, match="damaged, or is not a cellfab model"):
            load(saved)


def test_a_mangled_document_with_a_right_checksum_loads_or_is_refused(saved):
    whole, rng, n_refused = saved.read_bytes(), np.random.default_rng(0), 0

    def mangle(document):
        content = node = json.loads(document)
        while True:
            key = rng.choice(list(node)) if isinstance(node, dict) else rng.integers(len(node))
            if not (node[key] and isinstance(node[key], dict | list)) or rng.random() < 0.05:
                node[key] = [None, -1, 2**70, "os.system", [], {}, 0.5][rng.integers(7)]
                return json.dumps(content)
            node = node[key]

    for _ in range(400):
        saved.write_bytes(whole)
        rewrite(saved, mangle)
        try:
            assert isinstance(load(saved), CorpseClassifier)
        except ValueError:
            n_refused += 1
    assert n_refused > 200


def test_a_file_cannot_name_a_module_to_import(saved):
    rewrite(saved, lambda document: document.replace("icebreaker", "my_board:Board"))
    assert load(saved).board is None


def test_a_later_format_asks_for_an_upgrade(saved):
    rewrite(saved, lambda document: document.replace('"version": 2', '"version": 3'))
    with pytest.raises(ValueError, match=r"format 3.*upgrade cellfab"):
        load(saved)


def test_a_failed_save_leaves_the_old_file_and_no_other(saved, monkeypatch):
    before, clf = saved.read_bytes(), load(saved)
    with pytest.raises(ValueError, match="call fit"):
        save(CorpseClassifier(), saved)

    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    with pytest.raises(KeyboardInterrupt):
        save(clf.fit(X, 1 - Y), saved)
    assert list(saved.parent.iterdir()) == [saved] and saved.read_bytes() == before
