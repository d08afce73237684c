"""A reservoir pipeline: encoder, a stage for each generation, pool and queue."""

from amaranth import Cat, Module, signed
from amaranth.lib import stream
from amaranth.lib.wiring import Component, In, Out, connect, flipped

from cellfab.capacity import LANES
from cellfab.hdl.core.encoder import VALUE_REQUEST, PlaneEncoder
from cellfab.hdl.core.pool import POOLED, Pool
from cellfab.hdl.core.sequencer import WORD_LATENCY
from cellfab.hdl.core.settings import GroupSettings
from cellfab.hdl.core.stage import Stage
from cellfab.hdl.lib.fifo import Fifo
from cellfab.hdl.lib.logic import delayed, struct
from cellfab.model.reservoir import N_PLANES
from cellfab.program.words import DISTANCE_BITS, INSTRUCTION


class Pipeline(Component):
    """Runs the group whose LAUNCH `begin` announces, and queues its pooled features on `o`.

    A position reaches the queue ENCODER_LATENCY + `stages` * STAGE_LATENCY + POOL_LATENCY clocks
    after the last tap that it depends on. Nothing on that path can stall, so the encoder pauses
    while the queue is half full. `value` must answer `request` as a ValueReader does.
    """

    begin: In(1)
    instruction: In(struct(INSTRUCTION))
    word: In(64)
    request: Out(VALUE_REQUEST)
    value: In(signed(16))
    o: Out(stream.Signature(POOLED))

    def __init__(self, *, stages: int, queue_depth: int) -> None:
        self._stages, self._queue_depth = stages, queue_depth
        super().__init__()

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.registers = registers = GroupSettings()
        m.submodules.encoder = encoder = PlaneEncoder()
        m.submodules.pool = pool = Pool()
        m.submodules.queue = queue = Fifo(POOLED, depth=self._queue_depth)
        settings, start = registers.settings, registers.start
        connect(m, start, encoder.start)
        connect(m, start, pool.start)
        connect(m, pool.o, queue.i)
        connect(m, queue.o, flipped(self.o))
        m.d.comb += [
            registers.first.eq(delayed(m, self.begin, WORD_LATENCY)),
            registers.word.eq(self.word),
            encoder.settings.eq(settings),
            encoder.run.eq(delayed(m, pool.running & queue.room)),
            encoder.value.eq(self.value),
            self.request.eq(encoder.request),
            pool.settings.eq(settings),
            pool.instruction.eq(self.instruction),
        ]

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
