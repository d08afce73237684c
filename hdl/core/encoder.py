"""From the sample to bits: thresholds for a network, and filtered planes for a reservoir."""

from typing import Any

from amaranth import Cat, Module, Mux, signed
from amaranth.lib import data
from amaranth.lib.wiring import In, Out

from cellfab.hdl.component import Component
from cellfab.hdl.core.settings import SETTINGS, START
from cellfab.hdl.logic import Countdown, delayed, pulses, register, select
from cellfab.hdl.ports import SAMPLE_LATENCY, SAMPLE_PORT
from cellfab.model.reservoir import LEVEL_BITS, MAX_TAPS, N_PLANES
from cellfab.program.words import SAMPLE_ADDRESS_BITS

VALUE_LATENCY = SAMPLE_LATENCY + 1
VALUE_REQUEST = data.StructLayout({"address": SAMPLE_ADDRESS_BITS, "is_bit": 1})


def cells(width: int) -> data.StructLayout:
    """One position of a row, for each channel. Past the end of a row with zero edges, all are 0."""
    return data.StructLayout({"bits": width, "past_end": 1})


class ValueReader(Component):
    """Gives an int16 of the sample, or one of its bits, VALUE_LATENCY clocks after a request."""

    request: Any = In(VALUE_REQUEST)
    sample: Any = Out(SAMPLE_PORT)
    value: Any = Out(signed(16))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        place = delayed(m, self.request.address[:4], SAMPLE_LATENCY)
        is_bit = delayed(m, self.request.is_bit, SAMPLE_LATENCY)
        value = Mux(is_bit, self.sample.data.bit_select(place, 1), self.sample.data)
        m.d.comb += [
            self.sample.address.eq(self.request.address[4:]),
            self.value.eq(delayed(m, value)),
        ]
        return m


class PlaneEncoder(Component):
    """Walks round a group's row, a tap for each clock of `run`, and gives each level's planes."""

    settings: Any = In(SETTINGS)
    start: Any = In(pulses(START))
    run: Any = In(1)
    request: Any = Out(VALUE_REQUEST)
    value: Any = In(signed(16))
    o: Any = Out(pulses(cells(N_PLANES)))

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        settings, start = self.settings, self.start.payload
        taps, lap = Countdown(len(settings.n_taps)), Countdown(len(settings.length))
        position, offset = register(SAMPLE_ADDRESS_BITS), register(SAMPLE_ADDRESS_BITS)
        past_end = register()
        with m.If(self.start.valid):
            m.d.sync += [taps.load(settings.n_taps), lap.load(start.first_lap), past_end.eq(0)]
            m.d.sync += [position.eq(start.address), offset.eq(0)]
        with m.Elif(self.run):
            m.d.sync += taps.step(then=settings.n_taps)
            m.d.sync += offset.eq(Mux(taps.last, 0, offset + settings.lag))
            with m.If(taps.last):
                m.d.sync += lap.step(then=settings.length)
                m.d.sync += position.eq(
                    Mux(lap.last, settings.row_address, position + settings.stride)
                )
                m.d.sync += past_end.eq(past_end | lap.last & ~settings.ring)
        m.d.comb += [
            self.request.address.eq(delayed(m, (position + offset)[:SAMPLE_ADDRESS_BITS])),
            self.request.is_bit.eq(settings.is_bit),
        ]

        # The countdown runs to -1, so it is one less than the place of its tap.
        place = delayed(m, (delayed(m, taps.value[:4]) + 1)[:4], VALUE_LATENCY - 1)
        tap = delayed(m, select(place, [settings.taps.word_select(k, 4) for k in range(MAX_TAPS)]))
        product = delayed(m, delayed(m, tap.as_signed()) * delayed(m, self.value))
        adds, completes, outside = delayed(m, Cat(self.run, taps.last, past_end), VALUE_LATENCY + 3)

        level, is_whole = register(signed(LEVEL_BITS)), register()
        with m.If(self.start.valid):
            m.d.sync += is_whole.eq(1)
        with m.Elif(adds):
            m.d.sync += is_whole.eq(completes)
        with m.If(adds):
            m.d.sync += level.eq(Mux(is_whole, 0, level) + product)

        inverted = Cat(settings.thresholds_low, settings.thresholds_high)
        above = [
            ~(level + inverted.word_select(k, LEVEL_BITS).as_signed())[-1] for k in range(N_PLANES)
        ]
        outside = delayed(m, outside)
        m.d.comb += [
            self.o.valid.eq(delayed(m, adds & completes, 2)),
            self.o.payload.bits.eq(delayed(m, Mux(outside, 0, Cat(above)))),
            self.o.payload.past_end.eq(delayed(m, outside)),
        ]
        return m
