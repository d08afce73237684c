"""Lays out the readout and the argmax, which turn features into scores and a class."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from cellfab.hdl.frozen.compiler.arithmetic import MAJORITY, Number, at_least, rebased, weighted_sum
from cellfab.hdl.frozen.compiler.netlist import ONE, ZERO, Bits, Netlist, Wire
from cellfab.hdl.frozen.compiler.tables import A, B, C
from cellfab.model import Comparator, Linear

_SHARED_FROM = 3
"""Features with the same column of weights are added up once, if there are at least this many."""
_COMPARED_IN_A_TABLE = 2
"""Words of up to this many bits are cheaper to compare in tables than on a carry chain."""


class Verdict(NamedTuple):
    label: Bits
    scores: list[Number]
    fired: Number


class _Contender(NamedTuple):
    label: Bits
    key: tuple[Bits, ...]
    """The words that are compared: a score, or a Jaccard ratio's hits and bound."""


_Contest = Callable[[_Contender, _Contender], _Contender]


def read_out(
    net: Netlist,
    readout: Comparator | Linear,
    features: list[Number],
    *,
    n_ranked: int,
    exact: bool,
) -> Verdict:
    """Returns the scores, and the index of the best of the first `n_ranked`.

    Unless `exact`, those may all be off by the same amount, which changes no winner.
    """
    jaccard = isinstance(readout, Comparator) and readout.measure == "jaccard"
    if isinstance(readout, Linear):
        weights, bias, gain = readout.weights, readout.bias, 1
    elif jaccard:
        weights, bias, gain = readout.patterns, np.zeros(readout.shape[0], int), 1
    else:
        weights, bias, gain = readout.patterns, -readout.pattern_weights, 2
    weights = weights.astype(np.int64)
    sizes = weights.sum(axis=1).tolist()
    # Among patterns of one size, the best Jaccard ratio is the one with the most hits.
    by_ratio = jaccard and len(set(sizes)) > 1
    if n_ranked and not exact and not by_ratio:
        weights[:n_ranked] -= np.sort(weights[:n_ranked], axis=0)[(n_ranked - 1) // 2]

    terms = _shared_terms(net, np.vstack([weights, np.ones_like(weights[0])]), features)
    *rows, everything = ([(column[k], n) for column, n in terms] for k in range(len(weights) + 1))
    scores = [
        weighted_sum(net, [(gain, weighted_sum(net, row))], constant)
        for row, constant in zip(rows, bias.tolist(), strict=True)
    ]
    counts_fired = isinstance(readout, Comparator) and (exact or by_ratio)
    fired = weighted_sum(net, everything if counts_fired else [])
    if by_ratio:
        bounds = [fired._replace(offset=fired.offset + size) for size in sizes]
        keys = zip(_aligned(net, scores, 0), _aligned(net, bounds, 0), strict=True)
        return Verdict(_tournament(list(keys), partial(_higher_ratio, net)), scores, fired)
    return Verdict(_argmax(net, scores[:n_ranked]) if n_ranked else (), scores, fired)


def _argmax(net: Netlist, scores: list[Number]) -> Bits:
    # Scores that cannot win take no part in setting the width of the words that are compared.
    floor = max(score.offset for score in scores)
    able = [k for k, score in enumerate(scores) if score.offset + score.span >= floor]
    words = _aligned(net, [scores[k] for k in able], min(scores[k].offset for k in able))
    entries: list[tuple[Bits, ...] | None] = [None] * len(scores)
    for k, word in zip(able, words, strict=True):
        entries[k] = (word,)
    return _tournament(entries, partial(_higher_score, net))


def _shared_terms(
    net: Netlist, weights: np.ndarray, features: list[Number]
) -> list[tuple[tuple[int, ...], Number]]:
    """Returns pairs of a column of weights and a number, with what classes can share added up."""
    places = defaultdict(list)
    for place, feature in enumerate(features):
        places[feature].append(place)
    alike = defaultdict(list)
    for feature, repeats in places.items():
        alike[tuple(weights[:, repeats].sum(axis=1).tolist())].append(feature)
    terms = []
    for column, members in alike.items():
        if len(members) >= _SHARED_FROM:
            members = [weighted_sum(net, [(1, member) for member in members])]
        terms += [(column, member) for member in members]
    return terms


def _aligned(net: Netlist, numbers: list[Number], offset: int) -> list[Bits]:
    """Returns unsigned words of one width, which hold the numbers less `offset`."""
    numbers = [rebased(net, number, offset) for number in numbers]
    width = max(len(number.bits) for number in numbers)
    return [number.padded(width) for number in numbers]


def _tournament(keys: list[tuple[Bits, ...] | None], contest: _Contest) -> Bits:
    """Returns the index of the best key. The lowest wins a tie, and a key of None takes no part."""
    width = (len(keys) - 1).bit_length()
    field = [
        _Contender(tuple(k >> place & 1 for place in range(width)), key)
        for k, key in enumerate(keys)
        if key is not None
    ]
    while len(field) > 1:
        bye = field[len(field) // 2 * 2 :]
        field = [*map(contest, field[::2], field[1::2]), *bye]
    return field[0].label


def _higher_score(net: Netlist, first: _Contender, second: _Contender) -> _Contender:
    """Returns the higher. The second wins if `second + ~first` carries; `~first` costs nothing."""
    (held,), (rival,) = first.key, second.key
    held = tuple(map(net.invert, held))
    columns, wins = list(zip(held, rival, strict=True)), ZERO
    while columns and (len(columns) <= _COMPARED_IN_A_TABLE or max(columns[0]) <= ONE):
        wins = net.lut(MAJORITY, *columns.pop(0), wins)
    if columns:
        left, right = zip(*columns, strict=True)
        wins = net.adder(left, right, wins)[-1]
    best = tuple(net.lut(A & C | ~A & ~B, wins, *pair) for pair in zip(held, rival, strict=True))
    return _Contender(_choose(net, wins, first.label, second.label), (best,))


def _higher_ratio(net: Netlist, first: _Contender, second: _Contender) -> _Contender:
    """Returns the one with the higher hits / (bound - hits); a bound is fired plus pattern size.

    In the cross-multiplication, the product of the hits cancels. If nothing fired, all tie at 0.
    """
    (hits, bound), (rival_hits, rival_bound) = first.key, second.key
    products = [
        (sign * 2**place, Number.of(*(net.lut(A & B, bit, other) for other in word)))
        for sign, factor, word in ((1, rival_hits, bound), (-1, hits, rival_bound))
        for place, bit in enumerate(factor)
    ]
    lead = weighted_sum(net, products)
    wins = at_least(net, lead.bits, 1 - lead.offset)
    key = tuple(_choose(net, wins, *words) for words in zip(first.key, second.key, strict=True))
    return _Contender(_choose(net, wins, first.label, second.label), key)


def _choose(net: Netlist, second_wins: Wire, first: Bits, second: Bits) -> Bits:
    pairs = zip(first, second, strict=True)
    return tuple(net.lut(A & C | ~A & B, second_wins, *pair) for pair in pairs)
