"""The loadable core: a program in memory drives two engines, which share one readout.

sample -> value reader -> network engine ---> lanes -> scores -> reporter -> result
                       -> pipelines -> collector ->
"""

from collections.abc import Sequence
from typing import Any

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib import wiring

from cellfab.capacity import MAX_LENGTH, Capacity
from cellfab.hdl.core.collector import Collector
from cellfab.hdl.core.encoder import ValueReader
from cellfab.hdl.core.lanes import Lanes
from cellfab.hdl.core.network import NetworkEngine
from cellfab.hdl.core.pipeline import Pipeline
from cellfab.hdl.core.reporter import Reporter
from cellfab.hdl.core.scores import Scores
from cellfab.hdl.core.sequencer import Sequencer
from cellfab.hdl.logic import delayed, fields, register, select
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
            scores.new_instruction.eq(begins.sum | begins.collect),
            scores.word.eq(word),
            scores.drain.eq(delayed(m, begins.sum)),
            scores.lane_value.eq(lanes.value),
            reporter.descriptor.eq(self.descriptor),
        ]

        if self.capacity.stages:
            self._add_reservoir(m, sequencer, reader, lanes, scores)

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

    def _add_reservoir(
        self, m: Module, sequencer: Sequencer, reader: ValueReader, lanes: Lanes, scores: Scores
    ) -> None:
        instruction, n_pipelines = sequencer.instruction, self.capacity.pipelines
        chosen = instruction.pipeline[: (n_pipelines - 1).bit_length()]
        m.submodules.collector = collector = Collector()
        wiring.connect(m, collector.seek, sequencer.seek)
        readers = [reader]
        for port in self.more_samples:
            m.submodules += (own_reader := ValueReader())
            wiring.connect(m, wiring.flipped(port), own_reader.sample)
            readers.append(own_reader)

        # A pipeline that waits for its turn with the collector needs room for a whole row.
        depth = 256 if n_pipelines == 1 else MAX_LENGTH
        pipelines = [Pipeline(stages=self.capacity.stages, queue_depth=depth) for _ in readers]
        for index, (pipeline, its_reader) in enumerate(zip(pipelines, readers, strict=True)):
            m.submodules[f"pipeline{index}"] = pipeline
            m.d.comb += [
                pipeline.begin.eq(sequencer.begins.launch & (chosen == index)),
                pipeline.instruction.eq(instruction),
                pipeline.word.eq(sequencer.word),
                pipeline.value.eq(its_reader.value),
                pipeline.o.ready.eq(collector.i.ready & (chosen == index)),
            ]
            with m.If(~sequencer.running.inputs):
                m.d.comb += its_reader.request.eq(pipeline.request)

        m.d.comb += [
            collector.i.valid.eq(select(chosen, [each.o.valid for each in pipelines])),
            collector.i.payload.eq(select(chosen, [each.o.payload for each in pipelines])),
            collector.begin.eq(sequencer.begins.collect),
            collector.counting.eq(instruction.weighs),
            collector.drained.eq(scores.drained),
            lanes.weights.valid.eq(collector.weights_arrive),
            lanes.weights.payload.eq(sequencer.word),
        ]
        with m.If(sequencer.running.collect):
            m.d.comb += [
                lanes.votes.eq(Mux(collector.votes.valid, collector.votes.payload, 0)),
                scores.drain.eq(collector.drain),
                sequencer.finish.eq(collector.finished),
            ]
