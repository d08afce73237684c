"""Checks a request for novelty, and decides how many scores measure it."""

from numbers import Real

from cellfab.capacity import LANES, MAX_CLASSES, Capacity

MIN_SAMPLES = 5
MIN_SCORES = 8
_BESIDE_CLASSES = 24
"""More scores measure novelty better, but take the memory that the classes need."""


def check_request(share: object, n_samples: int) -> None:
    """Refuse a share that is none, and a set that is too small to hold samples out of."""
    if not (isinstance(share, Real) and 0 < float(share) < 1):
        raise ValueError(
            f"unknown must be a share above 0 and below 1, such as 0.01 for 1%, got {share!r}"
        )
    if n_samples < MIN_SAMPLES:
        raise ValueError(
            f"{n_samples} sample(s) cannot show what is normal: give at least {MIN_SAMPLES}, "
            "and 100 or more for a steady threshold"
        )


def novelty_scores(capacity: Capacity | None, n_classes: int = 0, *, fill: bool = False) -> int:
    """How many scores measure novelty: all of the board's, or some beside `n_classes`.

    With `fill`, the scores take up the rest of their block of lanes, for a readout in which those
    cost nothing.
    """
    if not n_classes:
        return capacity.classes if capacity else MAX_CLASSES
    wanted = max(_BESIDE_CLASSES, n_classes)
    wanted += -(n_classes + wanted) % LANES * fill
    if capacity is None:
        return wanted
    if n_classes + MIN_SCORES > capacity.classes:
        raise ValueError(
            f"unknown needs {MIN_SCORES} of the board's {capacity.classes} scores, and there are "
            f"{n_classes} classes: merge classes, unset unknown, or set board=None"
        )
    return min(wanted, capacity.classes - n_classes)
