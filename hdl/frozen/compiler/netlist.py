"""A circuit as four-input tables, adders and registers, simplified as it is built."""

from collections.abc import Iterable, Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import Any, NamedTuple

Wire = int
Bits = tuple[Wire, ...]
"""The wires of a word, least significant first."""

ZERO, ONE = 0, 1
LUT_INPUTS = 4

ALWAYS = 0xFFFF
A, B, C, D = PINS = (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)
"""The truth table of each pin alone: `A & ~B` is the table of "the first and not the second"."""


class Kind(Enum):
    LUT = auto()
    """One output, `table` of the inputs."""
    ADDER = auto()
    """Inputs are a carry and two words; outputs are their sum, complemented if `table` is 1."""
    REGISTER = auto()


class Gate(NamedTuple):
    kind: Kind
    inputs: Bits
    table: int
    outputs: Bits

    @property
    def addends(self) -> tuple[Bits, Bits]:
        """An adder's two words, one with the carry below it and the other with a 1.

        Adding these and dropping the lowest bit gives the sum. Written as `a + b + carry`, a tree
        of adders is merged by synthesis into one sum, which leaves the carry chains unused.
        """
        # The carry below both words would do as well, but nextpnr's router then never finishes.
        middle = len(self.inputs) // 2 + 1
        return self.inputs[:middle], (ONE, *self.inputs[middle:])


class Netlist:
    """Gates in the order of their dependencies. Asking twice for a gate gives the same wires."""

    def __init__(self, n_inputs: int) -> None:
        self.inputs: Bits = tuple(range(2, 2 + n_inputs))
        self.gates: list[Gate] = []
        self.driver: dict[Wire, Gate] = {}
        self._known: dict[tuple[Kind, Bits, int], Bits] = {}

    def lut(self, table: int, *inputs: Wire) -> Wire:
        """Returns a function of up to four wires, without constant, repeated or ignored inputs."""
        used = sorted({wire for wire in inputs if wire > ONE})
        pins = {ZERO: 0, ONE: ALWAYS, **dict(zip(used, PINS, strict=False))}
        table, kept = _shrink(compose(table & ALWAYS, tuple(pins[wire] for wire in inputs)))
        if not kept:
            return ONE if table else ZERO
        if table == A:
            return used[kept[0]]
        return self.gate(Kind.LUT, tuple(used[pin] for pin in kept), table)[0]

    def adder(self, a: Bits, b: Bits, carry: Wire) -> Bits:
        """Returns the sum of two words of equal width, one bit wider, from a carry chain."""
        return self.gate(Kind.ADDER, (carry, *a, *b), 0)

    def invert(self, wire: Wire) -> Wire:
        """Returns the complement, from an inverted copy of the gate: free unless both are used."""
        if (gate := self.driver.get(wire)) is None:
            return self.lut(~A, wire)
        if gate.kind is Kind.LUT:
            return self.lut(~gate.table, *gate.inputs)
        return self.gate(Kind.ADDER, gate.inputs, 1 - gate.table)[gate.outputs.index(wire)]

    def gate(self, kind: Kind, inputs: Bits, table: int = 0) -> Bits:
        """Returns the outputs of exactly this gate, which is added if it is new."""
        key = (kind, inputs, table)
        if key not in self._known:
            first = 2 + len(self.inputs) + len(self.driver)
            width = len(inputs) // 2 + 1 if kind is Kind.ADDER else 1
            gate = Gate(kind, inputs, table, tuple(range(first, first + width)))
            self._known[key] = gate.outputs
            self.gates.append(gate)
            self.driver.update(dict.fromkeys(gate.outputs, gate))
        return self._known[key]

    def cone(self, outputs: Iterable[Wire]) -> tuple[list[Gate], set[Wire]]:
        """Returns the gates and the wires that the outputs depend on."""
        live, gates = set(outputs), []
        for gate in reversed(self.gates):
            if not live.isdisjoint(gate.outputs):
                live.update(gate.inputs)
                gates.append(gate)
        return gates[::-1], live


@lru_cache(maxsize=2**16)
def compose(table: int, operands: tuple[int, ...]) -> int:
    """Returns the truth table of `table` applied to the truth tables of its operands."""
    result = 0
    for row in range(2 ** len(operands)):
        if table >> row & 1:
            minterm = ALWAYS
            for pin, operand in enumerate(operands):
                minterm &= operand if row >> pin & 1 else ~operand
            result |= minterm
    return result


def formula(table: int, operands: Sequence[Any]) -> Any:
    """Returns a table that is not constant as an expression in `&`, `|`, `^` and `~`.

    It uses no multiplexer. Synthesis turns one that picks a constant into a register's set or
    reset, and registers with different controls cannot share a tile.
    """
    *rest, last = operands
    low, high = _cofactors(table, len(rest))
    if low == high:
        return formula(low, rest)
    if (low, high) in ((0, ALWAYS), (ALWAYS, 0)):
        return last if high else ~last
    if low == high ^ ALWAYS:
        return last ^ formula(low, rest)
    if low in (0, ALWAYS):
        return ~last | formula(high, rest) if low else last & formula(high, rest)
    if high in (0, ALWAYS):
        return last | formula(low, rest) if high else ~last & formula(low, rest)
    return (last & formula(high, rest)) | (~last & formula(low, rest))


def _cofactors(table: int, pin: int) -> tuple[int, int]:
    low, high = table & ~PINS[pin], table & PINS[pin]
    return low | low << 2**pin, high | high >> 2**pin


@lru_cache(maxsize=2**16)
def _shrink(table: int) -> tuple[int, tuple[int, ...]]:
    """Returns the table over only the pins that it depends on, and those pins."""
    kept = tuple(pin for pin in range(LUT_INPUTS) if len(set(_cofactors(table, pin))) == 2)
    moved = tuple(PINS[kept.index(pin)] if pin in kept else 0 for pin in range(LUT_INPUTS))
    return compose(table, moved), kept
