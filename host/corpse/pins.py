"""Improving one vote: for each of its cells, the best new source for a pin, and the best rule.

Samples come as a batch in which every sample wants the vote either to fire or not. Sorted by what
a cell's pins show, their rows of input bits add up to the truth table of every possible rewiring.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit

from cellfab.host.kernels.bits import lowest_bit
from cellfab.host.kernels.counting import count_rows, place, run_cell
from cellfab.host.kernels.lanes import (
    BITS,
    LANES,
    WORDS,
    filled,
    inner,
    kernel,
    largest,
    load,
    store,
)
from cellfab.host.kernels.simd import larger

N_DICE = 2**13
"""Random tables are this much longer than what is read, so that any such offset is a new draw."""


class Search(NamedTuple):
    """What a pin may choose from, and scratch space for choosing."""

    rows: np.ndarray
    """The batch's input bits, a row for each sample."""
    offers: np.ndarray
    """Random int16, -1 where an input is on offer and 0 where not."""
    prices: np.ndarray
    """int16 taken off the gain of each input, at its `place`."""
    n_blocks: int
    """Blocks of 256 inputs that a search looks at."""
    seed: np.ndarray
    groups: np.ndarray
    sizes: np.ndarray
    sums: np.ndarray
    gains: np.ndarray
    best_sums: np.ndarray
    spare: np.ndarray

    @classmethod
    def allocate(
        cls, rows: np.ndarray, offers: np.ndarray, prices: np.ndarray, n_blocks: int, seed: int
    ) -> "Search":
        return cls(
            rows,
            offers,
            prices,
            n_blocks,
            seed=np.full(16, seed, np.uint64),
            # The odd length keeps the groups' tails out of each other's cache sets.
            groups=np.empty((32, len(rows) + 48), np.uint16),
            sizes=np.empty(32, np.int64),
            sums=np.empty((17, BITS), np.int16),
            gains=np.empty(BITS, np.int16),
            best_sums=np.empty(16, np.int64),
            spare=np.empty((4, len(rows) // 64), np.uint64),
        )


@inner
def roll(seed: np.ndarray, sides: int) -> np.int64:
    """A random number below `sides`, from Knuth's 64-bit linear congruential generator."""
    seed[0] = seed[0] * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return np.int64(seed[0] >> np.uint64(33)) * sides >> 31


@njit(inline="always")  # Without reference counts, a function cannot return a view.
def _node(inputs: np.ndarray, cells: np.ndarray, source: int) -> np.ndarray:
    return inputs[source] if source >= 0 else cells[~source]


@inner
def _run(rule: int, pins: Any, inputs: Any, cells: Any, out: np.ndarray) -> None:
    """Run a cell of three or four pins; the last row of `cells` is scratch space."""
    a, b = _node(inputs, cells, pins[-3]), _node(inputs, cells, pins[-2])
    c = _node(inputs, cells, pins[-1])
    run_cell(rule, a, b, c, out)
    if len(pins) == 4:
        run_cell(rule >> 8, a, b, c, cells[-1])
        run_cell(np.int64(0xCA), _node(inputs, cells, pins[0]), cells[-1], out, out)


@kernel
def run_vote(sources: Any, rules: Any, inputs: np.ndarray, cells: np.ndarray) -> None:
    """Fill a row of `cells` for each cell of the vote, from bit-sliced inputs."""
    for cell in range(len(rules) - 1, -1, -1):
        _run(rules[cell], sources[cell], inputs, cells, cells[cell])


@inner
def _held(rule: int, bit: int, value: int) -> int:
    """The rule with one bit of its index held at 0 or at `bit`."""
    held = 0
    for index in range(16):
        held |= (rule >> (index & ~bit | value) & 1) << index
    return held


@inner
def improve_vote(
    sources: Any,
    rules: Any,
    inputs: Any,
    cells: Any,
    chosen: Any,
    wanted: Any,
    moves: int,
    search: Any,
) -> None:
    """Move up to `moves` pins of each cell, so that the `chosen` samples get what is `wanted`.

    `cells` holds the vote's values on the batch, before and after.
    """
    n_cells, fan_in = sources.shape
    care, want, low, high = search.spare[0], search.spare[1], search.spare[2], search.spare[3]
    for cell in range(n_cells):
        for word in range(0, len(care), WORDS):
            store(care, word, load(chosen, word))
            store(want, word, load(wanted, word))
        # A hidden cell answers only for samples on which it sways every cell above it.
        child = cell
        while child > 0:
            parent = (child - 1) // fan_in
            bit = 1 << (fan_in - 1 - (child - 1) % fan_in)
            _run(_held(rules[parent], bit, 0 * bit), sources[parent], inputs, cells, low)
            _run(_held(rules[parent], bit, bit), sources[parent], inputs, cells, high)
            for word in range(0, len(care), WORDS):
                store(care, word, load(care, word) & (load(low, word) ^ load(high, word)))
                store(want, word, load(want, word) ^ load(low, word))
            child = parent

        for _ in range(moves):
            _sort_samples(sources[cell], inputs, cells, care, want, search.groups, search.sizes)
            pin, source, rules[cell] = _best_move(sources[cell], rules[cell], search)
            if pin < 0:
                break
            # An input that beats a hidden cell takes over that cell, which can then refine it.
            below = cell
            while sources[below, pin] < 0:
                below, pin = ~sources[below, pin], 0
                rules[below] = 0xF0 if fan_in == 3 else 0xFF00
            sources[below, pin] = source
            while below != cell:
                _run(rules[below], sources[below], inputs, cells, cells[below])
                below = (below - 1) // fan_in

        above = cell
        while above >= 0:
            _run(rules[above], sources[above], inputs, cells, cells[above])
            above = (above - 1) // fan_in


@inner
def _sort_samples(
    pins: Any, inputs: Any, cells: Any, care: Any, want: Any, groups: Any, sizes: Any
) -> None:
    """List the samples that matter in group `2 * minterm + wanted`."""
    a, b = _node(inputs, cells, pins[-3]), _node(inputs, cells, pins[-2])
    c, top = _node(inputs, cells, pins[-1]), _node(inputs, cells, pins[0])
    one = np.uint64(1)
    for group in range(32):
        sizes[group] = 0
    for word in range(len(care)):
        left, wish, first, second, third = care[word], want[word], a[word], b[word], c[word]
        while left:
            bit = np.uint64(lowest_bit(left))
            left &= left - one
            key = (first >> bit & one) << one | second >> bit & one
            key = (key << one | third >> bit & one) << one | wish >> bit & one
            if len(pins) == 4:
                key |= (top[word] >> bit & one) << np.uint64(4)
            size = sizes[key]
            groups[key, np.uint64(size)] = 64 * word + np.int64(bit)
            sizes[key] = size + 1


@inner
def _best_move(pins: Any, rule: int, search: Any) -> tuple[int, int, int]:
    """The pin to move (-1 for none), its new source, and the cell's new rule.

    A wiring's gain is the sum over its minterms of |samples that want 1 - samples that want 0|.
    """
    sizes, sums, gains, prices = search.sizes, search.sums, search.gains, search.prices
    fan_in = len(pins)
    n_minterms = 1 << fan_in
    table = search.best_sums
    standing = 0
    for minterm in range(n_minterms):
        table[minterm] = sizes[2 * minterm + 1] - sizes[2 * minterm]
        standing += abs(table[minterm])

    best, best_pin, best_source = 0, -1, -1
    n_blocks = search.rows.shape[1] // WORDS
    first_block, first_pin = roll(search.seed, n_blocks), roll(search.seed, fan_in)
    for turn in range(search.n_blocks):
        block = (first_block + turn) % n_blocks
        for group in range(2 * n_minterms):
            members = search.groups[group, : sizes[group]]
            count_rows(search.rows, members, WORDS * block, sums[group >> 1 if group & 1 else 16])
            if group & 1:
                for lane in range(0, BITS, LANES):
                    at = BITS * (group >> 1) + lane
                    store(sums, at, load(sums, at) - load(sums, BITS * 16 + lane))

        offered = roll(search.seed, np.int64(N_DICE))
        for shift in range(fan_in):
            pin = (first_pin + shift) % fan_in
            bit = 1 << (fan_in - 1 - pin)
            for lane in range(0, BITS, LANES):
                store(gains, lane, filled(0))
            for minterm in range(n_minterms):
                if not minterm & bit:
                    low, high = minterm, minterm | bit
                    total = sizes[2 * low + 1] - sizes[2 * low]
                    total += sizes[2 * high + 1] - sizes[2 * high]
                    for lane in range(0, BITS, LANES):
                        # |ones| + |zeros| is the larger of |their sum| and |their difference|.
                        ones = load(sums, BITS * low + lane) + load(sums, BITS * high + lane)
                        gap = ones + ones - total
                        gain = larger(larger(gap, 0 - gap), abs(total))
                        store(gains, lane, load(gains, lane) + gain)
            top = filled(-(2**15))
            for lane in range(0, BITS, LANES):
                gain = load(gains, lane) & load(search.offers, offered + lane)
                gain -= load(prices, BITS * block + lane)
                store(gains, lane, gain)
                top = larger(top, gain)
            peak = largest(top)
            lead = peak - standing + (prices[place(pins[pin])] if pins[pin] >= 0 else 0)
            if lead > best:
                # Ties are common on few samples; breaking them at random smooths the boundary.
                at = roll(search.seed, np.int64(BITS))
                while gains[at] != peak:
                    at = (at + 1) % BITS
                best, best_pin, best_source = lead, pin, BITS * block + place(at)
                for low in range(n_minterms):
                    if not low & bit:
                        high = low | bit
                        table[high] = sums[low, at] + sums[high, at]
                        table[low] = sizes[2 * low + 1] - sizes[2 * low] - table[high]
                        table[low] += sizes[2 * high + 1] - sizes[2 * high]

    # A minterm that the samples leave open keeps its value.
    for minterm in range(n_minterms):
        if table[minterm]:
            rule = rule & ~(1 << minterm) | int(table[minterm] > 0) << minterm
    return best_pin, best_source, rule
