"""The loadable core: a program drives a network unit and reservoir pipelines, with one readout.

window -> value reader -> network unit -----------> lanes -> scores -> reporter -> result
                       -> pipelines -> collector ->
"""

from collections.abc import Sequence

from amaranth import Cat, Module, Mux, Signal
from amaranth.lib.wiring import connect, flipped

from cellfab.capacity import MAX_LENGTH, Capacity
from cellfab.hdl.core.collector import Collector
from cellfab.hdl.core.encoder import ValueReader
from cellfab.hdl.core.lanes import Lanes
from cellfab.hdl.core.network import NetworkUnit
from cellfab.hdl.core.pipeline import Pipeline
from cellfab.hdl.core.reporter import Reporter
from cellfab.hdl.core.scores import Scores
from cellfab.hdl.core.sequencer import Sequencer
from cellfab.hdl.lib.logic import counter, delayed, fields, select
from cellfab.hdl.ports import Core
from cellfab.program.words import ADDRESS_BITS, INPUT


class LoadableCore(Core):
    """Runs any program of `cellfab.program`, in about the `clocks` that it states.

    `power_up_words` fill the program memory at power-up, so that a simulation can start with junk.
    """

    def __init__(self, capacity: Capacity, *, power_up_words: Sequence[int] = ()) -> None:
        self._power_up_words = power_up_words
        super().__init__(capacity)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.sequencer = sequencer = Sequencer(
            memory_words=self.capacity.memory_words, power_up_words=self._power_up_words
        )
        m.submodules.network = network = NetworkUnit(nodes=self.capacity.nodes)
        m.submodules.lanes = lanes = Lanes()
        m.submodules.scores = scores = Scores()
        m.submodules.reporter = reporter = Reporter()
        readers = [ValueReader() for _ in self.samples]
        for index, (port, reader) in enumerate(zip(self.samples, readers, strict=True)):
            m.submodules[f"reader{index}"] = reader
            connect(m, flipped(port), reader.sample)
        connect(m, flipped(self.load), sequencer.load)
        connect(m, flipped(self.result), reporter.o)
        connect(m, reporter.scores, scores.finished)

        instruction, word, begins = sequencer.instruction, sequencer.word, sequencer.begins
        input_word = fields(INPUT, word)
        request = Cat(input_word.address, input_word.is_bit)
        votes, drain = network.votes, delayed(m, begins.sum)
        if self.capacity.stages:
            # The network shares the first reader, the lanes and the scores with the reservoir.
            first, collector = self._add_reservoir(m, sequencer, readers)
            request = Mux(sequencer.running.inputs, request, first.request)
            votes, drain = votes | collector.votes, drain | collector.drain
            m.d.comb += collector.drained.eq(scores.drained)
            m.d.comb += lanes.weights.valid.eq(collector.weights_arrive)

        fired = counter(m, ADDRESS_BITS, restart=sequencer.start, step=network.fired)
        working = Signal()
        handed_over = delayed(m, reporter.i.valid & reporter.i.ready)
        m.d.comb += [
            sequencer.rewind.eq(self.rewind),
            sequencer.advance.eq(scores.advance),
            sequencer.summed.eq(scores.drained),
            readers[0].request.eq(request),
            network.begin.eq(begins.inputs | begins.cells),
            network.instruction.eq(instruction),
            network.afresh.eq(self.job.payload.afresh),
            network.word.eq(word),
            network.is_input.eq(sequencer.streams.inputs),
            network.is_cell.eq(sequencer.streams.cells),
            network.value.eq(readers[0].value),
            lanes.votes.eq(votes),
            lanes.weights.payload.eq(word),
            lanes.is_signed.eq(instruction.signed),
            lanes.clear.eq(delayed(m, scores.drained | sequencer.start)),
            lanes.index.eq(scores.lane),
            scores.instruction.eq(instruction),
            scores.new_instruction.eq(begins.sum | begins.collect),
            scores.word.eq(word),
            scores.drain.eq(drain),
            scores.lane_value.eq(lanes.value),
            scores.publish.eq(handed_over),
            reporter.descriptor.eq(self.descriptor),
            reporter.i.payload.eq(fired),
            self.job.ready.eq(handed_over),
        ]
        m.d.sync += [
            sequencer.start.eq(self.job.valid & ~working),
            working.eq(self.job.valid & ~handed_over),
            reporter.i.valid.eq(begins.end | reporter.i.valid & ~reporter.i.ready),
        ]
        return m

    def _add_reservoir(
        self, m: Module, sequencer: Sequencer, readers: list[ValueReader]
    ) -> tuple[Pipeline, Collector]:
        """Adds a pipeline for each reader. Returns the first, and the collector that they share."""
        instruction = sequencer.instruction
        chosen = instruction.pipeline[: (len(readers) - 1).bit_length()]
        m.submodules.collector = collector = Collector()
        connect(m, collector.seek, sequencer.seek)
        # A pipeline that waits for its turn with the collector needs room for a whole row.
        depth = 256 if len(readers) == 1 else MAX_LENGTH
        pipelines = [Pipeline(stages=self.capacity.stages, queue_depth=depth) for _ in readers]
        for index, (pipeline, reader) in enumerate(zip(pipelines, readers, strict=True)):
            m.submodules[f"pipeline{index}"] = pipeline
            m.d.comb += [
                pipeline.begin.eq(sequencer.begins.launch & (chosen == index)),
                pipeline.instruction.eq(instruction),
                pipeline.word.eq(sequencer.word),
                pipeline.value.eq(reader.value),
                pipeline.o.ready.eq(collector.i.ready & (chosen == index)),
            ]
            if index:
                m.d.comb += reader.request.eq(pipeline.request)
        m.d.comb += [
            collector.i.valid.eq(select(chosen, [each.o.valid for each in pipelines])),
            collector.i.payload.eq(select(chosen, [each.o.payload for each in pipelines])),
            collector.begin.eq(sequencer.begins.collect),
            collector.counting.eq(instruction.weighs),
            sequencer.collected.eq(collector.finished),
        ]
        return pipelines[0], collector
