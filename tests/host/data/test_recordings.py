import numpy as np
import pytest

from cellfab.host.data import Options, read
from cellfab.host.evaluate.splits import Splitter

HEADER = "aX,aY,aZ,gX,gY,gZ\n"
GESTURES = np.random.default_rng(0).normal(size=(2, 4, 6, 20)).round(3)
NAMES = ("flex", "punch")
X = GESTURES.reshape(8, 6, 20)
Y = ["flex"] * 4 + ["punch"] * 4


def rows_of(gesture):
    return "".join(",".join(f"{value:.3f}" for value in row) + "\n" for row in gesture.T)


def write_captures(folder, change=lambda text: text, gap="\n"):
    """A file for each class; `change` re-saves the second."""
    for name, gestures in zip(NAMES, GESTURES, strict=True):
        text = HEADER + "".join(rows_of(gesture) + gap for gesture in gestures)
        text = change(text) if name == "punch" else text
        (folder / f"{name}.csv").write_bytes(text.encode() if isinstance(text, str) else text)


def assert_clean(data):
    np.testing.assert_array_equal(data.X, X)
    assert data.y.tolist() == Y


RESAVES = {
    "clean": lambda text: text,
    "German Excel": lambda text: (
        text.replace(",", ";").replace(".", ",").replace("\n\n", "\n;;;;;\n").replace("\n", "\r\n")
    ),
    "UTF-16": lambda text: text.replace(",", "\t").encode("utf-16"),
    "serial monitor": lambda text: "Accelerometer at 119 Hz\n\n" + text.replace("\n", "\r\r\n"),
    "double spacing": lambda text: text.replace("\n", "\n\n"),
    "no header": lambda text: text.removeprefix(HEADER),
    "restart": lambda text: text.replace("\n\n", "\n" + HEADER, 1),
    "stray empty line": lambda text: text.replace(
        rows_of(X[5][:, :7]), rows_of(X[5][:, :7]) + "\n"
    ),
    "lost empty lines": lambda text: text.replace("\n\n", "\n", 1),
    "columns reversed": lambda text: "\n".join(
        ",".join(line.split(",")[::-1]) for line in text.split("\n")
    ),
}


@pytest.mark.parametrize("name", RESAVES)
def test_a_file_for_each_class(tmp_path, name):
    write_captures(tmp_path, RESAVES[name])
    data = read([tmp_path])
    assert_clean(data)
    later = read([tmp_path / "punch.csv"], schema=data.schema, classes=NAMES)
    np.testing.assert_array_equal(later.X, X[4:])
    assert later.y.tolist() == Y[4:]


def test_no_gaps_needs_a_window(tmp_path):
    write_captures(tmp_path, gap="")
    with pytest.raises(ValueError, match="--window N"):
        read([tmp_path])
    data = read([tmp_path], Options(window=20))
    assert_clean(data)
    assert_clean(read([tmp_path], schema=data.schema, classes=NAMES))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text + "0.1,0.2,0.", r"punch.csv, line 86: 3 field.*cut off"),
        (lambda text: "34,0.5\n" + text.removeprefix(HEADER), r"punch.csv, line 1: 2 field"),
        (lambda text: text + rows_of(X[0][:, :3]), r"punch.csv, line 86: a sample of 3 row"),
        (lambda text: text + "1,2,3,4,5,", r"punch.csv, line 86"),
    ],
)
def test_a_cut_off_line_or_gesture_is_reported_or_skipped(tmp_path, change, message):
    write_captures(tmp_path, change)
    with pytest.raises(ValueError, match=message):
        read([tmp_path])
    assert_clean(read([tmp_path], Options(skip_bad_lines=True)))


@pytest.mark.parametrize("pattern", ["{0}.16581672810{1}.csv", "{0}_{1}.csv", "{0}/take{1}.csv"])
def test_a_file_for_each_sample(tmp_path, pattern):
    for index, (gesture, name) in enumerate(zip(X, Y, strict=True)):
        rows = rows_of(gesture).splitlines(keepends=True)
        path = tmp_path / pattern.format(name, index)
        path.parent.mkdir(exist_ok=True)
        path.write_text(
            "timestamp," + HEADER + "".join(f"{16 * t},{r}" for t, r in enumerate(rows))
        )
    (tmp_path / "README.txt").write_text("Recorded in March")
    data = read([tmp_path])
    assert_clean(data)
    assert "'timestamp' (time)" in data.notes[1]
    assert_clean(read([tmp_path], schema=data.schema, classes=NAMES))


def test_folders_or_names_is_asked(tmp_path):
    for day in ("monday", "tuesday"):
        (tmp_path / day).mkdir()
        write_captures(tmp_path / day)
    with pytest.raises(ValueError, match="--label-from"):
        read([tmp_path])
    assert read([tmp_path], Options(label_from="name")).y.tolist() == Y * 2


def test_gestures_of_unequal_lengths(tmp_path):
    for name, gestures in zip(NAMES, GESTURES, strict=True):
        text = "\n".join(rows_of(gesture[:, : 20 - 3 * n]) for n, gesture in enumerate(gestures))
        (tmp_path / f"{name}.csv").write_text(HEADER + text)
    assert [one.shape for one in read([tmp_path]).X] == [(6, n) for n in (20, 17, 14, 11)] * 2


def test_one_file_with_a_label_column_and_gaps(tmp_path):
    text = "\n".join(rows_of(x).replace("\n", f",{y}\n") for x, y in zip(X, Y, strict=True))
    (tmp_path / "all.csv").write_text(HEADER.replace("\n", ",gesture\n") + text)
    assert_clean(read([tmp_path / "all.csv"]))


@pytest.fixture
def recording(tmp_path):
    """Rows whose one channel is their own number, in stretches of 55 with one label."""
    rows = [f"{row / 100},{row},{('walk', 'run')[row // 55 % 2]}\n" for row in range(330)]
    (path := tmp_path / "long.csv").write_text("time,x,activity\n" + "".join(rows))
    return path


def test_windows_of_a_long_recording_have_one_label_each(recording):
    data = read([recording], Options(window=20, stride=5, keep=["x"]))
    assert data.X.shape == (6 * 8, 1, 20)
    assert (data.X[:, 0, 0] // 55 == data.X[:, 0, -1] // 55).all()
    assert data.y.tolist() == [("walk", "run")[int(row) // 55 % 2] for row in data.X[:, 0, 0]]
    unlabelled = read([recording], schema=data.schema, labelled=False)
    assert unlabelled.X[:, 0, 0].tolist() == list(range(0, 311, 5))


@pytest.mark.parametrize("stride", [1, 7, 20])
def test_no_row_is_in_both_training_and_validation(recording, stride):
    data = read([recording], Options(window=20, stride=stride, keep=["x"]))
    train, held = (data.take(rows) for rows in Splitter.of(data, 0).hold_out(0.2))
    assert set(train.y) == set(held.y) == {"walk", "run"}
    assert not set(train.X.ravel()) & set(held.X.ravel())
