"""The cells of one table file, whatever its format was."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa

from cellfab.host.data import layout
from cellfab.host.data.cells import as_numbers, clean, key
from cellfab.host.data.limits import check_limits

_SAMPLED_CELLS = 50_000


@dataclass(kw_only=True)
class Sheet:
    """Columns of text or of numbers, without the header and the empty rows."""

    source: str
    header: Sequence[str] | None
    columns: list[pa.Array]
    lines: np.ndarray
    """The line that each row stood on."""
    gaps: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The rows that came after an empty one."""
    separator: str = ","
    decimal: str | None = None
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        if len(self) == 0:
            raise ValueError(f"{self.source}: no rows of data")
        n_columns = len(self.columns)
        check_limits(self.source, rows=len(self), columns=n_columns, values=len(self) * n_columns)
        self._numbers: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column."""
        names: dict[str, None] = {}
        for c, cell in enumerate(self.header or [""] * len(self.columns)):
            name = clean(cell) or f"column {c + 1}"
            names[f"{name} (column {c + 1})" if name in names else name] = None
        return list(names)

    @cached_property
    def _by_name(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = {}
        for c, name in enumerate(self.names):
            found.setdefault(key(name), []).append(c)
        return found

    def find(self, name: str) -> int | None:
        """The column of this name, whatever its case or spacing."""
        found = self._by_name.get(key(name), [])
        return next((c for c in found if self.names[c] == name), found[0] if found else None)

    def choose(self, name: str, option: str) -> int:
        """The column that an option names, or numbers from 1."""
        column = self.find(name)
        if column is None and name.isdecimal() and 1 <= int(name) <= len(self.columns):
            column = int(name) - 1
        if column is None:
            raise ValueError(
                f"{self.source}: no column {name!r} for {option}; it has {listed(self.names)}"
            )
        return column

    def sample(self, column: int) -> list[str]:
        """The texts of cells from all through a column."""
        count = min(len(self), 1000, max(20, _SAMPLED_CELLS // len(self.columns)))
        rows = np.linspace(0, len(self) - 1, count).astype(int)
        return self.columns[column].take(rows).cast(pa.string()).fill_null("").to_pylist()

    def numbers(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A column as floats, and which of its cells are words."""
        if column not in self._numbers:
            self._numbers[column] = as_numbers(self.columns[column], self.decimal_mark)
        return self._numbers[column]

    @cached_property
    def decimal_mark(self) -> str:
        if self.decimal:
            return self.decimal
        texts = [c for c, cells in enumerate(self.columns) if pa.types.is_string(cells.type)]
        samples = [self.sample(c) for c in texts]
        found = layout.find_decimal_mark(samples, self.separator)
        if isinstance(found, str):
            return found
        column, cell = texts[found[0]], samples[found[0]][found[1]]
        place = self.place(self.columns[column].index(cell).as_py(), column)
        raise ValueError(
            f"{place}: {cell!r} may have decimals or thousands; "
            "name the decimal mark with --decimal . or --decimal ,"
        )

    def place(self, row: int, column: int) -> str:
        """Where a cell is, for a message."""
        return f"{self.source}, line {self.lines[row]}, column {self.names[column]!r}"


def listed(names: Sequence[object], most: int = 8) -> str:
    """The first few names, for a message."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(map(str, names[:most])) + more
