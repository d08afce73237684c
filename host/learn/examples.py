"""The labelled samples that a reservoir is trained on."""

from dataclasses import dataclass, replace

import numpy as np


@dataclass(frozen=True)
class Examples:
    """Int16 samples with their class indices, and the ways in which they may be augmented.

    Each row of `views` rearranges a sample's values. Example `view * n + i` is sample i in that
    view, and is made only when asked for. View 0 is the sample itself.
    """

    samples: np.ndarray
    labels: np.ndarray
    n_classes: int
    views: np.ndarray | None = None

    @property
    def n_views(self) -> int:
        return 1 if self.views is None else len(self.views)

    @property
    def all_labels(self) -> np.ndarray:
        return np.tile(self.labels, self.n_views)

    def take(self, examples: slice | np.ndarray) -> np.ndarray:
        if self.views is None:
            return self.samples[examples]
        if isinstance(examples, slice):
            examples = np.arange(examples.start, examples.stop)
        views, rows = np.divmod(examples, len(self.samples))
        samples = self.samples[rows]
        for view in range(1, self.n_views):
            samples[views == view] = samples[views == view].take(self.views[view], axis=1)
        return samples

    def subset(self, rows: slice | np.ndarray) -> "Examples":
        """Some of the samples, not augmented."""
        return replace(self, samples=self.samples[rows], labels=self.labels[rows], views=None)
