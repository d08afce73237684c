"""The labelled samples that a readout is trained on."""

from dataclasses import dataclass, replace

import numpy as np

from cellfab.host.learn.augmentation import moves, shifted
from cellfab.host.learn.calibration import ranks_in_class


@dataclass(frozen=True)
class Examples:
    """Int16 samples with their class indices and weights, and for images their shifted copies.

    Samples whose `ids` are equal are duplicates. Of n samples, example `copy * n + i` is sample i
    under `moves(shifts)[copy]`. Copy 0 is the sample itself, and the others are made on demand.
    """

    samples: np.ndarray
    labels: np.ndarray
    n_classes: int
    weights: np.ndarray
    ids: np.ndarray
    image_shape: tuple[int, ...] = ()
    shifts: int = 0

    @property
    def n_copies(self) -> int:
        return len(moves(self.shifts))

    def take(self, examples: slice | np.ndarray) -> np.ndarray:
        """The values of some examples."""
        copies, rows = np.divmod(np.r_[examples], len(self.samples))
        samples = self.samples[rows]
        for copy, move in enumerate(moves(self.shifts)[1:], start=1):
            samples[copies == copy] = shifted(samples[copies == copy], self.image_shape, move)
        return samples

    def subset(self, rows: np.ndarray) -> "Examples":
        fields = "samples", "labels", "weights", "ids"
        return replace(self, **{name: getattr(self, name)[rows] for name in fields})

    def without(self, rows: np.ndarray) -> "Examples":
        return self.subset(np.delete(np.arange(len(self.labels)), rows))


def merge_duplicates(
    ids: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Make duplicates one heavier row, so that leaving a row out leaves all of them out.

    Returns each merged row's first sample, each sample's merged row, and the rows' mean targets
    and total weights.
    """
    _, firsts, merged = np.unique(ids, return_index=True, return_inverse=True)
    mass = np.bincount(merged, weights)
    means = np.column_stack([np.bincount(merged, each * weights) / mass for each in targets.T])
    return firsts, merged, means, mass


def trial_rows(labels: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Up to `count` random rows for a brief trial, with the classes as even as they can be."""
    return np.argsort(ranks_in_class(labels, rng), kind="stable")[:count]
