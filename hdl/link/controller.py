"""Checks each request and carries it out."""

from typing import Any

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cellfab.bitfields import size_in_bytes
from cellfab.hdl.component import Component
from cellfab.hdl.link.frames import REQUEST
from cellfab.hdl.link.replier import REPLY
from cellfab.hdl.logic import delayed, register, struct
from cellfab.hdl.ports import CORE_PORTS, SAMPLE_LATENCY, SAMPLE_PORT
from cellfab.protocol import DESCRIPTOR, FLUSH, Opcode, Status

_OPCODES = data.StructLayout({opcode.name.lower(): 1 for opcode in Opcode})
_LOADING = (Opcode.BEGIN, Opcode.WRITE, Opcode.COMMIT)


class Controller(Component):
    """Answers each request on `i`, whose payload lies at the end of `window`, with a reply on `o`.

    Only COMMIT, at the end of an unbroken chain from BEGIN, sets `loaded`. With a
    `frozen_descriptor` the core always holds that model, and the loading opcodes do not exist.
    """

    i: Any = In(stream.Signature(REQUEST))
    dropped: Any = In(1)
    window: Any = Out(SAMPLE_PORT)
    core: Any
    o: Any = Out(stream.Signature(REPLY))
    loaded: Any

    def __init__(self, *, frozen_descriptor: bytes | None) -> None:
        self._frozen = frozen_descriptor
        ports = {name: port for name, port in CORE_PORTS.members.items() if name != "result"}
        super().__init__(
            core=In(wiring.Signature(ports)), loaded=Out(1, init=frozen_descriptor is not None)
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        request, job = self.i.payload, self.core.job
        code = request.code & (0xFF ^ FLUSH)
        absent = _LOADING if self._frozen else ()
        decoded = Cat(Const(0) if opcode in absent else code == opcode for opcode in Opcode)
        op = data.View(_OPCODES, delayed(m, decoded))
        may_follow = Signal(_OPCODES)
        status = delayed(m, self._status(m, op, may_follow))
        ok = delayed(m, status == Status.OK)
        scores = op.classify | op.step

        # The request is steady, so all that is derived from it has settled by `checked`.
        begun, waiting, acts, copied = Signal(), Signal(), Signal(), Signal()
        checked = delayed(m, self.i.valid & ~begun, 4)
        m.d.sync += [
            begun.eq(self.i.valid & ~self.i.ready),
            # A reply on its way out may still need the descriptor.
            waiting.eq(checked | waiting & ~scores & ~self.o.ready),
            acts.eq(waiting & (scores | self.o.ready)),
            self.i.ready.eq(self.o.valid & self.o.ready),
        ]
        runs, copies = acts & ok & scores, acts & ok & (op.write | op.commit)
        m.d.sync += [
            job.valid.eq(runs | job.valid & ~job.ready),
            self.o.valid.eq(
                acts & ~runs & ~copies
                | copied
                | job.valid & job.ready
                | self.o.valid & ~self.o.ready
            ),
        ]
        with m.If(self.dropped):
            m.d.sync += may_follow.eq(0)
        with m.Elif(self.i.ready):
            loading, streaming = ok & (op.begin | op.write), ok & (scores | op.feed)
            m.d.sync += [may_follow.write.eq(loading), may_follow.commit.eq(loading)]
            m.d.sync += [may_follow.step.eq(streaming), may_follow.feed.eq(streaming)]
            m.d.sync += may_follow.classify.eq(ok)

        m.d.comb += [
            job.payload.afresh.eq(op.classify),
            self.window.address.eq(self.core.sample.address),
            self.core.sample.data.eq(self.window.data),
            self.o.payload.status.eq(status),
            self.o.payload.sequence.eq(request.sequence),
            self.o.payload.flush.eq(request.code[FLUSH.bit_length() - 1]),
            self.o.payload.with_info.eq(ok & op.info),
            self.o.payload.with_result.eq(ok & scores),
        ]
        if self._frozen:
            m.d.comb += self.core.descriptor.eq(int.from_bytes(self._frozen, "little"))
        else:
            m.d.sync += self.core.rewind.eq(acts & ok & op.begin)
            m.d.comb += copied.eq(self._copy(m, copies, op))
        return m

    def _status(self, m: Module, op: data.View, may_follow: data.View) -> Value:
        request = self.i.payload
        n_bytes, expected = request.n_bytes, register(len(request.sequence))
        with m.If(self.i.ready):
            m.d.sync += expected.eq(request.sequence + 1)
        is_next = delayed(m, request.sequence == expected)
        empty, a_sample, a_descriptor = (
            delayed(m, n_bytes == size)
            for size in (0, self.core.descriptor.sample_bytes[:12], size_in_bytes(DESCRIPTOR))
        )
        slides = op.step | op.feed
        follows = delayed(m, (op.as_value() & may_follow.as_value()).any())
        bad_length = (
            (op.info | op.begin) & ~empty
            | op.write & (empty | n_bytes[:3].any())
            | op.commit & ~a_descriptor
            | op.classify & ~a_sample
            | slides & n_bytes[0]
        )
        faults = {
            Status.BAD_OPCODE: op.as_value() == 0,
            Status.NO_MODEL: (op.classify | slides) & ~self.loaded,
            Status.BAD_LENGTH: delayed(m, bad_length),
            Status.OUT_OF_ORDER: ~(op.info | op.begin) & ~(follows & is_next),
        }
        status = Const(Status.OK, 8)
        for code, applies in reversed(faults.items()):
            status = Mux(applies, code, status)
        return status

    def _copy(self, m: Module, start: Value, op: data.View) -> Value:
        """Moves the payload to the program or the descriptor; returns a pulse at the end."""
        # Holds the complement of the address, so that it can start from the payload's length.
        behind, copying = register(len(self.window.address) + 2), Signal()
        reads = copying & ~behind[-1]
        m.d.sync += copying.eq(start | reads)
        m.d.sync += behind.eq(Mux(copying, behind, self.i.payload.n_bytes[1:]) - 1)
        with m.If(copying):
            m.d.comb += self.window.address.eq(~behind)

        arrives = delayed(m, reads, SAMPLE_LATENCY)
        descriptor = register(struct(DESCRIPTOR).size)
        m.d.comb += [
            self.core.load.valid.eq(arrives & op.write),
            self.core.load.payload.eq(self.window.data),
            self.core.descriptor.eq(descriptor),
        ]
        with m.If(delayed(m, delayed(m, reads, SAMPLE_LATENCY - 1) & op.commit)):
            m.d.sync += descriptor.eq(Cat(descriptor[16:], self.window.data))
        done = delayed(m, copying & behind[-1], SAMPLE_LATENCY)
        m.d.sync += self.loaded.eq(self.loaded & ~self.core.rewind | done & op.commit)
        return done
