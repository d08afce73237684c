"""The boards that cellfab builds for. Looking one up does not import Amaranth."""

from cellfab.capacity import Capacity

CAPACITIES = {"icebreaker": Capacity()}


def capacity_of(board: str) -> Capacity:
    """What the default bitstream of a board holds."""
    if board not in CAPACITIES:
        raise ValueError(f"unknown board {board!r}: choose from {', '.join(CAPACITIES)}")
    return CAPACITIES[board]
