"""The labelled samples that a readout is trained on."""

from dataclasses import dataclass, replace

import numpy as np

from cellfab.host.learn.augmentation import moves, shifted


@dataclass(frozen=True)
class Examples:
    """Int16 samples with their class indices, and for images their shifted copies.

    Of n samples, example `copy * n + i` is sample i under `moves(shifts)[copy]`. Copy 0 is the
    sample itself, and the others are made only when they are asked for.
    """

    samples: np.ndarray
    labels: np.ndarray
    n_classes: int
    image_shape: tuple[int, ...] = ()
    shifts: int = 0

    @property
    def n_copies(self) -> int:
        return len(moves(self.shifts))

    @property
    def all_labels(self) -> np.ndarray:
        """The class index of each example."""
        return np.tile(self.labels, self.n_copies)

    def take(self, examples: slice | np.ndarray) -> np.ndarray:
        """The values of some examples."""
        copies, rows = np.divmod(np.r_[examples], len(self.samples))
        samples = self.samples[rows]
        for copy, move in enumerate(moves(self.shifts)[1:], start=1):
            samples[copies == copy] = shifted(samples[copies == copy], self.image_shape, move)
        return samples

    def subset(self, rows: np.ndarray) -> "Examples":
        """Some of the samples, without shifted copies."""
        return replace(self, samples=self.samples[rows], labels=self.labels[rows], shifts=0)
