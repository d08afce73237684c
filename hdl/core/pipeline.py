"""A reservoir pipeline: encoder, a stage for each generation, pool and queue."""

from amaranth import Cat, Module
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Component, In, Out, connect, flipped

from cellfab.capacity import LANES
from cellfab.hdl.core.encoder import GROUP, VALUE_PORT, PlaneEncoder
from cellfab.hdl.core.pool import POOLED, Pool
from cellfab.hdl.core.sequencer import ISSUE, WORD_LATENCY
from cellfab.hdl.core.stage import Stage
from cellfab.hdl.lib.fifo import Fifo
from cellfab.hdl.lib.logic import delayed, register, struct
from cellfab.model.reservoir import N_PLANES
from cellfab.program.words import DISTANCE_BITS, GROUP_SETTINGS


class Pipeline(Component):
    """Carries out each LAUNCH for which it is `chosen`, and queues the group's features on `o`.

    A position reaches the queue ENCODER_LATENCY + `stages` * STAGE_LATENCY + POOL_LATENCY clocks
    after the last tap that it depends on. Nothing on that path can stall, so the encoder pauses
    while the queue is half full.
    """

    issue: In(ISSUE)
    chosen: In(1)
    reader: Out(VALUE_PORT)
    o: Out(stream.Signature(POOLED))

    def __init__(self, *, stages: int, queue_depth: int) -> None:
        self._stages, self._queue_depth = stages, queue_depth
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.encoder = encoder = PlaneEncoder()
        m.submodules.pool = pool = Pool()
        m.submodules.queue = queue = Fifo(POOLED, depth=self._queue_depth)
        group = self._capture_group(m)
        settings, start = group.settings, group.start
        connect(m, group, encoder.group)
        connect(m, group, pool.group)
        connect(m, encoder.reader, flipped(self.reader))
        connect(m, pool.o, queue.i)
        connect(m, queue.o, flipped(self.o))
        m.d.comb += encoder.run.eq(delayed(m, pool.running & queue.room))
        m.d.comb += pool.instruction.eq(self.issue.instruction)

        valid, planes = encoder.o.valid, encoder.o.payload
        row = Cat(planes.bits.replicate(LANES // N_PLANES), planes.past_end)
        ones, twos = settings.steps[:LANES], settings.steps[LANES:]
        for index in range(self._stages):
            m.submodules[f"stage{index}"] = stage = Stage()
            distance = start.payload.minus_distances.word_select(index, DISTANCE_BITS)
            m.d.comb += [
                stage.start.valid.eq(start.valid),
                stage.start.payload.eq(distance),
                stage.ring.eq(settings.ring),
                stage.rules.eq(Cat(settings.rules_low, settings.rules_high)),
                stage.active.eq((ones | twos, twos, ones & twos)[index]),
                stage.i.valid.eq(valid),
                stage.i.payload.eq(row),
            ]
            valid, row = stage.o.valid, stage.o.payload.as_value()
        m.d.comb += [pool.i.valid.eq(valid), pool.i.payload.eq(row[:LANES])]
        return m

    def _capture_group(self, m: Module) -> wiring.PureInterface:
        """Keeps each settings word of a LAUNCH as it goes by. The word after them is the start."""
        group, word = GROUP.create(), self.issue.word
        turn = delayed(m, self.issue.begins.launch & self.chosen, WORD_LATENCY)
        for layout in map(struct, GROUP_SETTINGS):
            held = register(layout)
            with m.If(turn):
                m.d.sync += held.eq(word)
            m.d.comb += [group.settings[name].eq(held[name]) for name in layout.members]
            turn = delayed(m, turn)
        m.d.comb += [group.start.valid.eq(turn), group.start.payload.eq(word)]
        return group
