"""Truth tables of up to four inputs, each held in the 16 bits of an integer."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

LUT_INPUTS = 4

ALWAYS = 0xFFFF
A, B, C, D = PINS = (0xAAAA, 0xCCCC, 0xF0F0, 0xFF00)
"""The truth table of each pin alone: `A & ~B` is the table of "the first and not the second"."""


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
def shrink(table: int) -> tuple[int, tuple[int, ...]]:
    """Returns the table over only the pins that it depends on, and those pins."""
    kept = tuple(pin for pin in range(LUT_INPUTS) if len(set(_cofactors(table, pin))) == 2)
    moved = tuple(PINS[kept.index(pin)] if pin in kept else 0 for pin in range(LUT_INPUTS))
    return compose(table, moved), kept
