"""How much the reader takes."""

LIMITS = {
    "bytes": 2_000_000_000,
    "rows": 20_000_000,
    "columns": 50_000,
    "values": 500_000_000,
    "classes": 1_000,
}


def check_limits(source: str, **counts: int) -> None:
    """Refuse any count that is over its limit."""
    for what, count in counts.items():
        if count > LIMITS[what]:
            raise ValueError(f"{source}: more than the limit of {LIMITS[what]:,} {what}; use fewer")
