"""The 64-bit words of a program, which is how a model lies in a board's memory.

The board runs the program from address 0 for each sample. Every instruction is one word, followed
by the words that it consumes. This layout belongs to the protocol version, never to a model file.
"""

from enum import IntEnum

from cellfab.capacity import LANES
from cellfab.model.reservoir import LEVEL_BITS, MAX_TAPS

ADDRESS_BITS = 14
NODE_BITS = 13
SAMPLE_ADDRESS_BITS = 14
"""Samples are addressed by the bit, from their end."""
CLASS_BITS = 6
LENGTH_BITS = 13
DISTANCE_BITS = 7
MAX_STAGES = 3
WATCHDOG_CLOCKS = 2**26
"""A board resets itself when one sample takes this long."""


class Op(IntEnum):
    END = 0
    LOOP = 1
    """Jump back to `target`, `words` times, and then go on."""
    INPUTS = 2
    """Make a node of each INPUT word, from node `target` up."""
    CELLS = 3
    """Evaluate each CELL word, and add its pattern to the lanes if it fires."""
    SUM = 4
    """Move the lanes into the scores, and clear them."""
    LAUNCH = 5
    """Start a reservoir group from its GROUP words. Its weights lie at `target`."""
    COLLECT = 6
    """Add a launched group's features, times the weights that follow, to the scores; then go to
    `target`."""


INSTRUCTION = {
    "op": 3,
    "words": ADDRESS_BITS + 1,  # countdown, but for LOOP
    "target": ADDRESS_BITS,
    # CELLS
    "store": 1,  # keep the cells as nodes, from `target` up
    "resets": 1,  # read source `a` as 0 in a sample that starts afresh
    # SUM and COLLECT: lane k times `factor` is added to the score of class `first_class` + k ...
    "first_class": CLASS_BITS,
    "classes": CLASS_BITS + 1,  # countdown
    "factor": 5,
    "signed": 1,  # weights, and so lanes, are signed
    "starts": 1,  # ... or to the next OFFSET word in place of that score,
    "weighs": 1,  # ... or each lane, times the next bytes, is added to every class.
    "last_lane": 4,
    # LAUNCH, which also takes `weighs` and `last_lane`, and COLLECT
    "pipeline": 3,
}
OFFSET = {"offset": 32}
JACCARD_OFFSET = {"hits": 16, "pattern_weight": 16}
INPUT = {"address": SAMPLE_ADDRESS_BITS, "is_bit": 1, "unused": 33, "threshold": 16}
CELL = {"a": NODE_BITS, "b": NODE_BITS, "c": NODE_BITS, "rule": 8, "counted": 1, "pattern": LANES}

GROUP_SETTINGS = (
    {"thresholds_low": 3 * LEVEL_BITS},
    {"thresholds_high": LEVEL_BITS, "taps": 4 * MAX_TAPS, "n_taps": 5, "is_bit": 1, "ring": 1},
    {"rules_low": 64},
    {"rules_high": 64},
    {"steps": 2 * LANES, "row_address": SAMPLE_ADDRESS_BITS, "lag": SAMPLE_ADDRESS_BITS},
    {
        "stride": SAMPLE_ADDRESS_BITS,
        "length": LENGTH_BITS,
        "width": LENGTH_BITS,
        "region_width": LENGTH_BITS,
        "region_height": 5,
    },
)
"""Held in registers while a group runs. Sizes are countdowns, the first tap lies highest, and
thresholds are inverted, so that adding one compares with it. Rules and steps are bit planes."""
GROUP_START = {
    "address": SAMPLE_ADDRESS_BITS,  # a ring starts early, to lead in
    "first_lap": LENGTH_BITS,  # countdown
    "lines": LENGTH_BITS,  # countdown
    "minus_distances": MAX_STAGES * DISTANCE_BITS,
}
"""The last of a group's words, which only loads counters."""
