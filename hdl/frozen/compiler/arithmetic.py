"""Lays out counts, sums and comparisons with constants, in LUT4s and carry chains."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import zip_longest
from typing import NamedTuple

from cellfab.hdl.frozen.compiler.netlist import ONE, ZERO, Bits, Netlist, Wire
from cellfab.hdl.frozen.compiler.tables import LUT_INPUTS, A, B, C, D

PARITY = A ^ B ^ C
MAJORITY = A & B | A & C | B & C


class Number(NamedTuple):
    """A value: `offset` plus the unsigned word `bits`, which never exceeds `span`."""

    span: int
    bits: Bits
    offset: int = 0

    @classmethod
    def of(cls, *bits: Wire, offset: int = 0) -> "Number":
        span = sum(2**place for place, bit in enumerate(bits) if bit != ZERO)
        return cls(span, bits[: span.bit_length()], offset)

    def padded(self, width: int) -> Bits:
        return self.bits + (ZERO,) * (width - len(self.bits))


def add(net: Netlist, a: Number, b: Number, carry: Wire = ZERO) -> Number:
    span = a.span + b.span + (carry != ZERO)
    columns = list(zip_longest(a.bits, b.bits, fillvalue=ZERO))
    low = []
    # A chain takes a logic cell to enter and one to leave, so a lone column is cheaper in tables.
    while len(columns) == 1 or (columns and sum(w > ONE for w in (*columns[0], carry)) < 2):
        column = (*columns.pop(0), carry)
        low.append(net.lut(PARITY, *column))
        carry = net.lut(MAJORITY, *column)
    high: Bits = (carry,)
    if columns:
        left, right = zip(*columns, strict=True)
        high = net.adder(left, right, carry)
    return Number(span, (*low, *high)[: span.bit_length()], a.offset + b.offset)


def popcount(net: Netlist, bits: Sequence[Wire]) -> Number:
    """Returns how many of the bits are 1, in about 1.2 LUT4 a bit.

    Each adder joins two counts and takes one more bit as its carry. Counts of 2**k - 1 bits fill
    their words, so every column of every adder removes a bit.
    """
    if len(bits) <= 1:
        return Number.of(*bits)
    full = 2 ** (len(bits).bit_length() - 1) - 1
    return add(net, popcount(net, bits[:full]), popcount(net, bits[full:-1]), bits[-1])


def weighted_sum(net: Netlist, terms: Iterable[tuple[int, Number]], constant: int = 0) -> Number:
    """Returns `constant` plus each weight times its number. Equal weights share a product."""
    alike: dict[int, list[Number]] = defaultdict(list)
    for weight, number in terms:
        constant += weight * number.offset
        if weight < 0:
            constant += weight * (2 ** len(number.bits) - 1)
            number = Number.of(*map(net.invert, number.bits))
        if weight:
            alike[abs(weight)].append(number)
    parts = []
    for weight, numbers in alike.items():
        subtotal = _add_up(net, numbers)
        parts += [_shifted(subtotal, n) for n in range(weight.bit_length()) if weight >> n & 1]
    return _add_up(net, parts)._replace(offset=constant)


def rebased(net: Netlist, number: Number, offset: int) -> Number:
    """Returns the same value with this offset, which must be no higher than its own."""
    gap = number.offset - offset
    word = Number.of(*(gap >> place & 1 for place in range(gap.bit_length())))
    return add(net, number, word)._replace(offset=offset)


def signed_bits(number: Number) -> int:
    """Returns the width that the number needs in two's complement."""
    return 1 + max(~number.offset, number.offset + number.span).bit_length()


def twos_complement(net: Netlist, number: Number, width: int) -> Bits:
    """Returns the number as a signed word, whose `width` must be at least `signed_bits`."""
    if number.offset >= 0:
        return rebased(net, number, 0).padded(width)
    # Over an offset of minus a power of two, the top bit is the sign's complement.
    size = signed_bits(number)
    *magnitude, top = rebased(net, number, -(2 ** (size - 1))).padded(size)
    return (*magnitude, *[net.lut(~A, top)] * (width - size + 1))


def at_least(net: Netlist, bits: Bits, bound: int) -> Wire:
    """Returns whether an unsigned word is at least `bound`, whose trailing zeros cost nothing."""
    if not 0 < bound < 2 ** len(bits):
        return ONE if bound <= 0 else ZERO
    reached = ONE
    for place, bit in enumerate(bits):
        reached = net.lut(A & B if bound >> place & 1 else A | B, reached, bit)
    return reached


def any_of(net: Netlist, bits: Sequence[Wire]) -> Wire:
    queue = [bit for bit in dict.fromkeys(bits) if bit != ZERO] or [ZERO]
    while len(queue) > 1:
        first = queue[:LUT_INPUTS]
        queue = [*queue[LUT_INPUTS:], net.lut(A | B | C | D, *first)]
    return queue[0]


def _shifted(number: Number, places: int) -> Number:
    return Number(number.span << places, (ZERO,) * places + number.bits if number.span else ())


def _add_up(net: Netlist, numbers: list[Number]) -> Number:
    """Returns the sum, offsets aside. Lone bits are counted, and the smallest words go first."""
    lone: dict[int, list[Wire]] = defaultdict(list)
    words = []
    for span, bits, _ in numbers:
        if len(bits) - bits.count(ZERO) == 1 and bits[-1] != ZERO:
            lone[len(bits) - 1].append(bits[-1])
        elif span:
            words.append(Number(span, bits))
    words += [_shifted(popcount(net, bits), place) for place, bits in lone.items()]
    heapq.heapify(words)
    while len(words) > 1:
        heapq.heappush(words, add(net, heapq.heappop(words), heapq.heappop(words)))
    return words[0] if words else Number.of()
