"""Frames to bytes and back: flags, escapes and the CRC."""

from typing import Any

from amaranth import Cat, Module, Mux, ResetInserter, Signal, signed
from amaranth.lib import data, stream
from amaranth.lib.crc import Processor
from amaranth.lib.crc.catalog import CRC32_ETHERNET
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.logic import Countdown, delayed, pulses, register, select
from cellfab.hdl.ports import FRAME_BYTE
from cellfab.program.words import countdown
from cellfab.protocol import CRC_BYTES, ESCAPE, ESCAPE_XOR, FLAG, FLUSH_BYTES, HEADER, HEADER_BYTES

REQUEST = data.StructLayout({**HEADER, "n_bytes": 16})


def _crc(m: Module, restart: Any) -> Processor:
    # A reset is free in a flip-flop, where the processor's own `start` takes a LUT for each bit.
    crc = CRC32_ETHERNET(data_width=8).create()
    m.submodules.crc = ResetInserter(restart)(crc)
    return crc


class FrameReceiver(Component):
    """Gives a frame's payload as it arrives, then either offers it on `o` or pulses `dropped`.

    Every flag ends a frame, and so does the byte that would make one too long. Input waits while
    a request does, and otherwise takes four clocks a byte. `idle`: nothing is left of any frame.
    """

    i: Any = In(stream.Signature(8))
    payload: Any = Out(pulses(16))
    o: Any = Out(stream.Signature(REQUEST))
    dropped: Any = Out(1)
    idle: Any = Out(1)

    def __init__(self, *, max_payload_bytes: int) -> None:
        assert max_payload_bytes & (max_payload_bytes - 1) == 0
        self._count_bits = max_payload_bytes.bit_length()
        super().__init__()

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        restart, busy, escaped = Signal(), Signal(), Signal()
        crc = _crc(m, restart)
        # The last four bytes may be the CRC, so a byte counts only once it leaves `newest`.
        newest, header = register(8 * CRC_BYTES), register(8 * HEADER_BYTES)
        count = Signal(signed(self._count_bits + 1), init=-HEADER_BYTES - CRC_BYTES)
        in_header, is_full = count[-1], ~count[-1] & count[-2]

        byte, arrived = register(8), Signal()
        m.d.comb += self.i.ready.eq(~busy)
        m.d.sync += arrived.eq(self.i.valid & ~busy)
        with m.If(~busy):
            m.d.sync += [byte.eq(self.i.payload), busy.eq(self.i.valid)]
        is_flag, is_escape = delayed(m, byte == FLAG), delayed(m, byte == ESCAPE)
        decoded, is_data = delayed(m, arrived), Signal()
        m.d.sync += is_data.eq(decoded & ~is_flag & ~is_escape & ~is_full)

        intact = delayed(m, delayed(m, crc.match_detected) & ~in_header & ~escaped)
        plain = delayed(m, byte ^ Mux(escaped, ESCAPE_XOR, 0))
        m.d.sync += self.dropped.eq(decoded & Mux(is_flag, ~intact, ~is_escape & is_full))
        m.d.sync += restart.eq(self.dropped | self.o.valid & self.o.ready)
        with m.If(decoded & is_flag & intact):
            m.d.sync += self.o.valid.eq(1)
        with m.Elif(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(decoded & is_escape):
            m.d.sync += [escaped.eq(1), busy.eq(0)]
        with m.If(is_data):
            m.d.sync += [newest.eq(Cat(newest[8:], plain)), count.eq(count + 1)]
            with m.If(in_header):
                m.d.sync += header.eq(Cat(header[8:], newest[:8]))
        with m.If(is_data | restart):
            m.d.sync += [escaped.eq(0), busy.eq(0)]
        with m.If(restart):
            m.d.sync += count.eq(count.init)

        m.d.comb += [
            self.idle.eq(~busy & ~escaped & (count == count.init) & (crc.crc == 0)),
            crc.data.eq(plain),
            crc.valid.eq(is_data),
            self.payload.valid.eq(is_data & ~in_header & ~count[0]),
            self.payload.payload.eq(newest[:16]),
            self.o.payload.eq(Cat(header, count[:-1])),
        ]
        return m


class FrameSender(Component):
    """Escapes a frame's bytes and adds its CRC and flag.

    If `flush` is up with a frame's last byte, flags fill the line afterwards until the next frame
    or FLUSH_BYTES of them.
    """

    i: Any = In(stream.Signature(FRAME_BYTE))
    flush: Any = In(1)
    o: Any = Out(stream.Signature(8))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        crc = _crc(m, delayed(m, ended := Signal()))
        byte, outgoing = register(8), register(8)
        in_crc, in_frame, flushing = Signal(), Signal(), Signal()
        crc_bytes, flags = Signal(range(CRC_BYTES + 1)), Countdown(FLUSH_BYTES.bit_length())
        is_special = delayed(m, byte.matches(FLAG, ESCAPE))
        crc_byte = select(crc_bytes[:2], [crc.crc.word_select(k, 8) for k in range(CRC_BYTES)])
        m.d.comb += [crc.data.eq(byte), self.o.payload.eq(outgoing)]
        m.d.sync += crc.valid.eq(0)

        with m.FSM():
            with m.State("next"):
                m.d.comb += self.i.ready.eq(~in_crc)
                m.d.sync += [byte.eq(Mux(in_crc, crc_byte, self.i.payload.byte)), outgoing.eq(FLAG)]
                with m.If(crc_bytes[-1]):
                    m.d.comb += ended.eq(1)
                    m.d.sync += [in_crc.eq(0), in_frame.eq(0), crc_bytes.eq(0), self.o.valid.eq(1)]
                    m.d.sync += flags.load(countdown(FLUSH_BYTES))
                    m.next = "send"
                with m.Elif(in_crc):
                    m.d.sync += crc_bytes.eq(crc_bytes + 1)
                    m.next = "examine"
                with m.Elif(self.i.valid):
                    m.d.sync += [in_crc.eq(self.i.payload.last), in_frame.eq(1), crc.valid.eq(1)]
                    m.d.sync += flushing.eq(self.flush)
                    m.next = "examine"
                with m.Elif(flushing & ~in_frame):
                    m.d.sync += [flags.step(), flushing.eq(~flags.last), self.o.valid.eq(1)]
                    m.next = "send"
            with m.State("examine"):
                m.next = "choose"
            with m.State("choose"):
                m.d.sync += [outgoing.eq(Mux(is_special, ESCAPE, byte)), self.o.valid.eq(1)]
                with m.If(is_special):
                    m.next = "escape"
                with m.Else():
                    m.next = "send"
            with m.State("escape"), m.If(self.o.ready):
                m.d.sync += outgoing.eq(byte ^ ESCAPE_XOR)
                m.next = "send"
            with m.State("send"), m.If(self.o.ready):
                m.d.sync += self.o.valid.eq(0)
                m.next = "next"
        return m
