"""The judgements about a table: its header row, its decimal mark, and each column's role."""

import re
from collections.abc import Collection, Sequence
from itertools import pairwise

import numpy as np

from cellfab.host.data.cells import MISSING, NUMBER, is_number, is_word, key

LABEL_NAMES = ("label", "class", "target")
_ROW_NUMBER = re.compile(r"|#|id|idx|index|row|no|nr|rowid|row(no|num|number)|unnamed:\d+")
_TIME = re.compile(
    r"(time(stamp)?|date(time)?|zeit|datum|millis|micros|epoch|elapsed(time)?|uptime|seconds)"
    r"(elapsed|utc|[mun]?s|sec|[(\[].*)?"
)
_UNIT = re.compile(r"[(\[].*[)\]]|.*[/%°].*|-?|[mckuµ]?([gmsAVWTNl]|Hz|Pa)|deg|dps|rad|sec")
_DATE = re.compile(
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4})"
    r"([ T].*)?|\d\d?:\d\d([:.,]\d+)*( ?[AP]M)?"
)


def find_header(rows: Sequence[list[str]], known: Collection[str]) -> tuple[int | None, int]:
    """The index of the header among a file's first rows, if it has one, and of the first data.

    Rows have one width; a title is padded with empty cells. `known` holds the keys of names that
    a header may have.
    """
    body = rows[len(rows) // 2 :]
    columns = range(len(rows[0]))
    numeric = [c for c in columns if _mostly_numbers([row[c] for row in body])]
    filled = [len(set(row) - {""}) for row in rows]
    numbers = [sum(is_number(row[c]) for c in numeric) for row in rows[:100]]
    solid = [2 * n > len(numeric) for n in numbers] if numeric else [n > 1 for n in filled]
    first = solid.index(True) if True in solid else len(numbers)
    # Above the numbers, the names are the fullest row: group names and units repeat or have holes.
    words = [sum(_is_name(row[c]) for c in numeric) for row in rows[:first]]
    worded = [r for r in range(first) if words[r]]
    hits = {r: sum(key(cell) in known for cell in rows[r]) for r in worded}
    named = [r for r in worded if hits[r] or words[r] > numbers[r]]
    wide = [r for r in named if 2 * filled[r] > sum(map(bool, body[-1]))]
    if wide:
        header = max(wide, key=lambda r: (hits[r], filled[r], not _are_units(rows[r]), r))
        units = header + 1 in named and not any(map(is_number, rows[header + 1]))
        return header, max(header + 1 + units, wide[-1] + 1)
    if first == len(rows):
        return None, 0
    if _names_by_content(rows[first], rows[first + 1 :], known, all_text=not numeric):
        return first, first + 1
    # A title has words where the data has numbers, or else only its first cell.
    titles = [r for r in range(first) if r in worded or not any(rows[r][1:])]
    return None, max(titles, default=-1) + 1


def _is_name(cell: str) -> bool:
    """A cell with digits and no letter, such as (0.5), is a number gone wrong."""
    return is_word(cell) and (any(map(str.isalpha, cell)) or not any(map(str.isdigit, cell)))


def _are_units(row: list[str]) -> bool:
    return 2 * sum(bool(_UNIT.fullmatch(cell)) for cell in row) > len(row)


def _mostly_numbers(cells: list[str]) -> bool:
    return sum(map(is_number, cells)) > sum(map(is_word, cells))


def _names_by_content(
    row: list[str], below: Sequence[list[str]], known: Collection[str], *, all_text: bool
) -> bool:
    """Whether a row is a header although it has the types of the rows below it."""
    counted = [cell for cell in row if is_number(cell)]
    if len(counted) > 2 and counted == [str(n) for n in range(len(counted))]:
        return True
    unique = [cell for c, cell in enumerate(row) if all(cell != other[c] for other in below)]
    words = [cell for cell in unique if is_word(cell)]
    if any(key(word) in known for word in words):
        return True
    if all_text:
        return len(below) > 0 and 2 * len(words) > len(row)
    rising = all(a < b for a, b in pairwise(float(re.sub(r"\D", "", n) or 0) for n in counted))
    return rising and len(counted) >= 3 and len(words) > 0 and _repeats(below, row.index(words[-1]))


def _repeats(rows: Sequence[list[str]], column: int) -> bool:
    return 5 * len({row[column] for row in rows}) < len(rows)


def find_decimal_mark(columns: Sequence[list[str]], separator: str) -> str | tuple[int, int]:
    """The decimal mark of these cells or, if it could be either, the column and row of a doubt."""
    votes = dict.fromkeys(NUMBER, 0)
    doubt = None
    for c, cells in enumerate(columns):
        has_whole = any(cell.lstrip("-").isdigit() for cell in cells)
        for r, cell in enumerate(cells):
            if "." not in cell and "," not in cell:
                continue
            marks = [mark for mark, pattern in NUMBER.items() if pattern.match(cell)]
            if len(marks) == 1:
                votes[marks[0]] += 1
            elif marks and (doubt is None or (has_whole and not doubt[2])):
                doubt = c, r, has_whole
    if doubt is None or any(votes.values()):
        return max(votes, key=votes.__getitem__)
    # Only cells such as 1.234 have a mark. Beside whole numbers, they may be thousands.
    c, r, has_whole = doubt
    if "." in columns[c][r]:
        return (c, r) if has_whole and separator == ";" else "."
    return "," if separator == ";" and not has_whole else (c, r)


def bookkeeping(name: str, cells: list[str], numbers: np.ndarray, *, first: bool) -> str | None:
    """What a column is if it only says which row this is or when it was taken."""
    present = [cell for cell in cells if cell not in MISSING]
    if not present:
        return None
    if _TIME.fullmatch(key(name)) or all(_DATE.fullmatch(cell) for cell in present):
        return "time"
    is_id = _ROW_NUMBER.fullmatch(key(name)) or re.search(r"(?i:[ _]id)$|[a-z]I[dD]$", name)
    whole = not (numbers > np.floor(numbers)).any()
    if is_id and whole and 2 * len(set(present)) > len(present):
        return "row number"
    steps = np.diff(numbers := numbers[np.isfinite(numbers)])
    if len(steps) >= 7 and np.mean(steps == 1) >= 0.9 + 0.05 * (not first):
        return "row number"
    if len(steps) >= 15 and np.mean(steps >= 0) >= 0.95 and np.ptp(numbers) > 0:
        usual = np.median(steps)
        regular = usual > 0 and np.mean(np.abs(steps - usual) <= usual / 2) >= 0.8
        if (first and regular) or numbers.min() > 1e9:
            return "time"
    return None


def holds_categories(cells: list[str], n_words: int) -> bool:
    """Whether a column with words in it is text, as opposed to numbers with faults in them."""
    present = [cell for cell in cells if cell not in MISSING]
    if len(set(present)) <= 12:
        return n_words >= max(2, len(present) / 10) or n_words == len(present)
    return 2 * sum(bool(re.match(r"\W{0,2}\d", cell)) for cell in present) < len(present)


def class_count(numbers: np.ndarray) -> float:
    """How many classes a column of numbers would be, or infinity if they cannot be labels."""
    distinct = np.unique(numbers)
    return len(distinct) if len(distinct) > 1 and (distinct == np.floor(distinct)).all() else np.inf


def is_series(X: np.ndarray) -> bool:
    """Whether the rows of a table are signals: long, and smooth from column to column."""
    X = np.nan_to_num(X[:: -(-len(X) // 200)])
    if X.shape[1] < 100 or (X % 1 == 0).all():
        return False
    return bool(np.median(np.diff(X).var(axis=1) / (X.var(axis=1) + 1e-30)) < 0.2)
