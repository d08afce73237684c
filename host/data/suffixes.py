"""Which format a file's name says that it has."""

import re
from collections.abc import Iterable
from pathlib import Path

SUFFIXES = {
    "ts": (".ts",),
    "arff": (".arff",),
    "parquet": (".parquet", ".pq"),
    "delimited": (".csv", ".tsv", ".txt", ".data", ".dat", ".log"),
    "workbook": (".xlsx", ".xlsm", ".xls", ".ods"),
    "arrays": (".npz", ".npy"),
}
"""Of files that differ only in their suffix, a folder gives the one that is listed first."""
_SOUNDS = (".wav", ".flac", ".ogg", ".oga", ".opus")
_OTHER_SOUNDS = (".mp3", ".m4a", ".aac", ".aif", ".aiff", ".wma")
_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_NOT_READ = re.compile(r"(?i)\.(ya?ml|toml|cbor|mat|h(df)?5|pkl|feather|mp4|pdf|docx)")
_NOT_DECODED = ("BUFR", "EPS", "GRIB", "HDF5", "MPEG", "WMF")
"""Pillow only recognises these formats, or has another program draw them."""


def plain_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def format_of(path: Path) -> str | None:
    """The module of `formats` that reads a file, if its name says which."""
    name = plain_name(path)
    if re.search(r"(idx\d-\w+|[-.]ubyte|\.idx\d?)$", name.name.lower()):
        return "idx"
    if found := [one for one, suffixes in SUFFIXES.items() if name.suffix.lower() in suffixes]:
        return found[0]
    if path.suffix.lower() in _SOUNDS:
        return "sounds"
    from PIL import Image

    decoder = Image.registered_extensions().get(path.suffix.lower())
    return "images" if decoder in Image.OPEN and decoder not in _NOT_DECODED else None


def other_format(path: Path) -> str | None:
    """The name of a file's format, if that is a known one which is not read."""
    suffix = plain_name(path).suffix.upper()
    if suffix.lower() in _SOUNDS:
        return f"compressed {suffix[1:]}"
    return suffix[1:] if _NOT_READ.fullmatch(suffix) or suffix.lower() in _OTHER_SOUNDS else None


def conversion_hint(paths: Iterable[Path]) -> str:
    """What to do with files of a format that is not read."""
    if any(plain_name(path).suffix.lower() in _SOUNDS + _OTHER_SOUNDS for path in paths):
        return "save the sound as WAV, FLAC or Ogg"
    return "save the values as CSV"
