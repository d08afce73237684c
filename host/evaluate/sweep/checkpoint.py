"""The file of finished fits, from which an interrupted sweep resumes."""

import os
import re
from pathlib import Path
from pickle import PicklingError
from secrets import token_hex
from typing import NamedTuple

import joblib

_HEADER = b"cellfab sweep checkpoint: key, score, seconds\n"
_ENTRY = re.compile(rb"^(\w+) (-?[\d.]+(?:e[-+]\d+)?) (\d+\.\d+);$", re.MULTILINE)


class Trial(NamedTuple):
    """The result of one setting on one fold."""

    score: float
    seconds: float
    error: str = ""


class Checkpoint:
    """Trials by key, appended to `path` unless that is None. A line that was cut off is ignored."""

    def __init__(self, path: str | os.PathLike[str] | None) -> None:
        self._path = None if path is None else Path(path)
        self.trials: dict[str, Trial] = {}
        if self._path is None:
            return
        with self._path.open("a+b") as file:
            file.seek(0)
            if not (header := file.read(len(_HEADER))):
                file.write(_HEADER)
            elif header != _HEADER:
                raise ValueError(f"{path} is not a sweep's checkpoint: name another file")
            for key, score, seconds in _ENTRY.findall(file.read()):
                self.trials[key.decode()] = Trial(float(score), float(seconds))

    def key(self, content: object) -> str:
        """A hash of the content. With no file nothing is reused, so a random key serves."""
        try:
            return token_hex(8) if self._path is None else joblib.hash(content)
        except PicklingError:
            raise ValueError(
                "a checkpoint cannot tell one lambda or local function from another: "
                "define it at the top of a module"
            ) from None

    def add(self, key: str, trial: Trial) -> None:
        """Only a success is written, so that a failure is tried again."""
        self.trials[key] = trial
        if self._path is not None and not trial.error:
            with self._path.open("ab") as file:
                file.write(f"\n{key} {trial.score!r} {trial.seconds:.3f};".encode())
