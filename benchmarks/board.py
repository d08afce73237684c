"""Default CORPSE models on the virtual board: equality with the host, clocks and use of the link.

    python benchmarks/board.py DATA [--rows 100] [--only NAME ...]

Every figure is counted in simulated clocks of 48 MHz, so none depends on this machine.
"""

import argparse
from pathlib import Path

import datasets
import numpy as np

from cellfab import CorpseClassifier, Device
from cellfab.protocol import BAUD, Frame, encode
from cellfab.sim.virtual_board import CLOCK_HZ, VirtualLink
from cellfab.wire import WireFormat


def measure(name: str, split: datasets.Split, n_rows: int, n_cells: int | None) -> bool:
    clf = CorpseClassifier(n_cells, random_state=0).fit(split.X_train, split.y_train)
    X, wire = split.X_test[:n_rows], WireFormat(clf.model_)
    link = VirtualLink()
    device = Device(link)

    start = link.now()
    device.push(clf)
    load_s = link.now() - start

    busy = link.board.busy_clocks
    label = device.predict(X[:1])
    clocks = link.board.busy_clocks - busy

    start = link.now()
    scores = device.decision_function(X)
    rate = len(X) / (link.now() - start)

    request = np.mean([len(encode(Frame(0, 0, p.tobytes()))) for p in wire.pack(clf.samples(X))])
    reply = len(encode(Frame(0, 0, bytes(wire.result.itemsize))))
    limits = {"link": BAUD / 10 / max(request, reply), "core": CLOCK_HZ / clocks}
    slower = min(limits, key=limits.__getitem__)
    equal = np.array_equal(scores, clf.decision_function(X)) and label == clf.predict(X[:1])
    print(
        f"{name:<24}{len(X):>6}{'equal' if equal else 'DIFFER':>8}{clf.model_.circuit.n_nodes:>7}"
        f"{clocks:>8}{load_s:>8.3f}{rate:>11,.0f}{rate / limits[slower]:>7.0%} of the {slower}",
        flush=True,
    )
    return bool(equal)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", type=int, default=100)
    parser.add_argument("--only", nargs="+", help="tables by name, or mnist")
    options = parser.parse_args()
    print(f"{'':<24}  rows  scores  nodes  clocks  load s  samples/s   busy")
    results = [
        measure(name, datasets.mnist(options.data), options.rows, 2000)
        if name == "mnist"
        else measure(name, datasets.table(options.data, name), options.rows, None)
        for name in options.only or [*datasets.table_names(options.data), "mnist"]
    ]
    return int(not all(results))


if __name__ == "__main__":
    raise SystemExit(main())
