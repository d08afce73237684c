"""Small pieces of logic that many components use."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream
from amaranth.lib.memory import Memory

from cellfab.bitfields import Layout


def struct(layout: Layout) -> data.StructLayout:
    return data.StructLayout(dict(layout))


def fields(layout: Layout, word: Value) -> data.View:
    """The fields at the bottom of a word."""
    return data.View(struct(layout), word[: struct(layout).size])


def pulses(shape: Any) -> stream.Signature:
    """A stream that cannot be stalled."""
    return stream.Signature(shape, always_ready=True)


def register(shape: Any = 1) -> Any:
    """A signal for data, which is written before it matters and so spends no logic on a reset."""
    return Signal(shape, reset_less=True, src_loc_at=1)


def delayed(m: Module, value: Any, clocks: int = 1) -> Any:
    """`value` as it was some clocks ago. A reset clears the line by lasting longer than it.

    Inside `m.If`, the line moves only while the condition holds.
    """
    # Named after its source or its destination, so that waveforms and timing reports can be read.
    name = f"{value.name}_later" if isinstance(value, Signal) else None
    for _ in range(clocks):
        later = Signal(value.shape(), name=name, reset_less=True, src_loc_at=1)
        m.d.sync += later.eq(value)
        value = later
    return value


def above(value: Value, rival: Value) -> Value:
    """`value > rival` on the carry chain, where `>` itself would become a slower tree of LUTs."""
    return (rival - value)[-1]


def select(index: Value, choices: Sequence[Any]) -> Value:
    """`choices[index]` as a tree of multiplexers. An index past the end gives any of them."""
    for bit in index:
        pairs = [choices[k : k + 2] for k in range(0, len(choices), 2)]
        choices = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return choices[0]


def choose(mask: Value, ones: Value, zeros: Value) -> Value:
    """A multiplexer for each bit."""
    return mask & ones | ~mask & zeros


def apply_rule(rules: Value, left: Value, centre: Value, right: Value) -> Value:
    """A cell of either engine, for each bit of the neighbours. `left` may arrive last.

    `rules` holds bit 0 of every cell's rule, then bit 1, and so on: whole words simulate faster.
    """
    entries = [rules.word_select(k, len(centre)) for k in range(8)]
    for neighbour in (right, centre, left):
        entries = [choose(neighbour, entries[k + 1], entries[k]) for k in range(0, len(entries), 2)]
    return entries[0]


def block_ram(m: Module, name: str, shape: Any, depth: int) -> Memory:
    """A RAM whose user ignores what is read from an address in the clock that writes it."""
    memory = Memory(shape=shape, depth=depth, init=[])
    m.submodules[name] = memory
    return memory


class Countdown:
    """Counts steps, from a value made by `cellfab.program.words.countdown`.

    `last` is the sign bit, so it is known straight from a register, with no comparison.
    """

    def __init__(self, width: int) -> None:
        self.value = register(width)
        self.last = self.value[-1]

    def load(self, count: Any) -> Any:
        return self.value.eq(count)

    def step(self, *, then: Any = None) -> Any:
        """Count one step; after the last, start again from `then`."""
        lower = self.value - 1
        return self.value.eq(lower if then is None else Mux(self.last, then, lower))
