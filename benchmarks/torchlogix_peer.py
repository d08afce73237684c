"""torchlogix on binary MNIST, for the Python 3.12 that has it. Prints one line of JSON.

    PYTHON benchmarks/torchlogix_peer.py SPLIT.npz KEPT.json

Training takes minutes, so KEPT.json holds the circuit and the time that it took.
"""

import json
import sys
import time
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torchlogix import Circuit
from torchlogix.layers import GroupSum, LogicDense
from torchlogix.utils import set_export_mode

BUDGET_CPU_S, BATCH = 355, 64


def train(X: np.ndarray, y: np.ndarray) -> tuple[Circuit, float]:
    """The best layers found for torchlogix; the rate falls to zero over the last third."""
    torch.manual_seed(0)
    settings = {
        "parametrization": "light",
        "parametrization_kwargs": {"weight_init": "residual"},
        "connections": "learnable",
        "connections_kwargs": {"num_candidates": 32},
    }
    sizes = ((X.shape[1], 1500), (1500, 1500), (1500, 1000))
    model = torch.nn.Sequential(*(LogicDense(*s, **settings) for s in sizes), GroupSum(10, tau=4))
    inputs, labels = torch.tensor(X).float(), torch.tensor(y).long()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    start = time.process_time()
    while (spent := (time.process_time() - start) / BUDGET_CPU_S) < 1:
        optimiser.param_groups[0]["lr"] = 0.1 * min(1, 3 * (1 - spent))
        rows = torch.randint(len(X), [BATCH])
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(model(inputs[rows]), labels[rows]).backward()
        optimiser.step()
    cpu_s = time.process_time() - start
    set_export_mode(model.eval())
    circuit = Circuit.from_model(model, input_shape=[X.shape[1]])
    circuit.simplify()
    return circuit, cpu_s


def rate(work: Callable[[], object], count: int) -> float:
    return count / min(timeit.repeat(work, number=1, repeat=30))


def rates(circuit: Circuit, X: np.ndarray, opt_level: int) -> tuple[float, float]:
    """Samples a second of the compiled C: from a byte a pixel, and from 64 samples a word."""
    circuit.compile(opt_level=opt_level, pack_bits=64)
    blocks = X.reshape(-1, 64, X.shape[1]).swapaxes(1, 2)
    words = np.ascontiguousarray(np.packbits(blocks, axis=2, bitorder="little")).view(np.uint64)
    expected = circuit(X, use_compiled=True)
    scores = np.zeros_like(expected)
    pointers = [np.ctypeslib.as_ctypes(array.ravel()) for array in (words, scores)]
    packed = rate(lambda: circuit._lib.circuit_bench(*pointers, len(words)), len(X))
    np.testing.assert_array_equal(scores, expected)
    return rate(lambda: circuit(X, use_compiled=True), len(X)), packed


def main(data: Path, kept: Path) -> None:
    split = np.load(data)
    torch.set_num_threads(1)
    if not kept.exists():
        circuit, cpu_s = train(split["X_train"], split["y_train"])
        kept.write_text(json.dumps({"cpu_s": cpu_s, "circuit": circuit.to_dict()}))
    trained = json.loads(kept.read_text())
    circuit = Circuit.from_dict(trained["circuit"])
    X, y = split["X_test"].astype(bool), split["y_test"]
    X = np.pad(X, ((0, -len(X) % 64), (0, 0)))
    rows_rate, packed_rate = np.max([rates(circuit, X, level) for level in (1, 3)], axis=0)
    accuracy = np.mean(circuit(X, use_compiled=True)[: len(y)].argmax(axis=1) == y)
    figures = {"accuracy": accuracy, "rows_rate": rows_rate, "packed_rate": packed_rate}
    print(json.dumps({"cpu_s": trained["cpu_s"], **figures}))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
