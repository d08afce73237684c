"""A model laid out as gates, with its size. Amaranth and Verilog are both written from this."""

from collections import Counter
from functools import cached_property

from cellfab.hdl.frozen.arithmetic import Number, rebased
from cellfab.hdl.frozen.features import network_features, reservoir_features, rough_luts
from cellfab.hdl.frozen.mapping import fold
from cellfab.hdl.frozen.netlist import A, Bits, Kind, Netlist, Wire
from cellfab.hdl.frozen.pipeline import cut_into_stages
from cellfab.hdl.frozen.ports import SampleFormat, result_layout
from cellfab.hdl.frozen.readout import read_out
from cellfab.model import Comparator, Linear, Model, Network, Reservoir
from cellfab.model.base import require_in

DEFAULT_PIPELINE = 3
"""LUT levels in a stage that close 48 MHz on an iCE40UP5K."""
MAX_RESERVOIR_LUTS = 150_000
_HANDSHAKE_LUTS = 2


class Circuit:
    """Encoder, cells, readout and argmax of a model, from one sample word to one result word.

    `pipeline` is the most LUT levels between registers: 1 is a register after every gate, and 0
    is no register at all. With `scores`, the result holds the tally as well as the class.
    `early_scores` saves the registers that delay the tally to the class's clock, for a user that
    holds each sample until it has read the result.
    """

    def __init__(
        self,
        model: Model,
        *,
        pipeline: int = DEFAULT_PIPELINE,
        scores: bool = False,
        early_scores: bool = False,
    ) -> None:
        require_in("pipeline", pipeline, range(1000))
        self.model = model
        self.sample = SampleFormat(model)
        net = Netlist(self.sample.width)
        features = _features(net, model, self.sample.columns(net.inputs))
        verdict = read_out(net, model.readout, features, exact=scores)
        score_bits = max(map(_signed_bits, verdict.scores)) if scores else 0
        counts_fired = scores and isinstance(model.readout, Comparator)
        fired_bits = _signed_bits(verdict.fired) if counts_fired else 0
        self.result = result_layout(model.n_classes, score_bits, fired_bits)

        outputs = Number.of(*verdict.label).padded(self.result["label"].width)
        for score in verdict.scores if scores else ():
            outputs += _twos_complement(net, score, self.result["scores"].width // model.n_classes)
        if counts_fired:
            outputs += _twos_complement(net, verdict.fired, self.result["fired"].width)
        net, outputs = fold(net, outputs)
        self.latency = 0
        """Clocks from a sample to its result, without stalls."""
        if pipeline:
            n_aligned = self.result["label"].width if early_scores else len(outputs)
            net, outputs, self.latency = cut_into_stages(net, outputs, pipeline, n_aligned)
        self.inputs, self.outputs = net.inputs, outputs
        self.gates, self.live = net.cone(outputs)

    @cached_property
    def kept(self) -> set[Wire]:
        """Wires from one table to another, which carry a `keep` attribute.

        Left free, synthesis restructures trees of tables and needs a tenth more of them. The
        encoder is the other way about, so its wires are left free.
        """
        tables = [gate for gate in self.gates if gate.kind is Kind.LUT]
        between = {gate.outputs[0] for gate in tables} & {w for g in tables for w in g.inputs}
        return between - self.encoder

    @cached_property
    def encoder(self) -> set[Wire]:
        """Outputs of the tables that depend on one column alone."""
        column = {w: k for k, word in enumerate(self.sample.columns(self.inputs)) for w in word}
        encoder = set()
        for gate in self.gates:
            sources = {column.get(wire) for wire in gate.inputs}
            if gate.kind is not Kind.ADDER and len(sources) == 1 and None not in sources:
                column[gate.outputs[0]] = column[gate.inputs[0]]
                if gate.kind is Kind.LUT:
                    encoder.add(gate.outputs[0])
        return encoder

    @property
    def luts(self) -> int:
        """An estimate of the LUT4s that Yosys makes for an iCE40, the handshake included."""
        counts = Counter(gate.kind for gate in self.gates)
        # A column's sum takes a table, and its carry none unless it has to be inverted.
        sums = sum(
            len(self.live.intersection(gate.outputs if gate.table else gate.outputs[:-1]))
            for gate in self.gates
            if gate.kind is Kind.ADDER
        )
        return counts[Kind.LUT] + sums + (_HANDSHAKE_LUTS if self.latency else 0)


def _features(net: Netlist, model: Model, columns: list[Bits]) -> list[Number]:
    if isinstance(model.circuit, Network):
        return network_features(net, model.circuit, columns)
    if not isinstance(model.circuit, Reservoir):
        raise ValueError(
            "a sequence reservoir keeps its state between inputs and cannot be frozen: "
            "push it to the loadable bitstream"
        )
    assert isinstance(model.readout, Linear)
    luts = rough_luts(model.circuit, model.front.is_bit, model.readout.weights)
    if luts > MAX_RESERVOIR_LUTS:
        raise ValueError(
            f"frozen, this reservoir would take about {luts:,} LUT4, and the limit is "
            f"{MAX_RESERVOIR_LUTS:,}: train it with fewer channels, or push it to the loadable "
            "bitstream"
        )
    return reservoir_features(net, model.circuit, columns)


def _signed_bits(number: Number) -> int:
    return 1 + max(~number.offset, number.offset + number.span).bit_length()


def _twos_complement(net: Netlist, number: Number, width: int) -> Bits:
    if number.offset >= 0:
        return rebased(net, number, 0).padded(width)
    # Over an offset of minus a power of two, the top bit is the sign's complement.
    size = _signed_bits(number)
    *magnitude, top = rebased(net, number, -(2 ** (size - 1))).padded(size)
    return (*magnitude, *[net.lut(~A, top)] * (width - size + 1))
