"""A frozen model for use in an Amaranth design."""

from amaranth import Cat, Const, Module, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from cellfab.hdl.frozen.compiler.circuit import DEFAULT_PIPELINE, Circuit
from cellfab.hdl.frozen.compiler.formats import ResultFormat
from cellfab.hdl.frozen.compiler.netlist import ONE, ZERO, Kind, Wire
from cellfab.hdl.frozen.compiler.tables import formula
from cellfab.model import Model


class FrozenModel(wiring.Component):
    """A model (an estimator's `model_`) as pure logic that takes a sample every clock.

    `i` takes the words of `circuit.sample.pack`. After `circuit.latency` clocks, `o` offers
    `label`, and with `scores` the tally. The label is an index into a classifier's `classes_`, 0
    for a detector's normal sample, 255 for an anomaly or an unknown sample, or the level (0 to 31)
    of a regressor's first output. A regressor always gives `scores`.

    While a result waits for `o.ready`, every stage holds and `i.ready` is low, in the same clock. A
    consumer that never stalls can say so with `always_ready`, which saves the clock enables.

    See `Circuit` for the other options. A reset drops the samples in flight.
    """

    def __init__(
        self,
        model: Model,
        *,
        pipeline: int = DEFAULT_PIPELINE,
        scores: bool = False,
        early_scores: bool = False,
        always_ready: bool = False,
    ) -> None:
        self.circuit = Circuit(model, pipeline=pipeline, scores=scores, early_scores=early_scores)
        self._always_ready = always_ready
        samples = stream.Signature(self.circuit.sample.width, always_ready=always_ready)
        results = stream.Signature(_layout(self.circuit.result), always_ready=always_ready)
        super().__init__({"i": In(samples), "o": Out(results)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        circuit = self.circuit
        values: dict[Wire, Value] = {ZERO: Const(0, 1), ONE: Const(1, 1)}
        values.update(zip(circuit.inputs, self.i.payload, strict=True))
        valid = Signal(circuit.latency)
        steps = [valid.eq(Cat(self.i.valid, valid))]
        for gate in circuit.gates:
            operands = [values[wire] for wire in gate.inputs]
            name = f"n{gate.outputs[0]}"
            attrs = {"keep": 1} if gate.outputs[0] in circuit.kept else {}
            driven = Signal(len(gate.outputs), name=name, reset_less=True, attrs=attrs)
            if gate.kind is Kind.REGISTER:
                steps.append(driven.eq(operands[0]))
            elif gate.kind is Kind.LUT:
                m.d.comb += driven.eq(formula(gate.table, operands))
            else:
                a, b = (Cat(values[wire] for wire in word) for word in gate.addends)
                m.d.comb += driven.eq(~(a + b)[1:] if gate.table else (a + b)[1:])
            values.update(zip(gate.outputs, driven, strict=True))

        m.d.comb += [
            self.o.payload.eq(Cat(values[wire] for wire in circuit.outputs)),
            self.o.valid.eq(Cat(self.i.valid, valid)[-1]),
        ]
        if not self._always_ready:
            m.d.comb += self.i.ready.eq(self.o.ready | ~valid[-1] if len(valid) else self.o.ready)
        if circuit.latency:
            with m.If(self.i.ready):
                m.d.sync += steps
        return m


def _layout(result: ResultFormat) -> data.StructLayout:
    scores = data.ArrayLayout(signed(result.score_bits or 1), result.n_classes)
    members = {"label": result.label_bits} | ({"scores": scores} if result.score_bits else {})
    return data.StructLayout(members | ({"fired": result.fired_bits} if result.fired_bits else {}))
