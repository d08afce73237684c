"""What goes into the reader, and what comes out."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np


@dataclass(frozen=True, kw_only=True)
class Options:
    """What a user can say to settle how files are read. Each is a command-line option."""

    label: str | None = None
    labels: str | None = None
    label_from: str | None = None
    kind: str | None = None
    keep: Sequence[str] = ()
    ignore: Sequence[str] = ()
    text: Sequence[str] = ()
    group: str | None = None
    window: int | None = None
    stride: int | None = None
    size: tuple[int, int] | None = None
    header: int | None = None
    sheet: str | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    skip_bad_lines: bool = False
    exact_labels: bool = False


@dataclass(frozen=True, kw_only=True)
class Schema:
    """How training read its files. A model keeps it, as a dict, to read new files the same way."""

    kind: str
    """"table", "series" or "image"."""
    shape: tuple[int, ...]
    """One sample: (values,), (channels, usual length) or (height, width)."""
    features: list[str] = field(default_factory=list)
    """The columns that are read, in order; empty where the data had no columns."""
    categories: dict[str, list[str]] = field(default_factory=dict)
    """For each text column, the values that get a 0/1 feature."""
    columns: list[str] = field(default_factory=list)
    """Every column of the training file, for reading files that have no header."""
    named: bool = False
    """Whether the names came from a header."""
    label: str | None = None
    cut: str | None = None
    """How recordings became samples: by "gaps", by "file" or by "window"."""
    stride: int | None = None
    any_length: bool = False

    def to_dict(self) -> dict[str, Any]:
        """The schema as plain data, for a model file."""
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "Schema":
        """Rebuild what `to_dict` gave in any release. A field that it lacks is unknown."""
        return replace(cls(**stored), shape=tuple(stored["shape"]))

    @property
    def units(self) -> list[str]:
        """The unit of each feature name or axis, or "" where it is unknown."""
        return [""] * (len(self.feature_names) or self.shape[0])

    @property
    def feature_names(self) -> list[str]:
        """A name for each number that a row becomes."""
        names = []
        for name in self.features:
            values = self.categories.get(name)
            names += [name] if values is None else [f"{name}={value}" for value in values]
        return names


@dataclass(frozen=True, kw_only=True)
class Dataset:
    """Samples, their labels, and where each came from."""

    X: np.ndarray
    """Samples on the first axis. Series of unequal lengths are an object array of arrays."""
    y: np.ndarray | None
    schema: Schema
    files: list[str]
    file_of: np.ndarray
    """Each sample's index into `files`."""
    lines: np.ndarray
    """The line of its file on which each sample starts, or its number where there are no lines."""
    starts: np.ndarray | None = None
    """For windows: the first row of each, counted through all the recordings."""
    groups: np.ndarray | None = None
    """A code for each sample's group, if `Options.group` was given."""
    notes: list[str] = field(default_factory=list)
    """The choices that the reader made, to be shown to the user."""

    @classmethod
    def of_file(cls, name: str, X: np.ndarray, y: np.ndarray | None, **rest: Any) -> "Dataset":
        """Samples that all come from one file."""
        rest.setdefault("lines", np.arange(1, len(X) + 1))
        return cls(X=X, y=y, files=[name], file_of=np.zeros(len(X), np.int32), **rest)

    def __len__(self) -> int:
        return len(self.X)

    def take(self, rows: np.ndarray) -> "Dataset":
        """The samples at these indices."""
        fields = ("X", "y", "file_of", "lines", "starts", "groups")
        held = {name: getattr(self, name) for name in fields}
        return replace(self, **{name: a[rows] for name, a in held.items() if a is not None})

    def place(self, sample: int) -> str:
        """Where a sample came from, for a message."""
        return f"{self.files[self.file_of[sample]]}, line {self.lines[sample]}"


def stack_series(series: Sequence[np.ndarray]) -> np.ndarray:
    """(channels, length) arrays as one array, of objects if their lengths differ."""
    if len({one.shape for one in series}) == 1:
        return np.stack(series)
    return np.fromiter(series, object, len(series))


def series_schema(X: np.ndarray, **rest: Any) -> Schema:
    """The schema of what `stack_series` made."""
    length = int(np.median([one.shape[1] for one in X]))
    return Schema(kind="series", shape=(len(X[0]), length), any_length=X.dtype == object, **rest)
