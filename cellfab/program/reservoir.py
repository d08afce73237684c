"""A reservoir as a program."""

from typing import NamedTuple

import numpy as np

from cellfab import capacity as limits
from cellfab.bitfields import countdown, join, to_words
from cellfab.capacity import GROUP_HEADER_WORDS, LANES, Capacity
from cellfab.model import Group, Linear, Reservoir
from cellfab.model.reservoir import LEVEL_BITS
from cellfab.program.assembler import (
    LANE_GAP_CLOCKS,
    Assembler,
    byte_words,
    class_fields,
    require_fit,
)
from cellfab.program.words import DISTANCE_BITS, GROUP_SETTINGS, GROUP_START, Op
from cellfab.wire import WireFormat

_DRAIN_CLOCKS = 50
_POOL_REVISIT_CLOCKS = 3
"""The pool needs this long between one line's visit to a window and the next line's."""


class _Pass(NamedTuple):
    """One run of a group through a pipeline."""

    settings: np.ndarray
    fields: dict[str, int]
    weights: np.ndarray


def assemble_reservoir(
    asm: Assembler, reservoir: Reservoir, readout: Linear, wire: WireFormat, capacity: Capacity
) -> None:
    asm.start_scores(readout.bias)
    passes: list[_Pass] = []
    ends = np.cumsum([group.n_features for group in reservoir.groups])
    for group, weights in zip(reservoir.groups, np.split(readout.weights.T, ends), strict=False):
        _check_limits(group, wire, capacity)
        settings, clocks = _settings(group, wire, capacity.stages)
        for fields, words in _weighings(group, weights, readout.bits):
            fields |= {"last_lane": group.n_channels - 1}
            fields |= {"pipeline": len(passes) % capacity.pipelines}
            passes.append(_Pass(settings, fields, words))
            asm.clocks += clocks // capacity.pipelines + _DRAIN_CLOCKS
        if group.pool == "count":
            asm.clocks += weights.size + LANE_GAP_CLOCKS * len(weights)

    # Every pipeline is kept busy: a pass is collected only when its pipeline is needed again.
    lead = capacity.pipelines - 1
    n_launched = np.minimum(np.arange(len(passes)) + 1 + lead, len(passes))
    collect_ends = np.cumsum([1 + len(each.weights) for each in passes])
    collect_ends += asm.address + n_launched * (GROUP_HEADER_WORDS - 1)
    for turn in range(len(passes) + lead):
        if turn < len(passes):
            settings, fields, words = passes[turn]
            asm.run(Op.LAUNCH, settings, target=collect_ends[turn] - len(words), **fields)
        if turn >= lead:
            _, fields, words = passes[turn - lead]
            asm.instruction(Op.COLLECT, target=collect_ends[turn - lead], **fields)
            asm.data(words)


def _check_limits(group: Group, wire: WireFormat, capacity: Capacity) -> None:
    if capacity.stages == 0:
        raise ValueError("this bitstream has no reservoir: build the default one")
    height, width = _window(group)
    require_fit("generations", len(group.distances), capacity.stages, "lower steps")
    require_fit("cells in a row", group.length, limits.MAX_LENGTH, "use a smaller input")
    farthest = int(group.distances.max(initial=1))
    require_fit("cells of distance", farthest, limits.MAX_DISTANCE, "shorten the distances")
    require_fit("lines in a window", height, limits.MAX_WINDOW, "pool less")
    if group.pool == "count":
        require_fit("cells in a window", width, limits.MAX_COUNT, "use more segments")
    if height > 1:
        require_fit("windows across", group.grid[1], limits.MAX_WINDOWS_ACROSS, "pool more")
    span = slice(group.start, group.stop)
    if np.ptp(wire.is_bit[span].astype(int)) or np.diff(wire.bit_addresses[span], 2).any():
        raise ValueError("a group of channels must read one series, of only bits or only integers")


def _window(group: Group) -> tuple[int, int]:
    height, width = group.region.tolist()
    return min(height, group.length // group.width), min(width, group.width)


def _settings(group: Group, wire: WireFormat, stages: int) -> tuple[np.ndarray, int]:
    """The words that set up a group, and the clocks that one pass over its row takes."""
    is_bit, is_ring = bool(wire.is_bit[group.start]), group.edges == "ring"
    addresses = wire.addresses_from_end[group.start : group.stop]
    row_address, stride = int(addresses[0]), int(np.diff(addresses).max(initial=0))
    height, width = _window(group)
    # Every cell passes through every stage, and an unused stage is quickest at distance 1.
    distances = np.pad(group.distances, (0, stages - len(group.distances)), constant_values=1)
    reach = int(distances.sum())
    first_cell = -reach % group.length if is_ring else 0
    # Taps of zero slow a narrow image down for the pool.
    n_taps = max(len(group.taps), -(-_POOL_REVISIT_CLOCKS // group.width) if height > 1 else 1)
    # One step of rule 0 silences a lane that has no channel.
    spare = (0, LANES - group.n_channels)
    rules, steps = np.pad(group.rules, spare), np.pad(group.steps, spare, constant_values=1)
    fields = {
        "thresholds_low": join(~group.thresholds[:3], LEVEL_BITS),
        "thresholds_high": ~group.thresholds[3],
        "taps": join(np.pad(group.taps, (0, n_taps - len(group.taps)))[::-1], 4),
        "n_taps": countdown(n_taps),
        "is_bit": is_bit,
        "ring": is_ring,
        "rules_low": _planes(rules, range(4)),
        "rules_high": _planes(rules, range(4, 8)),
        "steps": _planes(steps, range(2)),
        "row_address": row_address,
        "stride": stride,
        "lag": group.lag * stride,
        "length": countdown(group.length),
        "width": countdown(group.width),
        "region_width": countdown(width),
        "region_height": countdown(height),
        "address": row_address + first_cell * stride,
        "first_lap": countdown(group.length - first_cell),
        "lines": countdown(group.length // group.width),
        "minus_distances": join(-distances, DISTANCE_BITS),
    }
    words = [
        to_words(layout, **{name: fields[name] for name in layout})
        for layout in (*GROUP_SETTINGS, GROUP_START)
    ]
    clocks = (group.length + reach * (1 + is_ring)) * n_taps
    return np.concatenate(words), clocks


def _planes(values: np.ndarray, places: range) -> np.ndarray:
    """One bit of every lane's value, then the next."""
    return join((values >> np.array(places)[:, None]).ravel(), 1)


def _weighings(
    group: Group, weights: np.ndarray, bits: int
) -> list[tuple[dict[str, int], np.ndarray]]:
    """Instruction fields and weight words for each time that the group has to run.

    Counts are weighed by bytes. A bit picks a word of LANES nibbles, so more classes, or a second
    nibble, take another pass.
    """
    n_classes = weights.shape[1]
    if group.pool == "count":
        return [({"weighs": True, **class_fields(0, n_classes)}, byte_words(weights))]
    passes = []
    for first in range(0, n_classes, LANES):
        block = weights[:, first : first + LANES]
        for shift in range(0, bits, 4):
            fields = {"factor": 2**shift, "signed": shift + 4 == bits}
            passes.append((fields | class_fields(first, block.shape[1]), join(block >> shift, 4)))
    return passes
