"""Writes sim/vectors/vectors.json: `python tests/support/golden_vectors.py`.

The answers of the first vectors come from the definitions alone, in plain Python, so that the
golden model and the gateware cannot be wrong together.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cellfab.model import (
    THRESHOLD,
    Anomalies,
    Classes,
    Comparator,
    Group,
    Linear,
    Model,
    Network,
    Novelty,
    Reservoir,
    Scaling,
    Values,
)
from cellfab.model.flatten import flatten
from cellfab.model.heads import Head
from cellfab.sim import golden, random_models
from cellfab.sim.vectors import VECTORS_FILE, Vector

NEIGHBOURHOODS = ("111", "110", "101", "100", "011", "010", "001", "000")


def table(rule: int) -> dict[str, int]:
    """A rule as Wolfram prints it: its binary digits under the neighbourhoods."""
    return dict(zip(NEIGHBOURHOODS, map(int, f"{rule:08b}"), strict=True))


def every_rule_as_a_cell(rng: np.random.Generator) -> Vector:
    patterns = rng.integers(2, size=(16, 256)).tolist()
    network = _network(3, sources=[[0, 1, 2]] * 256, rules=list(range(256)))
    scores = []
    for pins in NEIGHBOURHOODS:
        fire = [rule for rule in range(256) if table(rule)[pins]]
        scores.append([2 * sum(p[rule] for rule in fire) - sum(p) for p in patterns])
    model = Model.of(_bits(3), network, Comparator(np.array(patterns), "hamming"))
    samples = [list(map(int, pins)) for pins in NEIGHBOURHOODS]
    return _vector("all 256 rules as cells", "rule tables", model, samples, scores, [128] * 8)


def every_rule_as_a_channel(rng: np.random.Generator) -> Vector:
    row = "00010111"  # As a ring, it holds each neighbourhood once.
    settings = {"start": 0, "taps": (1,), "thresholds": [0] * 4, "steps": [1] * 16, "edges": "ring"}
    settings |= {"distances": [1], "pool": "count", "region": (1, 3)}
    groups = [
        random_models.random_group(rng, is_bit=True, length=8, rules=rules, **settings)
        for rules in np.arange(256).reshape(16, 16)
    ]
    counts = [
        sum(table(16 * group + lane)[(row * 3)[7 + t : 10 + t]] for t in window)
        for group in range(16)
        for window in ((0, 1, 2), (3, 4, 5), (6, 7))
        for lane in range(16)
    ]
    weights = rng.integers(-128, 128, (2, len(counts))).tolist()
    scores = [sum(w * n for w, n in zip(each, counts, strict=True)) for each in weights]
    model = Model.of(
        _bits(8), Reservoir(tuple(groups)), Linear(np.array(weights), np.zeros(2, int), 8)
    )
    return _vector(
        "all 256 rules as channels", "rule tables", model, [list(map(int, row))], [scores]
    )


def rule_110_from_one_cell() -> Vector:
    """0000100 becomes 0001100, 0011100 and 0110100; a class reads each row as a binary number."""
    group = _generations(110, length=7, steps=3)
    weights = np.kron(2 ** np.arange(6, -1, -1), np.eye(4, dtype=int))
    model = Model.of(_bits(7), Reservoir((group,)), Linear(weights, np.zeros(4, int), 8))
    rows = [[0b0000100, 0b0001100, 0b0011100, 0b0110100]]
    return _vector("rule 110 grows to the left", "by hand", model, [[0, 0, 0, 0, 1, 0, 0]], rows)


def jaccard_ties() -> Vector:
    """The outputs are the inputs. The ratios are written beside each sample."""
    network = _network(4, sources=[[k] * 3 for k in range(4)], rules=[204] * 4)
    patterns = np.array([[0, 0, 0, 0], [1, 1, 1, 1], [1, 0, 0, 0], [0, 1, 1, 0]])
    cases = [
        ([0, 0, 0, 0], [0, 0, 0, 0], 0),  # 0/0  0/4  0/1  0/2
        ([1, 1, 0, 0], [0, 2, 1, 1], 1),  # 0/2  2/4  1/2  1/3
        ([1, 0, 0, 0], [0, 1, 1, 0], 2),  # 0/1  1/4  1/1  0/3
        ([0, 1, 1, 0], [0, 2, 0, 2], 3),  # 0/2  2/4  0/3  2/2
    ]
    samples, hits, winners = map(np.array, zip(*cases, strict=True))
    model = Model.of(_bits(4), network, Comparator(patterns, "jaccard"))
    return Vector("Jaccard ties", "by hand", model, samples, hits, samples.sum(axis=1), winners)


def anomalies_at_the_threshold() -> Vector:
    """The outputs are the inputs. The distance, minus the best score, may be -1 at most."""
    network = _network(4, sources=[[k] * 3 for k in range(4)], rules=[204] * 4)
    readout = Comparator(np.array([[1, 1, 0, 0], [0, 1, 1, 1]]), "hamming")
    cases = [
        ([1, 1, 0, 0], [2, -1], 0),  # -2
        ([1, 0, 0, 0], [0, -3], 255),  # 0
        ([0, 0, 1, 1], [-2, 1], 0),  # -1
        ([0, 0, 0, 0], [-2, -3], 255),  # 2
    ]
    samples, scores, winners = map(np.array, zip(*cases, strict=True))
    head = Anomalies(Novelty("nearest", n_scores=2, threshold=-1))
    model = replace(Model.of(_bits(4), network, readout), head=head)
    name = "anomalies at the threshold"
    return Vector(name, "by hand", model, samples, scores, samples.sum(axis=1), winners)


def unknown_at_the_threshold() -> Vector:
    """Two classes, then two deviations whose magnitudes may add up to 300 at most."""
    weights, bias = [[5, 0, 0], [0, 0, 0], [0, 0, -100], [0, -1, 0]], [0, 3, 200, -100]
    cases = [
        ("000", [0, 3, 200, -100], 1),  # 300
        ("110", [5, 3, 200, -101], 255),  # 301
        ("100", [5, 3, 200, -100], 0),  # 300
        ("011", [0, 3, 100, -101], 1),  # 201
    ]
    head = Classes(np.arange(2), novelty=Novelty("sum", n_scores=2, threshold=300))
    return _weighed_bits("unknown at the threshold", weights, bias, head, cases)


def unknown_at_the_largest_distance() -> Vector:
    """Two classes, then a closeness that is the lowest that a board holds, or one more."""
    most = 2**31 - 1
    cases = [("0", [-7, 7, -most], 255), ("1", [-7, 7, 1 - most], 1)]
    head = Classes(np.arange(2), novelty=Novelty("nearest", n_scores=1, threshold=most - 1))
    return _weighed_bits(
        "unknown at the largest distance", [[0], [0], [1]], [-7, 7, -most], head, cases
    )


def a_sum_past_32_bits() -> Vector:
    """The magnitudes add up to 2**32 and to one more, which 32 bits would hold as 0 and 1."""
    most = 2**31 - 1
    cases = [("0", [most, -most, 2, 0], 255), ("1", [most, -most, 3, 0], 255)]
    head = Anomalies(Novelty("sum", n_scores=4, threshold=most))
    return _weighed_bits(
        "a sum past 32 bits", [[0], [0], [1], [0]], [most, -most, 2, 0], head, cases
    )


def levels_at_their_edges() -> Vector:
    """A level is a quarter of the first score, rounded down, plus 16. The second has no say."""
    weights, bias = [[127, 64, 32, 16, 8, 4, 2, 1], [0] * 8], [-65, 1000]
    cases = [
        ("00000000", [-65, 1000], 0),  # -1, clipped
        ("00000100", [-61, 1000], 0),
        ("00000101", [-60, 1000], 1),
        ("01000000", [-1, 1000], 15),
        ("01000001", [0, 1000], 16),
        ("01111100", [59, 1000], 30),
        ("01111101", [60, 1000], 31),
        ("10000010", [64, 1000], 31),  # 32, clipped
    ]
    head = Values(offset=np.zeros(2), gain=np.ones(2), level_shift=2, is_scalar=False)
    return _weighed_bits("levels at their edges", weights, bias, head, cases)


def from_the_golden_model(rng: np.random.Generator) -> Iterator[Vector]:
    network, reservoir = random_models.random_network, random_models.random_reservoir
    image: dict[str, Any] = {"pool": "any", "width": 7, "region": (2, 3), "distances": [1, 7, 8]}
    models = {
        "network, thresholds and raw bits": network(rng, n_classes=2),
        "network, 19 classes by Jaccard": network(rng, n_classes=19, measure="jaccard"),
        "image reservoir": reservoir(rng, length=35, n_classes=10, edges="zero", **image),
        "grey image on a ring": reservoir(rng, is_bit=False, length=21, edges="ring", **image),
        "series reservoir": reservoir(rng, is_bit=False, pool="count", bits=8, region=(1, 8)),
        "sequence": random_models.random_ring(rng, steps=20, span=(8, 9)),
    }
    yield from (_answered(rng, name, model, 3) for name, model in models.items())
    series: dict[str, Any] = {"is_bit": False, "pool": "count", "region": (1, 4), "length": 8}
    for name, kind, n_ranked, model in [
        ("network, unknown by nearest", "nearest", 3, network(rng, n_classes=7)),
        ("series reservoir, anomalies", "sum", 0, reservoir(rng, n_groups=1, bits=8, **series)),
        ("network, one value", "values", 0, network(rng, n_classes=1)),
    ]:
        yield _answered(
            rng, name, random_models.with_random_head(rng, model, kind, n_ranked=n_ranked), 4
        )


def derive() -> str:
    rng = np.random.default_rng(110)
    vectors = [
        every_rule_as_a_cell(rng),
        every_rule_as_a_channel(rng),
        rule_110_from_one_cell(),
        jaccard_ties(),
        anomalies_at_the_threshold(),
        unknown_at_the_threshold(),
        unknown_at_the_largest_distance(),
        a_sum_past_32_bits(),
        levels_at_their_edges(),
        *from_the_golden_model(rng),
    ]
    lines = [json.dumps(flatten(list(each), None), separators=(",", ":")) for each in vectors]
    return "[\n" + ",\n".join(lines) + "\n]\n"


def _answered(rng: np.random.Generator, name: str, model: Model, n_samples: int) -> Vector:
    samples = random_models.random_samples(rng, model, n_samples)
    tally = golden.tally(model, samples)
    return Vector(name, "golden model", model, samples, *tally, golden.winner(model, tally))


def _weighed_bits(
    name: str,
    weights: list[list[int]],
    bias: list[int],
    head: Head,
    cases: list[tuple[str, list[int], int]],
) -> Vector:
    """The features are the sample's bits. Each case is those bits, the scores and the winner."""
    rows, scores, winners = zip(*cases, strict=True)
    samples = np.array([list(map(int, row)) for row in rows])
    n_bits = samples.shape[1]
    reservoir = Reservoir((_generations(204, length=n_bits, steps=0),))
    model = Model.of(_bits(n_bits), reservoir, Linear(np.array(weights), np.array(bias), 8))
    answers = np.array(scores), np.zeros(len(cases), int), np.array(winners)
    return Vector(name, "by hand", replace(model, head=head), samples, *answers)


