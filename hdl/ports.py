"""How a core, loadable or frozen, meets whatever feeds it."""

from typing import Any

from amaranth import Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cellfab.capacity import Capacity
from cellfab.hdl.logic import pulses, struct
from cellfab.program.words import SAMPLE_ADDRESS_BITS
from cellfab.protocol import DESCRIPTOR

FRAME_BYTE = data.StructLayout({"byte": 8, "last": 1})

SAMPLE_LATENCY = 2
SAMPLE_PORT = wiring.Signature({"address": Out(SAMPLE_ADDRESS_BITS - 4), "data": In(16)})
"""Reads 16 bits of the sample, SAMPLE_LATENCY clocks after their address. The last are at -1."""

CORE_PORTS = wiring.Signature(
    {
        "descriptor": In(struct(DESCRIPTOR)),
        "rewind": In(1),
        "load": In(pulses(16)),
        "job": In(stream.Signature(data.StructLayout({"afresh": 1}))),
        "sample": Out(SAMPLE_PORT),
        "result": Out(stream.Signature(FRAME_BYTE)),
    }
)


class Core(wiring.Component):
    """Scores samples.

    After a pulse on `rewind`, `load` takes the program, 16 bits at a time. `sample` can be read
    while `job` is valid. The core accepts the job once it has finished with the sample and the
    previous result has gone; it then offers the result's bytes, and may begin the next job.
    Each reservoir pipeline after the first has a port of its own in `more_samples`.
    """

    descriptor: data.View
    rewind: Signal
    load: stream.Interface
    job: stream.Interface
    sample: Any
    more_samples: Any
    result: stream.Interface

    def __init__(self, capacity: Capacity, *, frozen_descriptor: bytes | None = None) -> None:
        """A core with a `frozen_descriptor` is that model for good, and is never loaded."""
        self.capacity, self.frozen_descriptor = capacity, frozen_descriptor
        more = {"more_samples": Out(SAMPLE_PORT).array(capacity.pipelines - 1)}
        super().__init__(dict(CORE_PORTS.members) | more)
