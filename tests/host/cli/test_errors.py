import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

CELLFAB = [sys.executable, "-m", "cellfab.host.cli"]
SCRIPT = Path(__file__).parents[3] / "host" / "train_corpse.py"


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("trian", 2, "No such command"),
        ("train", 2, "Missing argument"),
        ("train {table} --cells many", 2, "--cells"),
        ("train absent.csv", 1, "absent.csv: No such file"),
        ("train {table} --board nowhere", 1, "icebreaker"),
        ("train {table} --label kind", 1, "no column 'kind' for --label"),
        ("train {table} --set colour=red", 1, "no setting 'colour'"),
        ("train {table} --stride 3", 1, "--stride does not apply"),
        ("train {table} --encoding morse", 1, "morse"),
        ("train {table} -o {table}", 1, "is an input"),
        ("train {table} -o absent/m.cfab", 1, "a folder that exists"),
        ("train {table} --binarize nan", 1, "binarize must be a number"),
        ("train one.csv", 1, "only one class"),
        ("predict {table} {table}", 1, "not a cellfab model"),
        ("predict {model} one.csv", 1, "no column 'sepal length (cm)'"),
        ("predict {model} narrow.csv", 1, "2 columns, but the model reads 4"),
        ("predict {model} {table} --port ./absent", 1, "absent"),
        ("report {model} {table} -o {model}", 1, "is an input"),
    ],
)
def test_an_error_is_one_line_and_leaves_nothing(cli, table, model, command, status, message):
    Path("one.csv").write_text("a,label\n1.5,x\n0.5,x\n")
    Path("narrow.csv").write_text("1.5,2\n")
    outcome = cli(*(word.format(table=table, model=model) for word in command.split()))
    assert outcome.status == status
    assert outcome.err.startswith("cellfab: error: ")
    assert outcome.err.count("\n") == 1
    assert message in outcome.err
    assert sorted(os.listdir()) == ["narrow.csv", "one.csv"]


def test_the_output_may_not_replace_a_file_of_labels(cli, flowers, model):
    flowers.drop(columns="label").to_csv("X.csv", index=False)
    flowers["label"].to_csv("y.csv", index=False)
    for command in (["train"], ["report", model]):
        assert "is an input" in cli(*command, "X.csv", "--labels", "y.csv", "-o", "y.csv").err


def test_the_output_may_not_replace_the_labels_of_idx_images(cli):
    Path("images-idx3-ubyte").write_bytes(bytes([0, 0, 8, 3, *[0, 0, 0, 4] * 3, *range(64)]))
    Path("labels-idx1-ubyte").write_bytes(bytes([0, 0, 8, 1, 0, 0, 0, 4, 0, 1, 0, 1]))
    assert "is an input" in cli("train", "images-idx3-ubyte", "-o", "labels-idx1-ubyte").err


def test_a_label_cannot_steer_the_terminal(cli):
    Path("t.csv").write_text("a,label\n" + "1,\x1b[2Jx\n0,y\n" * 5)
    assert r"\x1b[2Jx (5)" in cli("train", "t.csv").out


def test_ctrl_c_leaves_the_old_model_and_no_other_file(table, tmp_path):
    (old := tmp_path / "m.cfab").write_text("old")
    command = [*CELLFAB, "train", table, "--cells", "6000", "--set", "sweeps=100000", "-o", old]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        assert child.stdout.readline().startswith(b"read")
        child.send_signal(signal.SIGINT)
        assert child.communicate(timeout=120)[1] == b"cellfab: interrupted\n"
    assert child.returncode == 130
    assert (list(tmp_path.iterdir()), old.read_text()) == ([old], "old")


def test_a_closed_pipe_is_quiet(model, table):
    reading, writing = os.pipe()
    os.close(reading)
    done = subprocess.run(
        [*CELLFAB, "predict", model, table], stdout=writing, stderr=subprocess.PIPE
    )
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_help_imports_nothing_heavy():
    code = "import sys, cellfab.host.cli as c; c.main(['--help']); print(*sys.modules)"
    words = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "predict" in words
    assert not {"numpy", "amaranth", "rich", "sklearn", "pyarrow"} & set(words)


def test_train_corpse_hands_over_to_the_checkouts_environment(tmp_path):
    (tmp_path / "host").mkdir()
    bare_python = [sys.executable, "-I", "-S", shutil.copy(SCRIPT, tmp_path / "host"), "a b"]
    done = subprocess.run(bare_python, capture_output=True, text=True)
    assert done.returncode == 1
    assert "make setup" in done.stderr
    (python := tmp_path / ".venv/bin/python").parent.mkdir(parents=True)
    python.write_text('#!/bin/sh\necho "got $2"\n')
    python.chmod(0o755)
    assert subprocess.check_output(bare_python, text=True) == "got a b\n"
    assert os.access(SCRIPT, os.X_OK)