def _generations(rule: int, *, length: int, steps: int) -> Group:
    """The features are a row of bits and its next `steps` generations, with nothing pooled."""
    return Group(
        start=0,
        length=length,
        width=length,
        lag=1,
        edges="zero",
        pool="any",
        taps=np.array([1]),
        thresholds=np.zeros(4, int),
        rules=np.full(steps + 1, rule),
        steps=np.arange(steps + 1),
        distances=np.ones(steps, int),
        region=np.ones(2, int),
    )


def _bits(count: int) -> Scaling:
    return Scaling.of_integers(np.ones(count, bool))


def _network(n_inputs: int, *, sources: list[list[int]], rules: list[int]) -> Network:
    """Every cell is an output."""
    inputs = np.arange(n_inputs), np.zeros(n_inputs, int), np.full(n_inputs, THRESHOLD)
    return Network(*inputs, np.array(sources), np.array(rules), n_inputs + np.arange(len(rules)))


def _vector(
    name: str,
    origin: str,
    model: Model,
    samples: list[list[int]],
    scores: list[list[int]],
    fired: list[int] | None = None,
) -> Vector:
    winners = [row.index(max(row)) for row in scores]
    return Vector(name, origin, model, *map(np.array, (samples, scores, fired or [0], winners)))


if __name__ == "__main__":
    VECTORS_FILE.write_text(derive())
