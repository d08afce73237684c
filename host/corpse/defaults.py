"""Filling in the settings that were left unset, by rules on the data's shape."""

from typing import Any, NamedTuple

import numpy as np

from cellfab.capacity import Capacity
from cellfab.host.corpse.ga import BIAS_RULES, Evolution
from cellfab.host.corpse.rewire import Plan
from cellfab.model import Comparator


class Shape(NamedTuple):
    samples: int
    """Shifted copies included."""
    inputs: int
    classes: int


def rewire_plan(given: dict[str, Any], shape: Shape, capacity: Capacity | None) -> Plan:
    """`given` holds the estimator's settings that are not None."""
    wide = shape.inputs > 600 and shape.samples > 20000
    cells_per_vote = (3 ** given["layers"] - 1) // 2 if "layers" in given else 2 if wide else 4
    cells_per_vote = given.get("cells_per_vote", cells_per_vote)
    n_cells = given.get("n_cells", 2000)
    votes = n_cells // (cells_per_vote * shape.classes)
    if votes < 1:
        raise ValueError(
            f"n_cells={n_cells} is too few for {shape.classes} classes: "
            f"raise it to {cells_per_vote * shape.classes} or more"
        )
    return Plan(
        votes=votes,
        cells_per_vote=cells_per_vote,
        step=given.get("step", min(1, 3 / votes**0.5)),
        margin=given.get("margin", 2),
        sweeps=given.get("sweeps", 10 if wide else 3),
        batch=given.get("batch_size", min(3000, max(100, shape.samples // 10))),
        offered=1 if wide else 0.25,
    )


def evolution(
    given: dict[str, Any], shape: Shape, capacity: Capacity | None, rng: np.random.Generator
) -> Evolution:
    """The paper's choices: rule 110, skip connections, bias, random patterns and Jaccard."""
    layers, bias = given.get("layers", 2), given.get("bias", True)
    n_bias = len(BIAS_RULES) * bias
    patterns = given.get("patterns", "random")
    named = isinstance(patterns, str)
    if not named:
        patterns = np.asarray(patterns)
        if (
            patterns.ndim != 2
            or len(patterns) != shape.classes
            or not np.isin(patterns, (0, 1)).all()
        ):
            raise ValueError(
                f"patterns must hold a row of 0s and 1s for each of the {shape.classes} classes"
            )
    width = max(32, 5 * shape.classes) if named else patterns.shape[1]
    n_cells = given.get("n_cells", layers * width + n_bias)
    if capacity and "n_cells" not in given:
        n_cells = min(n_cells, capacity.nodes - shape.inputs)
    if named:
        width = (n_cells - n_bias) // layers
    needed = shape.classes if named and patterns == "block" else (shape.classes - 1).bit_length()
    hidden = n_cells - n_bias - width
    if hidden < layers - 1 or (named and width < needed):
        raise ValueError(
            f"n_cells={n_cells} is too few for {layers} layers and these patterns: raise it"
        )
    if named:
        patterns = _patterns(patterns, shape.classes, width, rng)
    if len(np.unique(patterns, axis=0)) < shape.classes:
        raise ValueError("two classes have the same pattern: make the rows of patterns differ")
    population = given.get("population", 100)
    return Evolution(
        widths=(*((hidden + layer) // (layers - 1) for layer in range(layers - 1)), width),
        comparator=Comparator(patterns.astype(bool), given.get("similarity", "jaccard")),
        rule=given.get("rule", 110),
        skip_connections=given.get("skip_connections", True),
        bias=bias,
        fitness=given.get("fitness", "count"),
        population=population,
        generations=given.get("generations", 500),
        mutation_rate=given.get("mutation_rate", 0.8),
    )


def _patterns(kind: str, n_classes: int, width: int, rng: np.random.Generator) -> np.ndarray:
    if kind == "block":
        return np.arange(width) * n_classes // width == np.arange(n_classes)[:, None]
    patterns = rng.integers(2, size=(n_classes, width))
    # Distinct numbers in the first few bits keep even short patterns apart.
    short = min(width, 30)
    patterns[:, :short] = (
        rng.choice(2**short, n_classes, replace=False)[:, None] >> np.arange(short) & 1
    )
    return patterns
