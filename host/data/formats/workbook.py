"""Excel and OpenDocument workbooks. A field that is stored as a number is never parsed."""

import io
from pathlib import Path

import numpy as np
import pyarrow as pa
from python_calamine import CalamineWorkbook, CellError

from cellfab.host.data.dataset import Context
from cellfab.host.data.errors import check_limits
from cellfab.host.data.formats.grid import trimmed
from cellfab.host.data.formats.streams import read_bytes
from cellfab.host.data.guesses import margins
from cellfab.host.data.sheet import Sheet


def load(path: Path, context: Context) -> Sheet:
    book = CalamineWorkbook.from_filelike(io.BytesIO(read_bytes(path)))
    pages = [book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names]
    page = margins.choose_sheet(str(path), pages, context)
    check_limits(path, values=(page.total_height + 1) * (page.total_width + 1))
    left = page.start[1] if page.start else 0
    values = [row[left:] for row in page.to_python(skip_empty_area=False, preserve_errors=True)]
    texts = [list(map(_text, row)) for row in values]
    head = margins.find_head(str(path), dict(enumerate(texts[: margins.HEAD_LINES], 1)), context)
    typed = [[v if type(v) in (int, float) else np.nan for v in row] for row in values]
    sheet = Sheet(
        source=str(path),
        columns=[pa.array(column) for column in zip(*texts[head.start - 1 :], strict=True)],
        lines=np.arange(head.start, len(values) + 1),
        typed=np.array(typed[head.start - 1 :], float),
        dialect={"sheet": page.name} if len(pages) > 1 or context.options.sheet else {},
    )
    return trimmed(sheet, head, context)


def _text(value: object) -> str:
    if isinstance(value, float) and value.is_integer():
        return f"{value:.0f}"
    return value.value if isinstance(value, CellError) else str(value).strip()
