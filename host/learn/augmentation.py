"""Shifted copies of images, to train on."""

from collections.abc import Iterator
from itertools import product

import numpy as np


def shifted(X: np.ndarray, shape: tuple[int, ...], reach: int) -> Iterator[np.ndarray]:
    """Flat images moved by up to `reach` pixels each way, unmoved too; edge pixels repeat."""
    if not reach:
        yield X
        return
    height, width = shape
    padded = np.pad(X.reshape(-1, *shape), ((0, 0), (reach, reach), (reach, reach)), "edge")
    for top, left in product(range(2 * reach + 1), repeat=2):
        yield padded[:, top : top + height, left : left + width].reshape(X.shape)
