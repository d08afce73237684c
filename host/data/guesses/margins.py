"""Guesses about what surrounds a table: its header, units, titles, totals and other sheets."""

import re
from collections.abc import Callable, Sequence
from statistics import multimode
from typing import Any, NamedTuple, TypeVar

import numpy as np

from cellfab.host.data.dataset import Context
from cellfab.host.data.errors import InputError, listed
from cellfab.host.data.fields import DATE, is_number, is_word, key, split_unit
from cellfab.host.data.guesses.columns import LABEL_NAMES, TIME_NAME
from cellfab.host.data.sheet import Sheet

HEAD_LINES = 400
_UNIT = re.compile(
    r"[(\[].*[)\]]|[^#]*[/%°²].*|-+|[nuµμmckMh]?([gmsAVWTNlCFK]|Hz|Pa|bar|sec|[Oo]hms?)"
    r"|(?i:deg\w*|dps|rad|rpm|ppm|lux|db|min|counts?|raw|lsb|volts?|seconds?|years?|units?)"
)
_TOTAL = re.compile(r"((grand)?totals?|sum(me)?|gesamt|(?P<mean>average|avg|mean|mittelwert)):?")
Row = TypeVar("Row")


class Head(NamedTuple):
    """The top of a table. `start` is the line of its first row, and `margin` the lines left out."""

    width: int
    names: list[str] | None
    units: list[str] | None
    start: int
    margin: list[int]


