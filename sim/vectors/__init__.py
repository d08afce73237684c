"""The golden vectors: stored models, samples and answers that every simulator must reproduce."""

import json
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cellfab.model import Model, Ring, Tally
from cellfab.model.flatten import rebuild
from cellfab.protocol import Opcode
from cellfab.requests import Request
from cellfab.wire import WireFormat

VECTORS_FILE = Path(__file__).with_name("vectors.json")


class Vector(NamedTuple):
    name: str
    origin: str
    """Where the answers come from: "rule tables", "by hand" or "golden model"."""
    model: Model
    samples: np.ndarray
    scores: np.ndarray
    fired: np.ndarray
    winners: np.ndarray

    @property
    def run_length(self) -> int:
        """A ring's samples are one sequence; any other sample stands alone."""
        return len(self.samples) if isinstance(self.model.circuit, Ring) else 1

    def requests(self) -> list[Request]:
        payloads = WireFormat(self.model).pack(self.samples)
        return [
            (Opcode.STEP if row % self.run_length else Opcode.CLASSIFY, payload.tobytes())
            for row, payload in enumerate(payloads)
        ]

    def difference(self, tally: Tally, winners: np.ndarray) -> str | None:
        """Describe the first difference from the expected answers, or return None."""
        for name, got in (*tally._asdict().items(), ("winners", winners)):
            if not np.array_equal(got, expected := getattr(self, name)):
                return f"{name} are {got.tolist()}, not {expected.tolist()}"
        return None


def load_vectors() -> list[Vector]:
    return [Vector(*rebuild(fields, {})) for fields in json.loads(VECTORS_FILE.read_text())]
