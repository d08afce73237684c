"""Weka's ARFF, in which each column has the type that it is declared with."""

import re
from pathlib import Path

import arff
import numpy as np
import pyarrow as pa

from cellfab.host.data.dataset import Context
from cellfab.host.data.errors import check_limits
from cellfab.host.data.formats.streams import read_text
from cellfab.host.data.sheet import Sheet

_ATTRIBUTE = r"""(?im)^(\s*@attribute)\s+('.*?'|".*?"|[^\s{]+)\s*"""


def load(path: Path, context: Context) -> Sheet:
    text, encoding = read_text(path, context)
    # The library lacks dates and ranges, rounds integers, and needs a space before each type.
    for declared, simpler in (("(integer|real).*", "numeric"), ("date.*", "string"), ("", "")):
        text = re.sub(_ATTRIBUTE + declared, rf"\1 \2 {simpler}", text)
    lines = [n for n, line in enumerate(text.split("\n"), 1) if line.strip()[:1] not in "%@"]
    check_limits(path, values=len(lines) * text.lower().count("@attribute"))
    content = arff.loads(text)
    names, types = zip(*content["attributes"], strict=True)
    return Sheet(
        source=str(path),
        header=names,
        columns=[pa.array(column) for column in zip(*content["data"], strict=True)],
        lines=np.array(lines),
        nominal={c for c, declared in enumerate(types) if isinstance(declared, list)},
        dialect={"encoding": encoding, "decimal": "."},
    )
