from typing import NamedTuple

import pytest
from sklearn.datasets import load_iris

from cellfab.host.cli import main

LABELS = ("<b>x</b>", "=1+1", "a,b größe")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs `cellfab` in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def cli(*args):
        capsys.readouterr()
        status = main(list(map(str, args)))
        return Outcome(status, *capsys.readouterr())

    return cli


@pytest.fixture(scope="session")
def flowers():
    """Fisher's irises, with labels that a page or a spreadsheet could take for code."""
    iris = load_iris(as_frame=True)
    return iris.data.assign(label=[LABELS[index] for index in iris.target])


@pytest.fixture(scope="session")
def table(flowers, tmp_path_factory):
    path = tmp_path_factory.mktemp("flowers") / "flowers.csv"
    flowers.to_csv(path, index=False)
    return path


@pytest.fixture(scope="session")
def model(table):
    path = table.with_suffix(".cfab")
    assert main(["train", str(table), "--cells", "120", "-o", str(path)]) == 0
    return path
