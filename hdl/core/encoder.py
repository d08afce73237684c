"""Reads values from the window, and turns a reservoir group's values into bit planes."""

from amaranth import Cat, Module, Mux, signed
from amaranth.lib import data
from amaranth.lib.wiring import Component, In, Out, Signature

from cellfab.hdl.lib.hard_blocks import MULTIPLY_LATENCY, multiplied
from cellfab.hdl.lib.logic import Countdown, above, delayed, pulses, register, select, split, struct
from cellfab.hdl.ports import SAMPLE_LATENCY, SAMPLE_PORT
from cellfab.model.reservoir import LEVEL_BITS, N_PLANES
from cellfab.program.words import GROUP_SETTINGS, GROUP_START, SAMPLE_ADDRESS_BITS

VALUE_LATENCY = SAMPLE_LATENCY + 1
_PRODUCT_CLOCKS = 1 + VALUE_LATENCY + MULTIPLY_LATENCY
"""From a tap's turn to its product: make the address, read the value and multiply."""
_LEVEL_CLOCKS = 2
"""From a level's last product to its planes: accumulate, then compare."""
ENCODER_LATENCY = _PRODUCT_CLOCKS + _LEVEL_CLOCKS

VALUE_REQUEST = data.StructLayout({"address": SAMPLE_ADDRESS_BITS, "is_bit": 1})
VALUE_PORT = Signature({"request": Out(VALUE_REQUEST), "value": In(signed(16))})
"""Reads an int16 of the window, or one of its bits, VALUE_LATENCY clocks after the request."""

SETTINGS = struct({name: width for word in GROUP_SETTINGS for name, width in word.items()})
GROUP = Signature({"settings": Out(SETTINGS), "start": Out(pulses(struct(GROUP_START)))})
"""A reservoir group: its settings, which are held, and the pulse that starts its row."""


def position(width: int) -> data.StructLayout:
    """Returns the layout of one position of a row, with a bit for each of `width` channels.

    Past the end of a row with zero edges, `past_end` is up and all the bits are 0.
    """
    return data.StructLayout({"bits": width, "past_end": 1})


class ValueReader(Component):
    """Serves a VALUE_PORT from a port of the window."""

    port: In(VALUE_PORT)
    sample: Out(SAMPLE_PORT)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        place = delayed(m, self.port.request.address[:4], SAMPLE_LATENCY)
        is_bit = delayed(m, self.port.request.is_bit, SAMPLE_LATENCY)
        value = Mux(is_bit, self.sample.data.bit_select(place, 1), self.sample.data)
        m.d.comb += [
            self.sample.address.eq(self.port.request.address[4:]),
            self.port.value.eq(delayed(m, value)),
        ]
        return m


class PlaneEncoder(Component):
    """Filters a group's row of values, and compares each level with the group's thresholds.

    After the group's start it takes one tap in each clock that `run` is up. A position's planes are
    on `o` ENCODER_LATENCY clocks after its last tap. It never stops by itself: it goes round a ring
    again, and pads any other row with zeros.
    """

    group: In(GROUP)
    run: In(1)
    reader: Out(VALUE_PORT)
    o: Out(pulses(position(N_PLANES)))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        settings, start = self.group.settings, self.group.start.payload
        taps, lap = Countdown(len(settings.n_taps)), Countdown(len(settings.length))
        address, offset = register(SAMPLE_ADDRESS_BITS), register(SAMPLE_ADDRESS_BITS)
        past_end = register()
        with m.If(self.group.start.valid):
            m.d.sync += [taps.load(settings.n_taps), lap.load(start.first_lap), past_end.eq(0)]
            m.d.sync += [address.eq(start.address), offset.eq(0)]
        with m.Elif(self.run):
            m.d.sync += taps.step(then=settings.n_taps)
            m.d.sync += offset.eq(Mux(taps.last, 0, offset + settings.lag))
            with m.If(taps.last):
                m.d.sync += lap.step(then=settings.length)
                m.d.sync += address.eq(
                    Mux(lap.last, settings.row_address, address + settings.stride)
                )
                m.d.sync += past_end.eq(past_end | lap.last & ~settings.ring)
        m.d.comb += [
            self.reader.request.address.eq(delayed(m, (address + offset)[:SAMPLE_ADDRESS_BITS])),
            self.reader.request.is_bit.eq(settings.is_bit),
        ]

        # The countdown runs to -1, so it is one less than the place of its tap.
        place = delayed(m, (delayed(m, taps.value[:4]) + 1)[:4], VALUE_LATENCY - 1)
        tap = delayed(m, select(place, split(settings.taps, 4)))
        product = multiplied(m, tap.as_signed(), self.reader.value)
        adds, completes, outside = delayed(m, Cat(self.run, taps.last, past_end), _PRODUCT_CLOCKS)

        level, is_whole = register(signed(LEVEL_BITS)), register()
        with m.If(self.group.start.valid):
            m.d.sync += is_whole.eq(1)
        with m.Elif(adds):
            m.d.sync += is_whole.eq(completes)
        with m.If(adds):
            m.d.sync += level.eq(Mux(is_whole, 0, level) + product)

        inverted = Cat(settings.thresholds_low, settings.thresholds_high)
        planes = [above(level, each) for each in split(inverted, LEVEL_BITS)]
        outside = delayed(m, outside)
        m.d.comb += [
            self.o.valid.eq(delayed(m, adds & completes, _LEVEL_CLOCKS)),
            self.o.payload.bits.eq(delayed(m, Mux(outside, 0, Cat(planes)))),
            self.o.payload.past_end.eq(delayed(m, outside)),
        ]
        return m
