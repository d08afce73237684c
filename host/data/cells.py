"""What the text of a cell means: a number, a missing value, or a word."""

import re
import unicodedata

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MISSING = ("", "?", "NA", "NaN", "nan", "NAN", "N/A", "n/a", "#N/A", "<NA>")
"""A label or a category may be called `none` or `null`; a number may not."""
_MISSING_NUMBER = (*MISSING, "na", "null", "NULL", "None", "none", "-nan")
_MISSING_SET = pc.SetLookupOptions(pa.array(_MISSING_NUMBER))


def _number_pattern(mark: str, thousands: str) -> str:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{thousands} '\u00a0\u202f]\d{{3}})+"
    body = rf"(?:{whole})(?:[{mark}]\d*)?|[{mark}]\d+"
    pattern = rf"^[-+\u2212]?(?:(?:{body})(?:e[-+]?\d+)?|inf|infinity)$"
    # Arrow's regular expressions have no \u escape.
    return "(?i)" + re.sub(r"\\u(\w{4})", lambda code: chr(int(code[1], 16)), pattern)


NUMBER = {
    mark: re.compile(_number_pattern(mark, thousands), re.ASCII) for mark, thousands in (".,", ",.")
}
"""What a number looks like, for each decimal mark."""


def is_number(cell: str) -> bool:
    """Whether a cell is a number with either decimal mark."""
    return any(pattern.match(cell) for pattern in NUMBER.values())


def is_word(cell: str) -> bool:
    """Whether a cell is neither a number nor missing."""
    return cell not in _MISSING_NUMBER and not is_number(cell)


def clean(text: str) -> str:
    """A word without the differences that cannot be seen."""
    return unicodedata.normalize("NFC", text).strip()


def key(text: str) -> str:
    """A name or category without its case and spacing."""
    return re.sub(r"[\s_]|^#(?=.)|\.$", "", unicodedata.normalize("NFKC", text).casefold())


def as_numbers(cells: pa.Array, mark: str) -> tuple[np.ndarray, np.ndarray]:
    """Floats, with NaN for all that is not a number, and which cells were words."""
    if not pa.types.is_string(cells.type):
        numbers = pc.cast(cells, pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return numbers, np.zeros(len(cells), bool)
    missing = pc.is_in(cells, options=_MISSING_SET)
    if missing.true_count:
        cells = pc.if_else(missing, None, cells)
    # Most columns need no regular expression, which would take five times as long.
    if mark == "." or not pc.match_substring(cells, ".").true_count:
        try:
            plain = cells if mark == "." else pc.replace_substring(cells, mark, ".")
            plain[:100].cast(pa.float64())  # Arrow is slow to fail on a long column of words.
            return as_numbers(plain.cast(pa.float64()), mark)
        except pa.ArrowInvalid:
            pass
    valid = pc.match_substring_regex(cells, NUMBER[mark].pattern)
    digits = pc.replace_substring(pc.if_else(valid, cells, None), "\u2212", "-")
    digits = pc.replace_substring_regex(digits, f"[^-+0-9A-Za-z{mark}]", "")
    numbers, _ = as_numbers(pc.replace_substring(digits, mark, ".").cast(pa.float64()), mark)
    return numbers, pc.invert(valid).fill_null(False).to_numpy(zero_copy_only=False)


def as_words(cells: pa.Array) -> tuple[list[str], np.ndarray]:
    """The distinct texts of a column, and each cell's index into them."""
    encoded = cells.cast(pa.string()).fill_null("").dictionary_encode()
    return [clean(word) for word in encoded.dictionary.to_pylist()], encoded.indices.to_numpy()
