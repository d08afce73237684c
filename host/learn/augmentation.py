"""Shifted copies of images, to train on."""

from itertools import product

import numpy as np


def moves(reach: int) -> list[tuple[int, ...]]:
    """Every move (up, left) of at most `reach` pixels each way. The first is (0, 0)."""
    return list(product(sorted(range(-reach, reach + 1), key=abs), repeat=2))


def shifted(X: np.ndarray, shape: tuple[int, ...], move: tuple[int, ...]) -> np.ndarray:
    """Move images of `shape` that are stored as flat rows. Edge pixels repeat to fill the gap."""
    if not any(move):
        return X
    padding = [(max(-pixels, 0), max(pixels, 0)) for pixels in move]
    padded = np.pad(X.reshape(-1, *shape), [(0, 0), *padding], "edge")
    (_, top), (_, left) = padding
    return padded[:, top : top + shape[0], left : left + shape[1]].reshape(X.shape)
