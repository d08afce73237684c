"""Fills in the settings that were left unset, by rules on the data's shape.

Throughout, `given` holds the estimator's settings that are not None.
"""

from typing import Any, NamedTuple

import numpy as np

from cellfab.capacity import Capacity
from cellfab.host.corpse.ga.solver import BIAS_RULES, Evolution
from cellfab.host.corpse.rewire.solver import MIN_CLASSES_TO_SHARD, Plan
from cellfab.model import Comparator

_WIDE = 128
"""From this many columns on, data counts as wide, and shared cells are worth having."""
_SHARED_CELL_SHARE = 0.22
_MIN_CELLS, _MAX_CELLS = 2400, 7168
_INSTRUCTION_WORDS = 32
"""The most words of a network's program that hold neither a node nor a class."""
_GA_WORK = 5 * 10**11
"""Bit operations that the genetic algorithm may spend by default."""


class Shape(NamedTuple):
    """The sizes of the training data."""

    samples: int
    """This includes shifted copies."""
    columns: int
    inputs: int
    classes: int


def thresholds_per_column(given: dict[str, Any], n_columns: int) -> int:
    """The most thresholds on one column. Wider data gets fewer."""
    total = 256 if given["solver"] == "ga" else 1024
    return given.get("n_thresholds", int(np.clip(total // n_columns, 2, 128)))


def input_limit(given: dict[str, Any], n_columns: int, capacity: Capacity | None) -> int:
    """How many inputs a solver may choose from; on a board they take the place of cells."""
    limit = given["n_thresholds"] * n_columns if "n_thresholds" in given else 4096
    if capacity and 0 < (room := capacity.nodes - given.get("n_cells", capacity.nodes // 2)):
        return limit if "n_thresholds" in given else min(limit, room)
    return limit


def cell_budget(given: dict[str, Any], shape: Shape, capacity: Capacity | None) -> int:
    """The number of cells for `rewire`, which grows with the samples and the classes."""
    wanted = min(max(24 * (shape.samples * shape.classes) ** 0.5, _MIN_CELLS), _MAX_CELLS)
    wanted = max(int(wanted), 32 * shape.classes)
    room = wanted
    if capacity:  # A node takes a word of memory, as does a class.
        words = capacity.memory_words - shape.classes - _INSTRUCTION_WORDS
        room = min(capacity.nodes, words) - shape.inputs
    return given.get("n_cells", min(wanted, max(room, 512)))


def shared_cell_limit(given: dict[str, Any], shape: Shape, n_cells: int) -> int:
    """The most shared cells. They add a layer, so a stated number of layers rules them out."""
    if shape.columns < _WIDE or "layers" in given or n_cells < 32 * shape.classes:
        return 0
    return int(min(_SHARED_CELL_SHARE * n_cells, 0.6 * shape.columns))


def rewire_plan(given: dict[str, Any], shape: Shape, n_cells: int) -> Plan:
    """Share `n_cells` out among votes, and choose how to train them."""
    wide, small = shape.columns >= _WIDE and shape.samples >= 10_000, shape.samples < 1000
    cells_per_vote = 2 if wide and n_cells < 3000 else 3 if small else 4
    cells_per_vote = int(np.clip(n_cells // (8 * shape.classes), 1, cells_per_vote))
    if "layers" in given:
        cells_per_vote = (3 ** given["layers"] - 1) // 2
    cells_per_vote = given.get("cells_per_vote", cells_per_vote)
    votes = n_cells // (cells_per_vote * shape.classes)
    if votes < 1:
        raise ValueError(
            f"n_cells={n_cells} is too few for {shape.classes} classes: "
            f"raise it to {cells_per_vote * shape.classes} or more"
        )
    members = 2 if shape.classes < MIN_CLASSES_TO_SHARD and votes >= 100 else 1
    votes_per_member = votes / members
    step = given.get("step", (4.2 if wide else 2 if small else 3.5) / votes_per_member**0.5)
    if wide:
        # A larger margin needs more cells, so it shrinks as samples per cell grow.
        margin = float(np.clip(28 * (n_cells / shape.samples) ** 0.5, 1, 4.5))
        sweeps = 20 if shape.samples > 200_000 else 14
        batch, candidate_share = min(shape.samples // 5, 12_000), 1.0
    else:
        # Like a forest's trees, many votes do better if each sees few inputs. Few votes need more.
        margin, sweeps, candidate_share = (4, 2, 0.02) if small else (2.5, 3, 0.15)
        sweeps = min(max(sweeps, sweeps * _MIN_CELLS // n_cells), 20)
        batch = int(np.clip(shape.samples // 4, 200, 2000))
        candidate_share *= max(1, _MIN_CELLS / n_cells)
        candidate_share = min(1, max(candidate_share, 16 / shape.inputs))
    return Plan(
        votes=votes,
        cells_per_vote=cells_per_vote,
        members=members,
        step=step,
        margin=given.get("margin", min(margin, 0.15 * step * votes_per_member)),
        sweeps=given.get("sweeps", sweeps),
        batch=given.get("batch_size", batch),
        first_batch=0.25 if wide else 1,
        candidate_share=candidate_share,
        moves=1 if wide or small else 2,
        # Each run costs a pass over all samples.
        run=max(1, int(5 / step)) if wide and shape.samples > 200_000 else None,
    )


def evolution(
    given: dict[str, Any], shape: Shape, capacity: Capacity | None, rng: np.random.Generator
) -> Evolution:
    """Plan the genetic algorithm.

    The defaults are the paper's: rule 110, skip connections, bias, random patterns and Jaccard.
    """
    layers, bias = given.get("layers", 2), given.get("bias", True)
    n_bias = len(BIAS_RULES) * bias
    patterns = given.get("patterns", "random")
    named = isinstance(patterns, str)
    if not named:
        patterns = np.asarray(patterns)
        if patterns.shape[:-1] != (shape.classes,) or not np.isin(patterns, (0, 1)).all():
            raise ValueError(
                f"patterns must hold a row of 0s and 1s for each of the {shape.classes} classes"
            )
    width = max(64, 8 * shape.classes) if named else patterns.shape[1]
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
    work = population * shape.samples * (n_cells + shape.classes * (width + 64))
    return Evolution(
        widths=(*((hidden + layer) // (layers - 1) for layer in range(layers - 1)), width),
        comparator=Comparator(patterns.astype(bool), given.get("similarity", "jaccard")),
        rule=given.get("rule", 110),
        skip_connections=given.get("skip_connections", True),
        bias=bias,
        fitness=given.get("fitness", "count"),
        population=population,
        generations=given.get("generations", int(np.clip(_GA_WORK // work, 100, 700))),
        mutation_rate=given.get("mutation_rate", 1.0),
    )


def _patterns(kind: str, n_classes: int, width: int, rng: np.random.Generator) -> np.ndarray:
    """A distinct row of `width` output bits for each class."""
    if kind == "block":
        return np.arange(width) * n_classes // width == np.arange(n_classes)[:, None]
    patterns = rng.integers(2, size=(n_classes, width))
    # Distinct numbers in the first few bits keep even short patterns apart.
    short = min(width, 30)
    patterns[:, :short] = (
        rng.choice(2**short, n_classes, replace=False)[:, None] >> np.arange(short) & 1
    )
    return patterns
