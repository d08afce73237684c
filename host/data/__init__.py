"""The one reader: users' files in, a `Dataset` out.

`sheets` turns table files into cells, `layout` says what the cells are, `columns` makes numbers of
them, and `tables` or `recordings` makes samples. `arrays` and `images` read the other formats.
What training learnt travels with the model as a `Schema`, which later files are fitted to.
"""

from cellfab.host.data.dataset import Dataset, Options, Schema
from cellfab.host.data.reader import read

__all__ = ["Dataset", "Options", "Schema", "read"]
