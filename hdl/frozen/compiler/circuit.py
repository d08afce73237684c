"""A model laid out as gates. The Amaranth and the Verilog are both written from this."""

from functools import cached_property

from cellfab.hdl.frozen.compiler import costs
from cellfab.hdl.frozen.compiler.arithmetic import Number, signed_bits, twos_complement
from cellfab.hdl.frozen.compiler.features import network_features, reservoir_features
from cellfab.hdl.frozen.compiler.formats import ResultFormat, SampleFormat, whole_bytes
from cellfab.hdl.frozen.compiler.heads import winner
from cellfab.hdl.frozen.compiler.mapping import fold
from cellfab.hdl.frozen.compiler.netlist import Bits, Kind, Netlist, Wire
from cellfab.hdl.frozen.compiler.readout import read_out
from cellfab.hdl.frozen.compiler.stages import cut_into_stages
from cellfab.model import Comparator, Linear, Model, Network, Reservoir, Values
from cellfab.model.base import require_in

DEFAULT_PIPELINE = 3
"""The most LUT levels between registers that still close 48 MHz on an iCE40UP5K."""
MAX_RESERVOIR_LUTS = 150_000


class Circuit:
    """The encoder, cells, readout and head of a model, from one sample word to one result word.

    `pipeline` is the most LUT levels between registers: 1 is a register after every gate, and 0
    is no register at all. With `scores`, the result holds the tally as well as the label, which is
    `cellfab.sim.golden.winner`. A regressor's scores are its answer, so they are always there.
    `early_scores` lets the tally leave before the label, which saves the registers that would delay
    it. That suits a user who holds each sample steady until its result has been read.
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
        counts_fired = scores and isinstance(model.readout, Comparator)
        scores = scores or isinstance(model.head, Values)
        n_ranked = 0 if isinstance(model.head, Values) else model.n_ranked
        verdict = read_out(net, model.readout, features, n_ranked=n_ranked, exact=scores)
        label = winner(net, model, verdict)
        self.result = result = ResultFormat(
            model.n_classes,
            label_bits=whole_bytes(len(label)),
            score_bits=whole_bytes(max(map(signed_bits, verdict.scores))) if scores else 0,
            fired_bits=whole_bytes(signed_bits(verdict.fired)) if counts_fired else 0,
        )
        outputs = Number.of(*label).padded(result.label_bits)
        for score in verdict.scores if scores else ():
            outputs += twos_complement(net, score, result.score_bits)
        if counts_fired:
            outputs += twos_complement(net, verdict.fired, result.fired_bits)
        net, outputs = fold(net, outputs)
        self.latency = 0
        """Clocks from a sample to its result, without stalls."""
        if pipeline:
            n_aligned = result.label_bits if early_scores else len(outputs)
            net, outputs, self.latency = cut_into_stages(net, outputs, pipeline, n_aligned)
        self.inputs, self.outputs = net.inputs, outputs
        self.gates, self.live = net.cone(outputs)

    @cached_property
    def kept(self) -> set[Wire]:
        """The wires from one table to another, which are given a `keep` attribute.

        Without it, synthesis restructures trees of tables and needs a tenth more of them. Synthesis
        improves the encoder, though, so the encoder's wires are not kept.
        """
        tables = [gate for gate in self.gates if gate.kind is Kind.LUT]
        between = {gate.outputs[0] for gate in tables} & {w for g in tables for w in g.inputs}
        return between - self.encoder

    @cached_property
    def encoder(self) -> set[Wire]:
        """The outputs of the tables that depend on one column alone."""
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
        return costs.netlist_luts(self.gates, self.live, with_handshake=self.latency > 0)


def _features(net: Netlist, model: Model, columns: list[Bits]) -> list[Number]:
    if isinstance(model.circuit, Network):
        return network_features(net, model.circuit, columns)
    if not isinstance(model.circuit, Reservoir):
        raise ValueError(
            "a sequence reservoir keeps its state between inputs and cannot be frozen: "
            "push it to the loadable bitstream"
        )
    assert isinstance(model.readout, Linear)
    luts = costs.reservoir_luts(model.circuit, model.front.is_bit, model.readout.weights)
    if luts > MAX_RESERVOIR_LUTS:
        raise ValueError(
            f"frozen, this reservoir would take about {luts:,} LUT4, and the limit is "
            f"{MAX_RESERVOIR_LUTS:,}: train it with fewer channels, or push it to the loadable "
            "bitstream"
        )
    return reservoir_features(net, model.circuit, columns)
