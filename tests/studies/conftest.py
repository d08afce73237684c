"""A tiny data folder in the layout that the studies read, and a way to run one on it."""

import gzip
import json
import runpy
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_digits, load_iris

STUDIES = Path(__file__).parents[2] / "studies"
sys.path.append(str(STUDIES))


def write_blog(folder, rng):
    cells = list(range(10, 200, 19))
    setup = {"input_cells_9_bits": cells[:9], "input_cells_10_bits": cells}
    for task, numbers, count in ("copy", 512, 100), ("xor", 1024, 100), ("square", 512, 50):
        setup[f"test_numbers_{task}"] = rng.permutation(numbers)[:count].tolist()
    (folder / "setup.json").write_text(json.dumps(setup))


def write_mnist(folder, rng):
    digits = load_digits()
    images = np.pad(digits.images.repeat(3, 1).repeat(3, 2) * 15, [(0, 0), (2, 2), (2, 2)])
    for name, rows in ("train", slice(400)), ("t10k", slice(400, 450)):
        parts = {"images-idx3": (16, images), "labels-idx1": (8, digits.target)}
        for part, (header, values) in parts.items():
            content = bytes(header) + values[rows].astype(np.uint8).tobytes()
            (folder / f"{name}-{part}-ubyte.gz").write_bytes(gzip.compress(content))


def write_series(folder, rng):
    for name, length in ("Short", 24), ("Long", 40), ("Holed", 24):
        for part in "TRAIN", "TEST":
            y = np.arange(20) % 2
            X = np.sin(np.arange(length) * (0.3 + 0.4 * y[:, None]) + 3 * rng.random((20, 1)))
            X += 0.2 * rng.normal(size=X.shape)
            X[0, 0] = np.nan if name == "Holed" else 0
            np.savetxt(folder / f"{name}_{part}.tsv.gz", np.column_stack([y, X]), delimiter="\t")


def write_tables(folder, rng):
    iris = load_iris(as_frame=True).frame
    for name, table in ("flowers", iris), ("holed", iris.mask(iris == 3.0)):
        table[::2].to_csv(folder / f"{name}_TRAIN.csv", index=False, na_rep="?")
        table[1::2].to_csv(folder / f"{name}_TEST.csv", index=False, na_rep="?")


@pytest.fixture
def data(tmp_path):
    for write in write_blog, write_mnist, write_series, write_tables:
        folder = tmp_path / "data" / write.__name__.removeprefix("write_")
        folder.mkdir(parents=True)
        write(folder, np.random.default_rng(0))
    return tmp_path / "data"


@pytest.fixture
def study(data, monkeypatch):
    """Runs a script's small form, and returns its tables by name, with its plots' bytes."""

    def study(name, *options, status=0):
        script = str(STUDIES / f"{name}.py")
        monkeypatch.chdir(data.parent)
        monkeypatch.setattr(sys, "argv", [script, str(data), "--small", "--jobs", "1", *options])
        with pytest.raises(SystemExit) as ended:
            runpy.run_path(script, run_name="__main__")
        assert ended.value.code == status
        folder = Path("build/studies", name)
        tables = {path.stem: pd.read_csv(path) for path in folder.glob("*.csv")}
        return tables | {path.name: path.read_bytes() for path in folder.glob("*.png")}

    return study
