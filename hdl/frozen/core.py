"""A frozen model as an engine's core, so that a host talks to it as to the loadable core."""

from collections.abc import Container

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib.memory import Memory

from cellfab.capacity import MAX_FROZEN_CLASSES, MAX_SAMPLE_BYTES, MIN_SAMPLE_BYTES, Capacity
from cellfab.hdl.frozen.compiler.formats import BYTE_BITS
from cellfab.hdl.frozen.component import FrozenModel
from cellfab.hdl.lib.logic import delayed, register, select, split
from cellfab.hdl.ports import SAMPLE_LATENCY, Core
from cellfab.model import Model
from cellfab.program.assembler import require_fit
from cellfab.program.heads import require_scores_fit
from cellfab.wire import WireFormat

_PLACE_BITS = 4
"""The low bits of a bit's address, which give its place in a halfword."""
_BIT_CLOCKS = SAMPLE_LATENCY + 2
"""From a bit's address to the bit: read its halfword, register that, and select."""
_HELD_CLOCKS = _BIT_CLOCKS + 2
"""From a bit's address until the shift register holds it: clip it, and shift."""


class FrozenCore(Core):
    """Copies the sample into registers, sends it through `frozen`, and sends the result's bytes.

    A job takes a clock for each bit of the sample, plus the circuit's latency. `frozen` itself
    could take a sample every clock, but the link brings one far less often.
    """

    def __init__(self, model: Model) -> None:
        self._wire = wire = WireFormat(model)
        require_scores_fit(model, MAX_FROZEN_CLASSES)
        require_fit("bytes a sample", wire.sample_bytes, MAX_SAMPLE_BYTES, "use fewer columns")
        self.frozen = FrozenModel(model, scores=True, early_scores=True, always_ready=True)
        room = max(MIN_SAMPLE_BYTES, 2 ** (wire.sample_bytes - 1).bit_length())
        capacity = Capacity(
            memory_words=0, nodes=0, sample_bytes=room, classes=model.n_classes, stages=0
        )
        super().__init__(capacity, frozen_descriptor=wire.descriptor)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.frozen = frozen = self.frozen
        # The sample stays in its registers while the result is sent, so these bytes are steady.
        result_bytes, out = self._result_bytes(m), self.result
        index = register(range(len(result_bytes)))
        m.d.comb += out.payload.byte.eq(delayed(m, select(index, result_bytes)))
        m.d.comb += out.payload.last.eq(delayed(m, index == len(result_bytes) - 1))
        m.d.sync += self.job.ready.eq(frozen.o.valid)
        with m.FSM() as fsm:
            with m.State("idle"), m.If(self.job.valid):
                m.d.sync += index.eq(0)
                m.next = "score"
            with m.State("score"), m.If(self.job.ready):
                m.next = "choose"
            with m.State("choose"):
                m.d.sync += out.valid.eq(1)
                m.next = "send"
            with m.State("send"), m.If(out.ready):
                m.d.sync += out.valid.eq(0)
                m.next = "advance"
            with m.State("advance"):
                m.d.sync += index.eq(index + 1)
                with m.If(out.payload.last):
                    m.next = "idle"
                with m.Else():
                    m.next = "choose"
        start = delayed(m, fsm.ongoing("idle") & self.job.valid)
        m.d.comb += frozen.i.valid.eq(self._capture(m, start))
        return m

    def _capture(self, m: Module, start: Value) -> Value:
        """Fills the circuit's input, and returns a pulse once it is whole.

        The sample passes a bit at a time, and a ROM picks the bits that the circuit reads into one
        shift register. That takes a twentieth of the sample's time on the wire, and unlike a wider
        register it leaves the placer free to keep each bit beside its readers.
        """
        circuit, n_bits = self.frozen.circuit, 8 * self._wire.sample_bytes
        taken: dict[int, int] = {}
        for column, width in enumerate(circuit.sample.widths):
            first, address = circuit.sample.starts[column], self._wire.bit_addresses[column]
            places = [p for p in range(width) if circuit.inputs[first + p] in circuit.live]
            taken |= {int(address + place): int(first + place) for place in places}

        # Bits are read from the last, at address -1, to the first.
        behind, reading = register(range(n_bits + 1)), Signal()
        at_first = delayed(m, behind == n_bits - 2)
        m.d.sync += reading.eq(start | reading & ~at_first)
        m.d.sync += behind.eq(Mux(reading, behind + 1, 0))
        m.d.comb += self.samples[0].address.eq(-1 - behind[_PLACE_BITS:])
        value = delayed(m, self.samples[0].data)
        arrived = delayed(m, behind, SAMPLE_LATENCY)
        bit = delayed(m, select(delayed(m, ~arrived[:_PLACE_BITS]), list(value)))

        def marks(name: str, addresses: Container[int]) -> Value:
            """Returns whether `bit` comes from one of these addresses."""
            table = [address in addresses for address in reversed(range(n_bits))]
            m.submodules[name] = rom = Memory(shape=1, depth=n_bits, init=table)
            port = rom.read_port()
            m.d.comb += port.addr.eq(arrived)
            return delayed(m, port.data)

        if (is_byte := circuit.sample.widths == BYTE_BITS).any():
            starts = self._wire.bit_addresses[is_byte]
            clips = marks("clips", set((starts[:, None] + range(BYTE_BITS)).flat))
            negative, above = delayed(m, value[-1]), delayed(m, value[BYTE_BITS:].any())
            bit = Mux(clips, ~negative & (above | bit), bit)
        held, bit = register(len(taken)), delayed(m, bit)
        with m.If(delayed(m, marks("takes", taken) & delayed(m, reading, _BIT_CLOCKS))):
            m.d.sync += held.eq(Cat(bit, held))
        sample: list[Value] = [Const(0, 1)] * circuit.sample.width
        for place, address in enumerate(sorted(taken)):
            sample[taken[address]] = held[place]
        m.d.comb += self.frozen.i.payload.eq(Cat(sample))
        return delayed(m, reading & at_first, _HELD_CLOCKS)

    def _result_bytes(self, m: Module) -> list[Value]:
        """Returns the circuit's output as the bytes of a result, in the order of sending."""
        result = self.frozen.o.payload
        fired, winner = Signal(16), Signal(8)
        scores = [Signal(signed(8 * self._wire.score_bytes)) for _ in result.scores]
        m.d.comb += [wide.eq(score) for wide, score in zip(scores, result.scores, strict=True)]
        m.d.comb += winner.eq(result.label)
        if self.frozen.circuit.result.fired_bits:
            m.d.comb += fired.eq(result.fired)
        return split(Cat(fired, *scores, winner), 8)
