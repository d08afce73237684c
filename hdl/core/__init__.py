"""The loadable core: a program in memory drives two engines, which share one readout.

sample -> value reader -> network engine ---> lanes -> scores -> reporter -> result
                       -> reservoir engine ->
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from cellfab.capacity import Capacity
from cellfab.hdl.core.encoder import ValueReader
from cellfab.hdl.core.lanes import Lanes
from cellfab.hdl.core.network import NetworkEngine
from cellfab.hdl.core.reporter import Reporter
from cellfab.hdl.core.reservoir import ReservoirEngine
from cellfab.hdl.core.scores import Scores
from cellfab.hdl.core.sequencer import Sequencer
from cellfab.hdl.logic import delayed, fields, register
from cellfab.hdl.ports import Core
from cellfab.program.words import ADDRESS_BITS, INPUT


class LoadableCore(Core):
    """Runs any program of `cellfab.program`. Simulations pass junk as `power_up_words`."""

    def __init__(self, capacity: Capacity, *, power_up_words: Sequence[int] = ()) -> None:
        self._power_up_words = power_up_words
        super().__init__(capacity)

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.sequencer = sequencer = Sequencer(
            memory_words=self.capacity.memory_words, power_up_words=self._power_up_words
        )
        m.submodules.reader = reader = ValueReader()
        m.submodules.network = network = NetworkEngine(nodes=self.capacity.nodes)
        m.submodules.lanes = lanes = Lanes()
        m.submodules.scores = scores = Scores()
        m.submodules.reporter = reporter = Reporter()
        wiring.connect(m, wiring.flipped(self.load), sequencer.load)
        wiring.connect(m, wiring.flipped(self.sample), reader.sample)
        wiring.connect(m, wiring.flipped(self.result), reporter.o)
        wiring.connect(m, reporter.scores, scores.finished)

        instruction, word, begins = sequencer.instruction, sequencer.word, sequencer.begins
        input_word = fields(INPUT, word)
        input_request = Cat(input_word.address, input_word.is_bit)
        network_votes = Mux(network.votes.valid, network.votes.payload, 0)
        m.d.comb += [
            sequencer.rewind.eq(self.rewind),
            sequencer.advance.eq(scores.advance),
            sequencer.finish.eq(scores.drained),
            reader.request.eq(input_request),
            network.begin.eq(begins.inputs | begins.cells),
            network.instruction.eq(instruction),
            network.afresh.eq(self.job.payload.afresh),
            network.word.eq(word),
            network.is_input.eq(sequencer.streams.inputs),
            network.is_cell.eq(sequencer.streams.cells),
            network.value.eq(reader.value),
            lanes.votes.eq(network_votes),
            lanes.is_signed.eq(instruction.signed),
            lanes.clear.eq(delayed(m, scores.drained | sequencer.start)),
            lanes.index.eq(scores.lane),
            scores.instruction.eq(instruction),
            scores.new_instruction.eq(begins.sum | begins.group),
            scores.word.eq(word),
            scores.drain.eq(delayed(m, begins.sum)),
            scores.lane_value.eq(lanes.value),
            reporter.descriptor.eq(self.descriptor),
        ]

        if self.capacity.stages:
            m.submodules.reservoir = reservoir = ReservoirEngine(stages=self.capacity.stages)
            collector, encoder = reservoir.collector, reservoir.encoder
            wiring.connect(m, collector.seek, sequencer.seek)
            m.d.comb += [
                reservoir.begin.eq(begins.group),
                reservoir.instruction.eq(instruction),
                reservoir.word.eq(word),
                reservoir.address.eq(sequencer.address),
                encoder.value.eq(reader.value),
                collector.drained.eq(scores.drained),
                lanes.weights.valid.eq(collector.weights_arrive),
                lanes.weights.payload.eq(word),
            ]
            with m.If(sequencer.running.group):
                m.d.comb += [
                    reader.request.eq(encoder.request),
                    lanes.votes.eq(Mux(collector.votes.valid, collector.votes.payload, 0)),
                    scores.drain.eq(collector.drain),
                    sequencer.finish.eq(collector.finished),
                ]

        fired, working = register(ADDRESS_BITS), Signal()
        handed_over = delayed(m, reporter.i.valid & reporter.i.ready)
        m.d.comb += [
            reporter.i.payload.eq(fired),
            scores.publish.eq(handed_over),
            self.job.ready.eq(handed_over),
        ]
        m.d.sync += [
            sequencer.start.eq(self.job.valid & ~working),
            working.eq(self.job.valid & ~handed_over),
            reporter.i.valid.eq(begins.end | reporter.i.valid & ~reporter.i.ready),
            fired.eq(Mux(sequencer.start, 0, fired + network.counts)),
        ]
        return m
