"""What text files and workbooks share: a grid of fields with a header and margins in it."""

from dataclasses import replace
from functools import reduce

import numpy as np
import pyarrow.compute as pc

from cellfab.host.data.dataset import Context
from cellfab.host.data.errors import InputError
from cellfab.host.data.fields import is_word
from cellfab.host.data.guesses import margins
from cellfab.host.data.guesses.samples import has_an_axis_to_a_column
from cellfab.host.data.sheet import Sheet


def trimmed(sheet: Sheet, head: margins.Head, context: Context) -> Sheet:
    """Name the columns, and leave out empty rows, repeats of the header, and totals."""
    header = head.names and _one_name_each(sheet, head.names)
    sheet = replace(sheet, header=header, units_row=head.units)
    sheet.left_out["line(s) above the data"] = head.margin
    blank, empty = np.isin(sheet.lines, sheet.breaks), _rows_like(sheet, [""] * head.width)
    repeats = np.zeros(len(sheet), bool)
    for row in (header, head.units):
        if row and any(map(is_word, row)):  # A board that restarts prints its header again.
            repeats |= _rows_like(sheet, row)
    sheet.breaks = np.union1d(sheet.breaks, sheet.lines[empty | repeats])
    end = margins.end_of_data(sheet, np.flatnonzero(~empty), context)
    below = np.arange(len(sheet)) >= end
    unwanted = {
        "row(s) below the data": below & ~blank,
        "repeat(s) of the header": repeats & ~below,
    }
    # A line of bare separators gets a prediction, as all its fields may be missing.
    schema = context.schema
    by_rows = schema and not (schema.cut or has_an_axis_to_a_column(head.width, schema))
    if by_rows and not context.labelled and sheet.typed is None:
        blank &= head.width > 1  # With one column, a missing field is an empty line.
    else:
        unwanted["empty row(s)"] = empty & ~blank & ~below
    sheet.left_out |= {reason: sheet.lines[rows].tolist() for reason, rows in unwanted.items()}
    return sheet.without(reduce(np.logical_or, unwanted.values(), blank | below))


def _rows_like(sheet: Sheet, row: list[str]) -> np.ndarray:
    equal = pc.equal(sheet.columns[0], row[0])
    if equal.true_count:
        equal = reduce(pc.and_, map(pc.equal, sheet.columns, row))
    return equal.to_numpy(zero_copy_only=False)


def _one_name_each(sheet: Sheet, names: list[str]) -> list[str]:
    width, unnamed = len(sheet.columns), sheet.columns[len(names) :]
    if not any(names[width:]) and not any(pc.not_equal(c, "").true_count for c in unnamed):
        return (names + [""] * width)[:width]
    if margins.has_row_names(sheet, names):
        return ["", *names]
    cause = f"the header has {len(names)} name(s), but rows have {width} field(s)"
    raise InputError(sheet.source, cause, "mend it", "give --separator CHARACTER")
