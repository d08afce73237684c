"""The byte layout of one model's samples and results."""

from functools import cached_property

import numpy as np

from cellfab import bitfields
from cellfab.model import Comparator, Model, Reservoir, Tally
from cellfab.model.format1 import flashed_id
from cellfab.protocol import DESCRIPTOR


class WireFormat:
    """Packs samples into payloads, and unpacks results.

    A sample is its int16 values in order, then its bits, padded to a whole int16. Series are
    interleaved, a time step at a time, so that a board can slide a window along them.

    A result is `fired` (uint16), a signed score for each class, and the winner (uint8). Scores take
    as few bytes as the model's worst case allows. Everything is little-endian.
    """

    def __init__(self, model: Model) -> None:
        self.model = model
        self.is_bit = model.front.is_bit
        order = np.arange(len(self.is_bit)).reshape(model.front.n_axes or 1, -1).T.ravel()
        self._integers, self._bits = order[~self.is_bit[order]], order[self.is_bit[order]]
        n_integers, n_bits = len(self._integers), len(self._bits)
        self.sample_bytes = 2 * (n_integers + -(-n_bits // 16))
        self.bit_addresses = np.empty(len(order), np.int64)
        """Where each value of a sample starts, in bits."""
        self.bit_addresses[self._integers] = 16 * np.arange(n_integers)
        self.bit_addresses[self._bits] = 16 * n_integers + np.arange(n_bits)
        self.addresses_from_end = self.bit_addresses - 8 * self.sample_bytes
        """The same addresses as a board counts them: back from the last byte that it received."""

    @cached_property
    def score_bytes(self) -> int:
        largest = _largest_score(self.model)
        for size in (1, 2, 4):
            if largest < 2 ** (8 * size - 1):
                return size
        raise ValueError(f"scores can reach {largest:,}, past 32 bits: lower the weights' bits")

    def is_named_by(self, model_id: int | None) -> bool:
        """Whether a board that reports this id holds the model."""
        return model_id is not None and (model_id == self.model.id or model_id == self._flashed_id)

    @cached_property
    def _flashed_id(self) -> int | None:
        return flashed_id(self.model, self.bit_addresses) if self.model.only_ranks else None

    @property
    def descriptor(self) -> bytes:
        readout = self.model.readout
        return bitfields.to_bytes(
            DESCRIPTOR,
            model_id=self.model.id,
            sample_bytes=self.sample_bytes,
            last_class=self.model.n_classes - 1,
            last_score_byte=self.score_bytes - 1,
            jaccard=isinstance(readout, Comparator) and readout.measure == "jaccard",
        )

    @cached_property
    def result(self) -> np.dtype:
        scores = ("scores", f"<i{self.score_bytes}", (self.model.n_classes,))
        return np.dtype([("fired", "<u2"), scores, ("winner", "u1")])

    def pack(self, samples: np.ndarray) -> np.ndarray:
        """The payload of each sample, as a row of bytes."""
        integers = np.ascontiguousarray(samples[:, self._integers], "<i2").view(np.uint8)
        bits = np.packbits(samples[:, self._bits] > 0, axis=1, bitorder="little")
        payloads = np.zeros((len(samples), self.sample_bytes), np.uint8)
        payloads[:, : integers.shape[1] + bits.shape[1]] = np.hstack([integers, bits])
        return payloads

    def unpack(self, payloads: bytes) -> tuple[Tally, np.ndarray]:
        """The tally and the winners of consecutive results."""
        results = np.frombuffer(payloads, self.result)
        scores, fired, winners = (
            results[name].astype(np.int64) for name in ("scores", "fired", "winner")
        )
        return Tally(scores, fired), winners


def _largest_score(model: Model) -> int:
    if isinstance(model.readout, Comparator):
        return int(model.readout.pattern_weights.max())
    largest_features = np.ones(model.circuit.n_features, np.int64)
    if isinstance(model.circuit, Reservoir):
        groups = model.circuit.groups
        counts = [min(g.region[1], g.length) if g.pool == "count" else 1 for g in groups]
        largest_features = np.repeat(counts, [group.n_features for group in groups])
    weights, bias = model.readout.weights, model.readout.bias
    extremes = [bound(weights, 0) @ largest_features + bias for bound in (np.minimum, np.maximum)]
    return int(np.abs(extremes).max())
