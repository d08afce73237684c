"""A frozen model behind the link, so that a host talks to it as to the loadable core."""

from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib.memory import Memory

from cellfab.capacity import Capacity
from cellfab.hdl.frozen.component import FrozenModel
from cellfab.hdl.frozen.features import WORD_BITS
from cellfab.hdl.frozen.ports import BYTE_BITS
from cellfab.hdl.logic import delayed, register, select
from cellfab.hdl.ports import SAMPLE_LATENCY, Core
from cellfab.model import Model
from cellfab.wire import WireFormat

_MAX_CLASSES = 256
_MIN_SAMPLE_BYTES = 16


class FrozenCore(Core):
    """Copies a sample into registers, sends it through `frozen`, and spells out the result.

    `frozen` could take a sample every clock; the link brings one far less often.
    """

    def __init__(self, model: Model) -> None:
        self._wire = wire = WireFormat(model)
        if wire.sample_bytes > Capacity.sample_bytes:
            raise ValueError(
                f"a sample takes {wire.sample_bytes:,} bytes and the link carries "
                f"{Capacity.sample_bytes:,}: train on fewer columns"
            )
        if model.n_classes > _MAX_CLASSES:
            raise ValueError(
                f"the link names {_MAX_CLASSES} classes at most, not {model.n_classes}"
            )
        self.frozen = FrozenModel(model, scores=True, always_ready=True)
        room = max(_MIN_SAMPLE_BYTES, 2 ** (wire.sample_bytes - 1).bit_length())
        capacity = Capacity(
            memory_words=0, nodes=0, sample_bytes=room, classes=model.n_classes, stages=0
        )
        super().__init__(capacity, frozen_descriptor=wire.descriptor)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.frozen = frozen = self.frozen
        busy, start = Signal(), Signal()
        m.d.sync += start.eq(self.job.valid & ~busy & ~start)
        m.d.comb += frozen.i.valid.eq(self._capture(m, start))
        m.d.sync += self.job.ready.eq(frozen.o.valid)
        finished = self._report(m, self.job.ready)
        m.d.sync += busy.eq(start | busy & ~finished)
        return m

    def _capture(self, m: Module, start: Value) -> Value:
        """Fills the circuit's input, and returns a pulse once it is whole.

        Each of a halfword's 16 lanes is a shift register with a place only for the bits that the
        circuit reads. A ROM says which lanes shift for each halfword, and whether to clip it.
        """
        circuit, n_halfwords = self.frozen.circuit, self._wire.sample_bytes // 2
        lanes: list[dict[int, int]] = [{} for _ in range(WORD_BITS)]
        steps = np.zeros(n_halfwords, np.int64)
        for column, width in enumerate(circuit.sample.widths):
            for place in range(width):
                bit = int(circuit.sample.starts[column] + place)
                if circuit.inputs[bit] in circuit.live:
                    halfword, lane = divmod(self._wire.bit_addresses[column] + place, WORD_BITS)
                    lanes[lane][halfword] = bit
                    steps[halfword] |= 1 << lane | (width == BYTE_BITS) << WORD_BITS

        # Halfwords are read from the last, at address -1, to the first.
        behind, reading = register(range(n_halfwords + 1)), Signal()
        at_first = behind == n_halfwords - 1
        m.d.sync += reading.eq(start | reading & ~at_first)
        m.d.sync += behind.eq(Mux(reading, behind + 1, 0))
        m.d.comb += self.sample.address.eq(-1 - behind)
        m.submodules.steps = rom = Memory(
            shape=WORD_BITS + 1, depth=max(n_halfwords, 2), init=steps[::-1].tolist()
        )
        step = rom.read_port()
        m.d.comb += step.addr.eq(delayed(m, behind, SAMPLE_LATENCY - 1))
        arrives = delayed(m, reading, SAMPLE_LATENCY)
        shifts = delayed(m, step.data[:WORD_BITS] & arrives.replicate(WORD_BITS))
        value = self.sample.data
        if (steps >> WORD_BITS).any():
            value, clips = delayed(m, value), delayed(m, step.data[WORD_BITS])
            clipped = Mux(value[-1], 0, Mux(value[BYTE_BITS:].any(), 0xFF, value[:BYTE_BITS]))
            value = Cat(Mux(clips, clipped, value[:BYTE_BITS]), value[BYTE_BITS:])
            shifts = delayed(m, shifts)
        value = delayed(m, value)

        sample: list[Value] = [Const(0, 1)] * circuit.sample.width
        for lane, bits in enumerate(lanes):
            held = register(len(bits))
            with m.If(shifts[lane]):
                m.d.sync += held.eq(Cat(value[lane], held))
            for place, halfword in enumerate(sorted(bits)):
                sample[bits[halfword]] = held[place]
        m.d.comb += self.frozen.i.payload.eq(Cat(sample))
        return delayed(m, reading & at_first, SAMPLE_LATENCY + 3)

    def _report(self, m: Module, start: Value) -> Value:
        """Sends the result's bytes, and returns a pulse after the last.

        The sample stays in its registers meanwhile, so the circuit's output is steady.
        """
        result = self.frozen.o.payload
        fired, winner = Signal(16), Signal(8)
        scores = [Signal(signed(8 * self._wire.score_bytes)) for _ in result.scores]
        m.d.comb += [wide.eq(score) for wide, score in zip(scores, result.scores, strict=True)]
        m.d.comb += winner.eq(result.label)
        if "fired" in result.shape().members:
            m.d.comb += fired.eq(result.fired)
        payload = Cat(fired, *scores, winner)
        spelled = [payload[at : at + 8] for at in range(0, len(payload), 8)]

        index, out = register(range(len(spelled))), self.result
        m.d.comb += [
            out.payload.byte.eq(delayed(m, select(index, spelled))),
            out.payload.last.eq(delayed(m, index == len(spelled) - 1)),
        ]
        sent = out.valid & out.ready
        more = delayed(m, sent & ~out.payload.last)
        with m.If(start):
            m.d.sync += index.eq(0)
        with m.Elif(more):
            m.d.sync += index.eq(index + 1)
        m.d.sync += out.valid.eq(delayed(m, start | more) | out.valid & ~out.ready)
        return delayed(m, sent & out.payload.last)
