"""The loadable core with stream ports, for a design that wires a sensor straight to it."""

from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.logic import Countdown, register, struct
from cellfab.hdl.ports import Core
from cellfab.hdl.window import Window
from cellfab.protocol import DESCRIPTOR

_DESCRIPTOR_HALFWORDS = struct(DESCRIPTOR).size // 16


class Standalone(Component):
    """Takes a model and then values, and gives a result for each window of them.

    `model` carries `cellfab.requests.core_image`, with `model_last` on its last halfword. The first
    result comes after a whole sample of `values`, and another after every `stride` more (from 1
    up). A pulse on `restart` empties the window and resets a ring. `values` stalls while the core
    works. A reset must last RESET_CLOCKS.
    """

    model: Any = In(stream.Signature(16))
    model_last: Any = In(1)
    loaded: Any = Out(1)
    values: Any = In(stream.Signature(16))
    stride: Any = In(11)
    restart: Any = In(1)
    result: Any = Out(stream.Signature(8))
    result_last: Any = Out(1)

    def __init__(self, core: Core) -> None:
        self._core = core
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.core = core = self._core
        m.submodules.window = window = Window(
            n_bytes=core.capacity.sample_bytes, n_ports=core.capacity.pipelines
        )
        for port, read in zip([core.sample, *core.more_samples], window.reads, strict=True):
            wiring.connect(m, port, read)
        m.d.comb += [
            self.result.valid.eq(core.result.valid),
            Cat(self.result.payload, self.result_last).eq(core.result.payload),
            core.result.ready.eq(self.result.ready),
        ]

        # A new model waits until the old one's last result has gone, and values wait for it.
        job, owed = core.job, Signal(2)
        gone = core.result.valid & core.result.ready & core.result.payload.last
        m.d.sync += [
            owed.eq(owed + (job.valid & job.ready) - gone),
            self.loaded.eq(self.loaded & ~(self.model.valid & ~job.valid & (owed == 0))),
        ]
        descriptor = register(struct(DESCRIPTOR).size)
        n_described = Signal(_DESCRIPTOR_HALFWORDS)  # In unary.
        takes_model = self.model.valid & self.model.ready
        m.d.comb += [
            self.model.ready.eq(~self.loaded),
            core.descriptor.eq(descriptor),
            core.rewind.eq(takes_model & ~n_described[-1]),
            core.load.valid.eq(takes_model & n_described[-1]),
            core.load.payload.eq(self.model.payload),
        ]
        with m.If(core.rewind):
            m.d.sync += descriptor.eq(Cat(descriptor[16:], self.model.payload))
        with m.If(takes_model):
            m.d.sync += n_described.eq(Mux(self.model_last, 0, Cat(1, n_described)))
            m.d.sync += self.loaded.eq(self.model_last)

        missing, restarting = Countdown(len(self.stride) + 1), Signal(init=1)
        m.d.comb += [
            self.values.ready.eq(~(job.valid | restarting | self.restart | self.model.valid)),
            window.i.valid.eq(self.values.valid & self.values.ready),
            window.i.payload.eq(self.values.payload),
        ]
        m.d.sync += restarting.eq(self.restart | ~self.loaded | restarting & job.valid)
        with m.If(job.valid):
            m.d.sync += [job.valid.eq(~job.ready), missing.load(self.stride - 2)]
            m.d.sync += job.payload.afresh.eq(job.payload.afresh & ~job.ready)
        with m.Elif(restarting):
            m.d.sync += missing.load(core.descriptor.sample_bytes[1:] - 2)
            m.d.sync += job.payload.afresh.eq(1)
        with m.Elif(window.i.valid):
            m.d.sync += [missing.step(), job.valid.eq(missing.last)]
        return m