def below_any_preamble(rows: Sequence[Row]) -> Sequence[Row]:
    """The last of a file's first rows."""
    return rows[max(len(rows) // 2, len(rows) - 30) :]


def find_head(
    source: str, by_line: dict[int, list[str]], context: Context, names: list[str] | None = None
) -> Head:
    """Tell the header, units and titles from the data. `names` are given if each line had them."""
    given, filled = context.options.header, [line for line in by_line if any(by_line[line])]
    if given and given not in filled:
        raise InputError(source, f"line {given} is no header", "give --header LINE")
    if not (lines := [line for line in filled if line >= (given or 0)]):
        raise InputError(source, "no rows of data", "add some")
    top = _Top([by_line[line] for line in lines], len(names or ()), context)
    header = 0 if given else None
    if given is None and names is None:
        header = top.header_above_the_numbers()
        if header is not None and top.lengths[header] != top.width:
            # A title may have a separator in it, but it also has an empty line below.
            header = header if lines[header] + 1 in filled else None
        if header is None and top.starts_with_names(source, lines):
            header = top.first
    units, start = (None, 0) if given == 0 else top.units_and_start(header)
    if start == len(lines):
        raise InputError(source, "a header, but no rows of data", "add some", "give --header 0")
    above = [line for line in filled if line < lines[start]]
    margin = [
        line for line in above if line not in (lines[r] for r in (header, units) if r is not None)
    ]
    # Right below the header, a row of empty fields may be a sample.
    begin = (
        lines[start]
        if margin[-1:] == above[-1:] != []
        else min(line for line in by_line if line > max(above, default=0))
    )
    names = names if header is None else by_line[lines[header]]
    return Head(top.width, names, None if units is None else top.rows[units], begin, margin)


class _Top:
    """The first rows of a table that are not empty, padded to one width. `r` is an index of one.

    A column is numeric if its last rows hold numbers or dates. A row is solid if it has those in
    most numeric columns. The header is a row of names above the first solid row, or is that row.
    """

    def __init__(self, rows: list[list[str]], width: int, context: Context) -> None:
        self.context, self.lengths = context, list(map(len, rows))
        usual = multimode(below_any_preamble(self.lengths)) if len(rows) > 3 else self.lengths
        self.width = width = width or max(usual)
        self.rows = rows = [(row + [""] * width)[:width] for row in rows]
        self.last = list(zip(*below_any_preamble(rows)[-max(3, 20_000 // width) :], strict=True))
        self.numeric = [c for c, fields in enumerate(self.last) if _mostly_values(fields)]
        self.first = next(filter(self._is_solid, range(len(rows))), len(rows))
        below = rows[self.first + 1 :]
        if self.numeric or 20 * below.count(rows[0]) < len(below):  # The header may be repeated.
            below = [row for row in below if row != rows[0]]
        texts = set(range(width)) - set(self.numeric)
        self.words_below = {c: [row[c] for row in below] for c in texts}
        self.known_words, schema = context.known_words(), context.schema
        names = schema.columns or schema.features if schema and schema.named else []
        names = [*names, *LABEL_NAMES, context.options.label or "label"]
        self.known_names = {key(split_unit(name)[0]) for name in names} - self.known_words

    def header_above_the_numbers(self) -> int | None:
        """The row with most known names, or else the fullest: group names and units repeat."""
        rows = [r for r in range(self.first) if not self._is_data(r)]
        filled = {r: len(set(self.rows[r]) - {""}) for r in rows}
        rows = [r for r in rows if 2 * filled[r] > sum(map(any, self.last))]
        rows = [
            r for r in rows if self._hits(r) or self._count(_is_name, r) > self._count(_is_value, r)
        ]
        ranks = {r: (self._hits(r), filled[r], not self._are_units(r), r) for r in rows}
        return max(rows, key=ranks.__getitem__, default=None)

    def starts_with_names(self, source: str, lines: list[int]) -> bool:
        """Whether the first solid row is a header, although it has the types of those below."""
        if self.first == len(self.rows):
            return False
        row, schema = self.rows[self.first], self.context.schema
        keys, numbers = set(map(key, row)), list(filter(is_number, row))
        is_new = [
            row[c] not in words
            for c, words in self.words_below.items()
            if _repeats(words) and is_word(row[c])
        ]
        if (schema and schema.named and keys >= set(map(key, schema.features))) or (
            self._hits(self.first) and all(is_new)
        ):
            return True
        numbered = _count_up(numbers, 0) or (_count_up(numbers, 1) and len(numbers) > 5)
        fractions = any(re.search("[.,]", field) for fields in self.last for field in fields)
        if numbered and (len(numbers) > 5 or (len(numbers) > 2 and fractions and not schema)):
            return True
        is_unknown = (
            schema and not self.numeric and any(map(_is_name, row)) and not keys & self.known_words
        )
        if is_unknown or (numbered and len(numbers) > 2):
            line = lines[self.first]
            hints = "give --header 0", f"give --header {line}"
            raise InputError(f"{source}, line {line}", "this may be data or a header", *hints)
        steps = np.diff([float(re.sub(r"\D", "", number) or 0) for number in numbers])
        may_be_names = not self.numeric or (len(steps) > 1 and (steps > 0).all())
        return bool(not schema and is_new and all(is_new) and may_be_names)

    def units_and_start(self, header: int | None) -> tuple[int | None, int]:
        """The row of units if there is one, and the first row of data, faulty or not."""
        units = None
        for r in range(0 if header is None else header + 1, len(self.rows)):
            is_odd = self.lengths[r] != self.width or (header is None and not any(self.rows[r][1:]))
            is_title = (
                (is_odd or self.rows[r][0][:1] == "#")
                and self.width > 1
                and _is_name(self.rows[r][0] or "-")
            )
            if header is not None and units is None and self._are_units(r):
                units = r
            elif r >= self.first or not (is_title or (units and not self._is_data(r))):
                return units, r
        return units, len(self.rows)

    def _count(self, test: Callable[[str], bool], r: int) -> int:
        return sum(test(self.rows[r][c]) for c in self.numeric) if r < len(self.rows) else 0

    def _hits(self, r: int) -> int:
        keys = [key(split_unit(field)[0]) for field in self.rows[r] if is_word(field)]
        return sum(one in self.known_names or bool(TIME_NAME.fullmatch(one)) for one in keys)

    def _is_solid(self, r: int) -> bool:
        row, half = self.rows[r], len(self.numeric) / 2
        numbers = list(filter(is_number, row))
        if (_count_up(numbers, 0) or _count_up(numbers, 1)) and self._count(_is_name, r + 1) > half:
            return False  # These are the numbers of the columns, above their names.
        solid = self._count(_is_value, r) > half if self.numeric else any(row[1:] or row)
        return solid and self.lengths[r] == self.width

    def _is_data(self, r: int) -> bool:
        """Whether a row is data, perhaps with faults: it has no names, or has a usual word."""
        words = {c: self.rows[r][c] for c in self.words_below if is_word(self.rows[r][c])}
        usual = any(
            w in self.words_below[c] or key(w) in self.known_words for c, w in words.items()
        )
        return not self._hits(r) and (
            usual or (bool(self.numeric) and not self._count(_is_name, r))
        )

    def _are_units(self, r: int) -> bool:
        row = [field for field in self.rows[r] if field]
        n_units = sum(bool(_UNIT.fullmatch(field)) for field in row)
        return (
            3 * n_units >= len(row)
            and bool(self.numeric)
            and not (self._is_data(r) or any(map(is_number, row)))
        )


def _is_value(field: str) -> bool:
    return is_number(field) or bool(DATE.fullmatch(field))


def _is_name(field: str) -> bool:
    """A field such as (0.5) or #DIV/0! is not a name, but a number gone wrong."""
    return is_word(field) and not (
        DATE.fullmatch(field) or re.fullmatch(r"\W*\d[\d\W]*|#\S+[!?]", field)
    )


def _mostly_values(fields: Sequence[str]) -> bool:
    return sum(map(_is_value, fields)) >= max(1, sum(map(_is_name, fields)))


def _count_up(numbers: list[str], start: int) -> bool:
    return len(numbers) > 1 and numbers == [str(start + n) for n in range(len(numbers))]


def _repeats(words: list[str]) -> bool:
    return 0 < 2 * len(set(words)) <= len(words)


def has_row_names(sheet: Sheet, names: list[str]) -> bool:
    """Whether the first column is R's row names, above which it writes nothing."""
    first = sheet.columns[0]
    return len(names) + 1 == len(sheet.columns) > 2 and len(first.unique()) >= 0.99 * len(first)


def is_remark(line: str, separator: str, *, below_the_data: bool) -> bool:
    """Whether a line with the wrong number of fields is a comment or a footnote."""
    is_prose = re.match(r"\W*[^\W\d]+\W? \S", line) and (separator not in line or separator == " ")
    return line.startswith(("#", "```", "//", "---")) or bool(is_prose and below_the_data)


def end_of_data(sheet: Sheet, filled: np.ndarray, context: Context) -> int:
    """The row at which totals, footnotes or empty rows start. `filled` are the rows not empty."""
    for r in filled[1:][-6:].tolist():
        fields = [column[r].as_py() for column in sheet.columns[:30]]
        c, word = next(((c, field) for c, field in enumerate(fields) if field), (0, ""))
        apart, total = sheet.lines[r] - 1 in sheet.breaks, _TOTAL.fullmatch(key(word))
        is_note = (
            apart and " " in word and _is_name(word) and 0 < fields.count("") == len(fields) - 1
        )
        is_total = total and (apart or "" in fields or not total["mean"])
        is_new = (is_note or is_total) and key(word) not in context.known_words()
        if is_new and sheet.columns[c].index(word).as_py() == r:
            return int(filled[filled < r][-1]) + 1
    return int(filled[-1:].sum()) + 1


def choose_sheet(source: str, pages: list[Any], context: Context) -> Any:
    """The workbook's sheet that the option or the model names, or else its largest."""
    by_name, named = {page.name: page for page in pages}, context.options.sheet
    if (name := named or context.trained("sheet")) in by_name:
        return by_name[name]
    largest = max(pages, key=lambda page: page.height * page.width)
    alike = [page for page in pages if page.to_python(nrows=1) == largest.to_python(nrows=1)]
    if named or (len(alike) > 1 and largest.height):
        cause = f"no sheet {named!r}" if named else "several sheets with one header"
        hint = f"give --sheet {largest.name!r} or another's name"
        raise InputError(source, f"{cause} among {listed(list(by_name))}", hint)
    return largest
