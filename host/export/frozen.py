"""Writing a fitted classifier as Verilog, with its test bench and vectors."""

import os
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from sklearn.utils.validation import check_is_fitted

from cellfab.files import write_atomically
from cellfab.hdl.frozen import Circuit, verilog
from cellfab.hdl.frozen.circuit import DEFAULT_PIPELINE
from cellfab.host.export.header import header
from cellfab.host.export.probes import probing_samples
from cellfab.host.export.testbench import testbench, vector_file

N_VECTORS = 200


class Export(NamedTuple):
    circuit: Circuit
    module: Path
    testbench: Path
    vectors: Path


def export_verilog(
    estimator: Any,
    path: str | os.PathLike[str],
    *,
    name: str = verilog.DEFAULT_NAME,
    pipeline: int = DEFAULT_PIPELINE,
    scores: bool = False,
    X: Any = None,
) -> Export:
    """Write `model.v`, and beside it `model_tb.v` and `model_vectors.hex`.

    The vectors are the rows of X or, without it, samples that sit on the model's thresholds.
    `pipeline` and `scores` are those of `Circuit`.
    """
    check_is_fitted(estimator)
    path = Path(path)
    if path.suffix not in (".v", ".sv"):
        raise ValueError(f"the output must be a .v or .sv file, got {str(path)!r}")
    circuit = Circuit(estimator.model_, pipeline=pipeline, scores=scores)
    samples = probing_samples(circuit, N_VECTORS) if X is None else estimator.samples(X)
    bench = path.with_stem(f"{path.stem}_tb")
    vectors = path.with_name(f"{quote(os.fsencode(path.stem))}_vectors.hex")
    names = getattr(estimator, "feature_names_in_", None)
    if names is not None and len(names) != samples.shape[1]:
        names = None
    contents = {
        path: f"{header(circuit, estimator.classes_, names)}\n{verilog.module(circuit, name)}",
        bench: testbench(circuit, name, vectors.name, len(samples)),
        vectors: vector_file(circuit, samples),
    }
    for target, text in contents.items():
        write_atomically(target, text.encode("ascii"))
    return Export(circuit, path, bench, vectors)
