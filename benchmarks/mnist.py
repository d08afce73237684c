"""Both engines on binary MNIST, beside a random forest, LightGBM and torchlogix."""

import json
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import corpse
import datasets
import numpy as np
from measuring import Cost, Target, duration, fastest, figure, once, print_table, process
from platformdirs import user_cache_path

from cellfab import CorpseClassifier, ReservoirClassifier

TORCHLOGIX_BEST = 0.958
"""The most that torchlogix has been seen to reach in its time; a run here may fall short of it."""


class Entry(NamedTuple):
    accuracy: float
    fit: Cost
    rate: float
    row_s: float | None


def measure(model: Any, split: datasets.Split) -> Entry:
    fit = once(model.fit, split.X_train, split.y_train)
    accuracy, X = model.score(split.X_test, split.y_test), split.X_test
    rate, row_s = len(X) / fastest(model.predict, X).wall_s, fastest(model.predict, X[:1]).wall_s
    return Entry(accuracy, fit, rate, row_s)


def torchlogix(python: Path, split: datasets.Split) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        np.savez(data := Path(folder, "mnist.npz"), **split._asdict())
        script = Path(__file__).with_name("torchlogix_peer.py")
        kept = user_cache_path("cellfab", ensure_exists=True) / "torchlogix.json"
        return json.loads(process(python, script, data, kept)[1])


def beside_peers(data: Path, torchlogix_python: Path | None) -> list[Target]:
    split = datasets.mnist(data)
    quick = CorpseClassifier(1000, sweeps=2, random_state=0)
    closer = CorpseClassifier(2000, sweeps=6, random_state=0)
    default = CorpseClassifier(random_state=0)
    reservoir = ReservoirClassifier("image", image_shape=(28, 28), random_state=0)
    for model in (quick, reservoir):  # Compiles.
        model.fit(split.X_train[:1000], split.y_train[:1000]).predict(split.X_test[:1])
    quick_entry, closer_entry, default_entry, reservoir_entry, forest = results = [
        measure(model, split) for model in (quick, closer, default, reservoir, corpse.forest())
    ]
    names = [
        *(f"CORPSE, {model.n_cells:,} cells, {model.sweeps} sweeps" for model in (quick, closer)),
        *("CORPSE, default", "Image reservoir, default", "Random forest"),
    ]
    entries = dict(zip(names, results, strict=True))

    over_lightgbm = None
    if find_spec("lightgbm"):
        from lightgbm import LGBMClassifier

        peer = entries["LightGBM"] = measure(LGBMClassifier(verbose=-1), split)
        over_lightgbm = _speedup(closer_entry, peer.accuracy, peer.fit.cpu_s)
    else:
        print("LightGBM: not run, as it is not installed\n")

    over_torchlogix = rows_over_c = packed_over_c = None
    if torchlogix_python:
        c = torchlogix(torchlogix_python, split)
        fit = Cost(c["cpu_s"], c["cpu_s"])
        entries["torchlogix, one core"] = Entry(c["accuracy"], fit, c["rows_rate"], None)
        over_torchlogix = _speedup(quick_entry, max(c["accuracy"], TORCHLOGIX_BEST), c["cpu_s"])
        X, packed = split.X_test, np.packbits(split.X_test, axis=1)
        quick.set_params(n_jobs=1)
        rates = {
            "A byte a pixel": (len(X) / fastest(quick.predict, X).wall_s, c["rows_rate"]),
            "Packed": (len(X) / fastest(quick.predict_packed, packed).wall_s, c["packed_rate"]),
        }
        rows = [(form, *map(figure, pair)) for form, pair in rates.items()]
        print_table(["Samples/s on one core", names[0], "torchlogix's C"], rows)
        rows_over_c, packed_over_c = (ours / theirs for ours, theirs in rates.values())
    else:
        print("torchlogix: not run; name its Python with --torchlogix-python\n")

    rows = [
        [name, f"{accuracy:.2%}", *map(duration, fit[:2]), figure(rate), duration(s) if s else ""]
        for name, (accuracy, fit, rate, s) in entries.items()
    ]
    print_table(["Model", "Accuracy", "Fit", "Fit, CPU", "Samples/s", "One row"], rows)
    row_s = max(default_entry.row_s, reservoir_entry.row_s)
    return [
        Target("CORPSE's throughput over the forest's", default_entry.rate / forest.rate, 20),
        Target("Image reservoir's over the forest's", reservoir_entry.rate / forest.rate, 2),
        Target("CORPSE's over torchlogix's C, from bytes", rows_over_c, 2),
        Target("CORPSE's over torchlogix's C, from packed bits", packed_over_c, 2),
        Target("One row's time over the forest's, slower engine", row_s / forest.row_s, 1, True),
        Target("torchlogix's CPU time over CORPSE's, to its accuracy", over_torchlogix, 100),
        Target("LightGBM's CPU time over CORPSE's, to its accuracy", over_lightgbm, 2),
    ]


def _speedup(ours: Entry, accuracy: float, cpu_s: float) -> float:
    """Zero if the peer's accuracy was not reached."""
    return cpu_s / ours.fit.cpu_s if ours.accuracy >= accuracy else 0
