"""Setting samples aside to measure accuracy on."""

import numpy as np

from cellfab.host.data.dataset import Dataset
from cellfab.host.data.labels import distinct_labels

MOST_HELD_OUT = 20_000
"""More would add nothing to the measurement."""


def hold_out(data: Dataset, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Indices to train on and to validate on; each class gives its share but stays in training.

    Windows are held out from the end of each class, as neighbours in time are alike, and a window
    that shares a row with a held-out one is in neither part.
    """
    assert data.y is not None
    share = min(share, MOST_HELD_OUT / len(data))
    _, codes = distinct_labels(data.y)
    order = np.arange(len(data))
    if data.starts is None:
        order = np.random.default_rng(seed).permutation(order)
    order = order[np.argsort(codes[order], kind="stable")]
    train, held = [], []
    for members in np.split(order, np.cumsum(np.bincount(codes))[:-1]):
        n_train = max(1, len(members) - round(share * len(members)))
        kept, aside = members[:n_train], members[n_train:]
        if data.starts is not None and len(aside):
            kept = kept[data.starts[kept] + data.schema.shape[1] <= data.starts[aside[0]]]
        train.append(kept if len(kept) else members)
        held.append(aside if len(kept) else aside[:0])
    return np.sort(np.concatenate(train)), np.sort(np.concatenate(held))
