"""Computes a reservoir's features and scores, equal to the golden model's."""

from collections.abc import Callable, Sequence
from functools import lru_cache

import numpy as np

from cellfab.host.kernels import pipeline, sparse
from cellfab.host.kernels.automaton import SLICES
from cellfab.host.kernels.simd import LANES
from cellfab.host.kernels.threads import blocks, in_threads
from cellfab.model import Group, Linear, Model, Reservoir

_BLOCK_POSITIONS = 2**22
"""Positions, over all groups and samples, in one job for a thread: a few milliseconds of work."""


class Extractor:
    """Runs groups over int16 samples. Any-pool features stay packed, a word for each region."""

    def __init__(self, groups: Sequence[Group]) -> None:
        self._tables = headers, _, _ = pipeline.tabulate(groups)
        down = -(-(headers["length"] // headers["width"]) // headers["region_height"])
        regions = down * -(-headers["width"] // headers["region_width"])
        counted, n_channels = headers["count"], headers["n_channels"]
        self.is_count = np.repeat(counted, regions * n_channels)
        """For each feature, whether it is a count."""
        self.n_words = int(regions[~counted].sum())
        used = np.arange(SLICES) < np.repeat(n_channels[~counted], regions[~counted])[:, None]
        self.slots = np.flatnonzero(used)
        """For each any-pool feature, its bit in a packed row."""
        self.n_counts = self.n_features - len(self.slots)
        self.largest_feature = int(
            np.minimum(headers["region_width"], headers["length"])[counted].max(initial=1)
        )
        self.block = LANES * max(
            1, min(_BLOCK_POSITIONS // int(headers["length"].sum()) // LANES, 32)
        )
        """Samples in one job for a thread."""

    @property
    def n_features(self) -> int:
        return len(self.is_count)

    def __call__(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the packed any-pool features as bytes, and the counts as exact float32."""
        words = np.empty((len(samples), self.n_words), np.int16)
        counts = np.empty((len(samples), self.n_counts), np.float32)

        def fill(rows: slice) -> None:
            block = np.require(samples[rows], np.int16, ["C", "W"])
            pipeline.run(block, *self._tables, words[rows], counts[rows])

        in_threads(fill, blocks(len(samples), self.block))
        return words.view(np.uint8), counts

    def unpack(self, octets: np.ndarray) -> np.ndarray:
        """Expand packed any-pool features to one uint8 each."""
        bits = np.unpackbits(octets, axis=1, bitorder="little")
        return bits if len(self.slots) == bits.shape[1] else bits.take(self.slots, axis=1)

    def dense(self, samples: np.ndarray) -> np.ndarray:
        """All features in the model's order: uint8 if they are all bits, else float32."""
        octets, counts = self(samples)
        if not self.n_words:
            return counts
        if not self.n_counts:
            return self.unpack(octets)
        features = np.empty((len(samples), self.n_features), np.float32)
        features[:, self.is_count], features[:, ~self.is_count] = counts, self.unpack(octets)
        return features


class Scorer:
    """Scores int16 samples with a linear readout, laid out to match an extractor's features."""

    def __init__(self, extractor: Extractor, readout: Linear) -> None:
        self._extractor, self._bias = extractor, readout.bias
        n_classes, weights = len(readout.bias), readout.weights.T
        shape = extractor.n_words * SLICES, sparse.whole_vectors(n_classes)
        self._of_bits = np.zeros(shape, np.int8)
        self._of_bits[extractor.slots, :n_classes] = weights[~extractor.is_count]
        # BLAS has no integer product, but these sums are exact in float64.
        self._of_counts = weights[extractor.is_count].astype(np.float64)

    def __call__(self, samples: np.ndarray) -> np.ndarray:
        return self.of_blocks(len(samples), samples.__getitem__)

    def of_blocks(self, n_samples: int, samples: Callable[[slice], np.ndarray]) -> np.ndarray:
        """Score the samples that `samples(rows)` makes, each block while it is in the cache."""
        scores = np.tile(self._bias, (n_samples, 1))

        def add(rows: slice) -> None:
            octets, counts = self._extractor(samples(rows))
            if octets.size:
                sums = np.zeros((len(octets), self._of_bits.shape[1]), np.int32)
                sparse.add_scores(octets, self._of_bits, sums)
                scores[rows] += sums[:, : len(self._bias)]
            for part in blocks(len(counts) if counts.size else 0, LANES):
                scores[rows][part] += (counts[part] @ self._of_counts).astype(np.int64)

        in_threads(add, blocks(n_samples, self._extractor.block))
        return scores


@lru_cache(maxsize=8)
def extractor_of(reservoir: Reservoir) -> Extractor:
    return Extractor(reservoir.groups)


@lru_cache(maxsize=8)
def scorer_of(model: Model) -> Scorer:
    assert isinstance(model.circuit, Reservoir) and isinstance(model.readout, Linear)
    return Scorer(extractor_of(model.circuit), model.readout)
