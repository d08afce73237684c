"""How the reader refuses input, and the limits on its size."""

from collections.abc import Sequence

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 20_000_000,
    "columns": 50_000,
    "values": 500_000_000,
    "classes": 1_000,
}
SKIP = "give --skip-bad-lines"


class InputError(ValueError):
    """A refusal. Its arguments are the place, the cause, and hints, of which "" is left out."""

    def __str__(self) -> str:
        place, cause, *hints = self.args
        return f"{place}: {cause}; {', or '.join(filter(None, hints))}"


def check_limits(source: object, **counts: int) -> None:
    """Refuse any count that is over its limit."""
    for what, count in counts.items():
        if count > LIMITS[what]:
            raise InputError(source, f"more than the limit of {LIMITS[what]:,} {what}", "use fewer")


def listed(names: Sequence[object], most: int = 8) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
