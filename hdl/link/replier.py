"""Puts a reply's bytes together."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal
from amaranth.lib import data, stream
from amaranth.lib.wiring import In, Out

from cellfab.bitfields import size_in_bytes
from cellfab.hdl.component import Component
from cellfab.hdl.logic import delayed, register, select, struct
from cellfab.hdl.ports import FRAME_BYTE
from cellfab.protocol import HEADER_BYTES, INFO

REPLY = data.StructLayout(
    {"status": 8, "sequence": 16, "flush": 1, "with_info": 1, "with_result": 1}
)


class Replier(Component):
    """For each reply on `i`, sends its header, and then `info` or a `result` if it asks for one."""

    i: Any = In(stream.Signature(REPLY))
    info: Any = In(struct(INFO))
    result: Any = In(stream.Signature(FRAME_BYTE))
    o: Any = Out(stream.Signature(FRAME_BYTE))
    flush: Any = Out(1)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        reply, busy, relaying = register(REPLY), Signal(), Signal()
        n_own = HEADER_BYTES + size_in_bytes(INFO)
        index = register(range(n_own))
        own = Cat(reply.status, reply.sequence, self.info, Const(0, 8))
        own_byte = delayed(m, select(index, [own.word_select(k, 8) for k in range(n_own)]))
        own_ends = delayed(m, index == Mux(reply.with_info, n_own - 1, HEADER_BYTES - 1))

        # A byte is taken into `outgoing`, and the next is chosen once that has gone.
        outgoing, settled = register(FRAME_BYTE), Signal()
        sent = delayed(m, self.o.valid & self.o.ready)
        m.d.comb += [
            self.i.ready.eq(~busy),
            self.flush.eq(reply.flush),
            self.o.payload.eq(outgoing),
            self.result.ready.eq(relaying & settled),
        ]
        takes = settled & (~relaying | self.result.valid)
        m.d.sync += [
            settled.eq(settled & ~takes | delayed(m, self.i.valid & ~busy | sent & ~outgoing.last)),
            self.o.valid.eq(takes | self.o.valid & ~self.o.ready),
        ]
        with m.If(settled):
            own_frame_byte = Cat(own_byte, own_ends & ~reply.with_result)
            m.d.sync += outgoing.eq(Mux(relaying, self.result.payload, own_frame_byte))
        with m.If(~busy):
            m.d.sync += [reply.eq(self.i.payload), busy.eq(self.i.valid)]
            m.d.sync += [index.eq(0), relaying.eq(0)]
        with m.Elif(sent):
            m.d.sync += [index.eq(index + 1), relaying.eq(relaying | own_ends)]
            m.d.sync += busy.eq(~outgoing.last)
        return m
