"""The one reader: users' files in, a `Dataset` out.

`formats` turns each file into a `Sheet` of fields or into whole `Samples`. `columns` and `rows`
make numbers of a sheet's rows, and `recordings` cuts them into series if they are time steps.
`sounds` makes clips and windows of sound files.
Whatever the files and the options leave open is decided in `guesses`, and nowhere else.

Training's choices travel with the model as a `Schema`. Later files are read by it, and
`comparison` checks their values against it.
"""

from cellfab.host.data.dataset import Dataset, Options, Schema
from cellfab.host.data.reader import read

__all__ = ["Dataset", "Options", "Schema", "read"]
