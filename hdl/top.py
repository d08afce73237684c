"""A core behind the link: everything in a bitstream but its pins and clock."""

from typing import Any

from amaranth import Module, Mux, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.fifo import Fifo
from cellfab.hdl.link.controller import Controller
from cellfab.hdl.link.flash import FLASH_PINS, FlashReader
from cellfab.hdl.link.frames import FrameReceiver, FrameSender
from cellfab.hdl.link.replier import Replier
from cellfab.hdl.link.uart import UartReceiver, UartTransmitter
from cellfab.hdl.logic import delayed
from cellfab.hdl.ports import Core
from cellfab.hdl.window import Window
from cellfab.program.words import CLASS_BITS, WATCHDOG_CLOCKS
from cellfab.protocol import BoardInfo, Flash, Status

RESET_CLOCKS = 32
"""A reset must last this long to empty the delay lines, which have no reset of their own."""


class Top(Component):
    """Serves the protocol on `rx` and `tx`, after loading a model from `flash` if it can.

    `ready`: a model is loaded. `error`: the last request was refused, or the flash is damaged.
    `winner`: the class of the last sample. A program that never ends resets everything.
    """

    rx: Any = In(1, init=1)
    tx: Any = Out(1, init=1)
    flash: Any = Out(FLASH_PINS)
    ready: Any = Out(1)
    error: Any = Out(1)
    winner: Any = Out(CLASS_BITS)

    def __init__(
        self,
        core: Core,
        *,
        divisor: int,
        with_flash: bool = True,
        watchdog_clocks: int = WATCHDOG_CLOCKS,
    ) -> None:
        self.core, self._divisor, self._watchdog_clocks = core, divisor, watchdog_clocks
        self._with_flash = with_flash and core.frozen_descriptor is None
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        if self.core.frozen_descriptor is not None:
            m.submodules.server = self._server()
            return m
        # Runs on for RESET_CLOCKS past its top bit, which is the reset.
        age = Signal(self._watchdog_clocks.bit_length())
        expired = age[-1]
        counts = delayed(m, Mux(expired, ~age[RESET_CLOCKS.bit_length() - 1], self.core.job.valid))
        m.d.sync += age.eq(Mux(counts, age + 1, 0))
        m.submodules.server = ResetInserter(expired)(self._server())
        return m

    def _server(self) -> Module:
        m = Module()
        core, capacity = self.core, self.core.capacity
        m.submodules.core = core
        m.submodules.uart_in = uart_in = UartReceiver(divisor=self._divisor)
        m.submodules.backlog = backlog = Fifo(8, depth=2 ** capacity.window_bytes.bit_length())
        m.submodules.receiver = receiver = FrameReceiver(max_payload_bytes=capacity.sample_bytes)
        m.submodules.window = window = Window(
            n_bytes=capacity.sample_bytes, n_ports=capacity.pipelines
        )
        m.submodules.controller = controller = Controller(frozen_descriptor=core.frozen_descriptor)
        m.submodules.replier = replier = Replier()
        m.submodules.sender = sender = FrameSender()
        m.submodules.uart_out = uart_out = UartTransmitter(divisor=self._divisor)
        for source, sink in (
            (uart_in.o, backlog.i),
            (backlog.o, receiver.i),
            (receiver.payload, window.i),
            (receiver.o, controller.i),
            (controller.window, window.reads[0]),
            *zip(core.more_samples, window.reads[1:], strict=True),
            (controller.core.load, core.load),
            (controller.core.job, core.job),
            (core.sample, controller.core.sample),
            (controller.o, replier.i),
            (core.result, replier.result),
            (replier.o, sender.i),
            (sender.o, uart_out.i),
        ):
            wiring.connect(m, source, sink)
        fixed_info = BoardInfo(capacity, frozen=core.frozen_descriptor is not None).to_bytes()
        m.d.comb += [
            uart_in.pin.eq(self.rx),
            self.tx.eq(uart_out.pin),
            controller.dropped.eq(receiver.dropped),
            core.descriptor.eq(controller.core.descriptor),
            core.rewind.eq(controller.core.rewind),
            sender.flush.eq(replier.flush),
            replier.info.eq(int.from_bytes(fixed_info, "little")),
            replier.info.loaded.eq(controller.loaded),
            replier.info.model_id.eq(controller.core.descriptor.model_id),
            self.ready.eq(controller.loaded),
        ]
        with m.If(controller.o.valid):
            m.d.sync += self.error.eq(controller.o.payload.status != Status.OK)
        with m.If(core.result.valid & core.result.payload.last):
            m.d.sync += self.winner.eq(core.result.payload.byte)
        if self._with_flash:
            self._boot(m, backlog, receiver, controller, replier)
        return m

    def _boot(
        self,
        m: Module,
        backlog: Fifo,
        receiver: FrameReceiver,
        controller: Controller,
        replier: Replier,
    ) -> None:
        """Takes requests from the flash, unanswered, until a model is loaded or one fails."""
        m.submodules.flash = flash = FlashReader()
        wiring.connect(m, flash.pins, wiring.flipped(self.flash))
        booted, written, failed = Signal(), Signal(), Signal()
        m.d.comb += [
            flash.stop.eq(booted),
            replier.info.flash.eq(
                Mux(failed, Mux(written, Flash.DAMAGED, Flash.BLANK), Flash.LOADED)
            ),
        ]
        # The flash's chain must not be taken for the host's.
        with m.If(booted & ~delayed(m, booted)):
            m.d.comb += controller.dropped.eq(1)
        with m.If(~booted):
            m.d.comb += [
                receiver.i.valid.eq(flash.o.valid),
                receiver.i.payload.eq(flash.o.payload),
                flash.o.ready.eq(receiver.i.ready),
                backlog.o.ready.eq(0),
                replier.i.valid.eq(0),
            ]
            m.d.sync += [
                written.eq(written | flash.o.valid & ~flash.o.payload.all()),
                failed.eq(failed | receiver.dropped | self.error),
                booted.eq(failed | controller.loaded & controller.i.ready),
                self.error.eq(
                    Mux(
                        failed, written, controller.o.valid & (controller.o.payload.status[:3] != 0)
                    )
                ),
            ]
