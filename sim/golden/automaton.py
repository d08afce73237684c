"""The cell, which CORPSE and the reservoir share, and rows of it."""

import numpy as np
from numpy.typing import ArrayLike

from cellfab.model.base import require_in


def apply_rule(
    rule: ArrayLike, left: np.ndarray, centre: np.ndarray, right: np.ndarray
) -> np.ndarray:
    """Bit `4 * left + 2 * centre + right` of the rule, which is Wolfram's numbering."""
    return (np.asarray(rule, dtype=np.uint8) >> (4 * left + 2 * centre + right)) & 1


def generation(cells: np.ndarray, rule: ArrayLike, distance: int, edges: str) -> np.ndarray:
    """One step of uint8 rows (last axis); cell t has cell t - distance on its left."""
    length = cells.shape[-1]
    position = np.arange(length)

    def neighbour(at: np.ndarray) -> np.ndarray:
        inside = (edges == "ring") | ((at >= 0) & (at < length))
        return cells[..., at % length] & inside

    return apply_rule(rule, neighbour(position - distance), cells, neighbour(position + distance))


def checked_cells(cells: ArrayLike, rule: int, steps: int, distance: int, edges: str) -> np.ndarray:
    """Validate the arguments of `evolve`, and return the cells as a new uint8 array."""
    require_in("rule", rule, range(256))
    require_in("steps", steps, range(2**31))
    require_in("distance", distance, range(1, 2**31))
    require_in("edges", edges, ("ring", "zero"))
    cells = np.asarray(cells)
    if cells.ndim == 0 or cells.shape[-1] == 0:
        raise ValueError(f"cells need a last axis of at least one cell, got shape {cells.shape}")
    if cells.dtype != bool and (stray := (cells != 0) & (cells != 1)).any():
        raise ValueError(f"cells must be 0 or 1, got {cells[stray][:1].tolist()[0]!r}")
    return cells.astype(np.uint8)


def evolve(
    cells: ArrayLike, *, rule: int, steps: int, distance: int = 1, edges: str = "ring"
) -> np.ndarray:
    """Advance rows of cells (last axis) by `steps` generations, and return the last."""
    state = checked_cells(cells, rule, steps, distance, edges)
    for _ in range(steps):
        state = generation(state, rule, distance, edges)
    return state
