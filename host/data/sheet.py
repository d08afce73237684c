"""The fields of one table file, whatever its format was."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cellfab.host.data.errors import InputError, check_limits, listed
from cellfab.host.data.fields import as_numbers, as_words, clean, key, split_unit


@dataclass(kw_only=True)
class Sheet:
    """Columns of text or of numbers, without the header."""

    source: str
    columns: list[pa.Array]
    lines: np.ndarray
    """The line that each row stood on."""
    header: Sequence[str] | None = None
    units_row: Sequence[str] | None = None
    typed: np.ndarray | None = None
    """For a workbook, the numbers that it stores as such, by row and column, and NaN elsewhere."""
    nominal: Collection[int] = ()
    """The columns that the file declares to be categories."""
    label: int | None = None
    """The column that the file declares to be the label."""
    dialect: dict[str, str] = field(default_factory=dict)
    breaks: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    """The lines that may part two recordings, such as empty ones."""
    left_out: dict[str, list[int]] = field(default_factory=dict)
    """The lines that are not rows, for each reason."""

    def __post_init__(self) -> None:
        if len(self) == 0:
            raise InputError(self.source, "no rows of data", "add some")
        n_columns = len(self.columns)
        check_limits(self.source, rows=len(self), columns=n_columns, values=len(self) * n_columns)
        self._numbers: dict[int, tuple[np.ndarray, np.ndarray]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def without(self, rows: np.ndarray, reason: str = "") -> "Sheet":
        """The sheet less the rows of a mask, which are counted if there is a `reason`."""
        if not rows.any():
            return self
        return replace(
            self,
            columns=[column.filter(~rows) for column in self.columns],
            lines=self.lines[~rows],
            typed=None if self.typed is None else self.typed[~rows],
            left_out=self.left_out | ({reason: self.lines[rows].tolist()} if reason else {}),
        )

    @cached_property
    def gaps(self) -> np.ndarray:
        """The rows that follow a break, other than the spacing of a double-spaced file."""
        rows, counts = np.unique(np.searchsorted(self.lines, self.breaks), return_counts=True)
        inner = (rows > 0) & (rows < len(self))
        rows, counts = rows[inner], counts[inner]
        return rows[counts > counts.min()] if 0 < len(rows) == len(self) - 1 else rows

    @cached_property
    def names(self) -> list[str]:
        """A distinct name for each column."""
        names: dict[str, None] = {}
        for c, text in enumerate(self.header or [""] * len(self.columns)):
            name = " ".join(clean(text).split()) or f"column {c + 1}"
            names[f"{name} (column {c + 1})" if name in names else name] = None
        return list(names)

    @cached_property
    def _by_name(self) -> dict[str, int]:
        spellings = (lambda name: key(split_unit(name)[0]), key, str)
        return {spell(name): c for spell in spellings for c, name in enumerate(self.names)}

    def find(self, name: str) -> int | None:
        """The column of this name, or else of one that differs only in case, spacing or unit."""
        spellings = (name, key(name), key(split_unit(name)[0]))
        return next((self._by_name[one] for one in spellings if one in self._by_name), None)

    def choose(self, name: str, option: str) -> int:
        """The column that an option names, or numbers from 1."""
        if (column := self.find(name)) is not None:
            return column
        if name.isdecimal() and 1 <= int(name) <= len(self.columns):
            return int(name) - 1
        hint = f"choose from {listed(self.names)}"
        raise InputError(self.source, f"no column {name!r} for --{option}", hint)

    def unit(self, column: int) -> str:
        """A column's unit, from its name or the row of units. It is "" if neither has one."""
        stated = self.units_row[column].strip("-()[]") if self.units_row else ""
        return stated or split_unit(self.names[column])[1]

    def sample(self, column: int, *, untyped: bool = False) -> list[str]:
        """The texts of fields from all through a column, or only of those not stored as numbers."""
        fields = self._untyped(column) if untyped else self.columns[column]
        count = min(len(self), 1000, max(20, 50_000 // len(self.columns)))
        rows = np.linspace(0, len(self) - 1, count).astype(int)
        return fields.take(rows).cast(pa.string()).fill_null("").to_pylist()

    def numbers(self, column: int) -> tuple[np.ndarray, np.ndarray]:
        """A column as floats, and which of its fields are words."""
        if column not in self._numbers:
            numbers, words = as_numbers(self._untyped(column), self.dialect.get("decimal", "."))
            if self.typed is not None:
                numbers = np.fmax(numbers, self.typed[:, column])
            self._numbers[column] = numbers, words
        return self._numbers[column]

    def words(self, column: int) -> tuple[list[str], np.ndarray]:
        """The distinct texts of a column, and each field's index into them."""
        is_text = self.typed is None and pa.types.is_string(self.columns[column].type)
        return as_words(self.columns[column], self.dialect.get("decimal", ".") if is_text else ".")

    def _untyped(self, column: int) -> pa.Array:
        if self.typed is None:
            return self.columns[column]
        return pc.if_else(np.isnan(self.typed[:, column]), self.columns[column], "")

    def place(self, row: int, column: int) -> str:
        """Where a field is, for a message."""
        return f"{self.source}, line {self.lines[row]}, column {self.names[column]!r}"
