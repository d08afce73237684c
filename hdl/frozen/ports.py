"""Where each value lies in the words that a frozen circuit takes and gives."""

import numpy as np
from amaranth import signed
from amaranth.lib import data

from cellfab.hdl.frozen.features import WORD_BITS
from cellfab.hdl.frozen.netlist import ZERO, Bits
from cellfab.model import THRESHOLD, Conversion, Model, Network, Scaling

BYTE_BITS = 8


class SampleFormat:
    """A sample as one word: its int16 columns, then its bytes, then its bits, each in order.

    A column is an unsigned byte if its training values were, and if clipping it to 0..255 can
    change no answer. The first column lies lowest, and zeros fill the word up to whole bytes.
    """

    def __init__(self, model: Model) -> None:
        widths = column_widths(model.front.conversion)
        self.widths = np.where((widths == BYTE_BITS) & ~_clips_safely(model), WORD_BITS, widths)
        """Bits of each column."""
        order = np.argsort(-self.widths, kind="stable")
        self.starts = np.empty_like(self.widths)
        """Each column's lowest bit."""
        self.starts[order] = np.cumsum(self.widths[order]) - self.widths[order]
        self.width = whole_bytes(int(self.widths.sum()))

    def pack(self, samples: np.ndarray) -> list[int]:
        """The word for each row of an estimator's `samples(X)`."""
        values = np.where(self.widths == WORD_BITS, samples, samples.clip(0, 2**self.widths - 1))
        bits = np.zeros((len(samples), self.width), np.uint8)
        for place in range(WORD_BITS):
            has_place = self.widths > place
            bits[:, self.starts[has_place] + place] = values[:, has_place] >> place & 1
        packed = np.packbits(bits, axis=1, bitorder="little")
        return [int.from_bytes(row.tobytes(), "little") for row in packed]

    def columns(self, word: Bits) -> list[Bits]:
        """The wires of each column, widened to 16 bits."""
        return [
            word[start : start + width] + (ZERO,) * (WORD_BITS - width)
            for start, width in zip(self.starts.tolist(), self.widths.tolist(), strict=True)
        ]


def column_widths(conversion: Conversion) -> np.ndarray:
    """The bits that each column's training values need: 1, 8 or 16."""
    widths = np.where(conversion.is_bit, 1, WORD_BITS)
    if isinstance(conversion, Scaling):
        widths[conversion.byte_columns] = BYTE_BITS
    return widths


def result_layout(n_classes: int, score_bits: int, fired_bits: int) -> data.StructLayout:
    """`label`, then any `scores` and `fired`, each in whole bytes."""
    members = {"label": whole_bytes((n_classes - 1).bit_length())}
    scores = data.ArrayLayout(signed(whole_bytes(score_bits)), n_classes)
    return data.StructLayout(
        members
        | ({"scores": scores} if score_bits else {})
        | ({"fired": whole_bytes(fired_bits)} if fired_bits else {})
    )


def whole_bytes(bits: int) -> int:
    return max(1, -(-bits // BYTE_BITS)) * BYTE_BITS


def _clips_safely(model: Model) -> np.ndarray:
    safe = np.full(len(model.front.is_bit), isinstance(model.circuit, Network))
    if isinstance(network := model.circuit, Network):
        inside = (network.bits == THRESHOLD) & np.isin(network.thresholds, range(2**BYTE_BITS - 1))
        safe[network.columns[~inside]] = False
    return safe
