"""Parquet files."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.parquet import ParquetFile

from cellfab.host.data.dataset import Context
from cellfab.host.data.errors import check_limits
from cellfab.host.data.formats.streams import read_bytes
from cellfab.host.data.sheet import Sheet


def load(path: Path, context: Context) -> Sheet:
    file = ParquetFile(pa.BufferReader(read_bytes(path)))
    n_rows, n_columns = file.metadata.num_rows, file.metadata.num_columns
    check_limits(path, rows=n_rows, columns=n_columns, values=n_rows * n_columns)
    table, columns = file.read(), []
    for column in table.columns:
        if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            column = pc.utf8_trim_whitespace(column.cast(pa.string())).fill_null("")
        columns.append(column.combine_chunks())
    header = [re.sub(r"__index_level_\d+__", "index", name) for name in table.column_names]
    return Sheet(source=str(path), header=header, columns=columns, lines=np.arange(1, n_rows + 1))
