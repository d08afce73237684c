"""From a file, compressed or not, to bytes and to text."""

from pathlib import Path
from typing import IO
from zipfile import ZipFile

from charset_normalizer import from_bytes
from xopen import xopen

from cellfab.host.data.limits import LIMITS, check_limits

_COMPRESSED = (".gz", ".bz2", ".xz", ".zst", ".zip")
_ENCODINGS = ("utf_8", "utf_16", "cp1252")
"""What Windows and spreadsheets write. A table has too few letters to tell code pages apart."""


def plain_name(path: Path) -> Path:
    """The path without the suffix of its compression."""
    return path.with_suffix("") if path.suffix.lower() in _COMPRESSED else path


def suffix(path: Path) -> str:
    """The suffix that names a file's format."""
    return plain_name(path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    """The content of a file, unpacked."""
    check_limits(str(path), bytes=path.stat().st_size)
    content = bytearray()
    with _open(path) as file:
        while len(content) <= LIMITS["bytes"] and (block := file.read(2**24)):
            content += block
    check_limits(str(path), bytes=len(content))
    return bytes(content)


def _open(path: Path) -> IO[bytes]:
    if path.suffix.lower() != ".zip":
        return xopen(path, "rb", threads=0)
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        if len(names) != 1:
            raise ValueError(f"{path}: an archive of {len(names)} files; unpack it into a folder")
        return archive.open(names[0])


def read_text(path: Path, encoding: str | None) -> str:
    """The text of a file, with every line ended by a line feed."""
    content = read_bytes(path)
    check_limits(str(path), rows=content.count(b"\n") - 1)
    match = from_bytes(content, cp_isolation=[encoding] if encoding else list(_ENCODINGS)).best()
    if match is None:
        raise ValueError(
            f"{path}: not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}; "
            "save it as UTF-8, or name its encoding with --encoding"
        )
    text = str(match)
    # Serial monitors on Windows add a carriage return to the one that the board sent.
    for line_end in ("\r\r\n", "\r\n", "\r") if "\r" in text else ():
        text = text.replace(line_end, "\n")
    return text.replace("\0", "")
