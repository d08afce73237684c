"""Prints results on stdout and remarks on stderr, with control characters escaped."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from typing import Any


def printable(text: str) -> str:
    """Text with its control characters spelt out."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda char: repr(char[0])[1:-1], text)


def tell(line: str) -> None:
    """Print progress or a remark."""
    print(printable(line), file=sys.stderr, flush=True)


def show(topic: str, *lines: str) -> None:
    """Print lines of a result beside their topic."""
    for index, line in enumerate(lines):
        print(f"{'' if index else topic:<10}{printable(line)}", flush=True)


def show_table(rows: Iterable[Sequence[object]]) -> None:
    """Print columns, the first aligned left and the others right."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    for name, *rest in cells:
        print(name.ljust(first), *map(str.rjust, rest, widths), sep="  ")


def show_json(result: dict[str, Any]) -> None:
    print(json.dumps(result, indent=2, default=lambda value: value.tolist()))


def percent(share: float, n_samples: int) -> str:
    """A share of so many samples, with no more decimals than they can resolve."""
    return f"{share:.{(n_samples > 100) + (n_samples > 1000)}%}"
