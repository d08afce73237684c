"""Common ground of the parts that a model is made of."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar, NamedTuple

import numpy as np

INT16 = range(-(2**15), 2**15)


class Part:
    """Base of the frozen dataclasses that a model file may hold, and nothing else may."""

    kinds: ClassVar[dict[str, type["Part"]]] = {}

    def __init_subclass__(cls) -> None:
        Part.kinds[cls.__name__] = cls

    def _keep_integers(self, field: str, allowed: range, shape: tuple[int | None, ...]) -> None:
        """Store a field as int64 after checking its values and shape (None is any length)."""
        given = getattr(self, field)
        if not shape:
            require_in(field, given, allowed)
            object.__setattr__(self, field, int(given))
            return
        values = np.asarray(given)
        if values.size and values.dtype.kind not in "biu":
            raise ValueError(f"{field} must be integers, got {values.dtype}")
        if values.ndim != len(shape) or any(
            want not in (None, got) for want, got in zip(shape, values.shape, strict=True)
        ):
            raise ValueError(f"{field} must have shape {shape}, got {values.shape}")
        # A reservoir has thousands of tiny arrays, on which numpy's reductions are slow.
        few = values.ravel().tolist() if values.size <= 16 else [values.min(), values.max()]
        for extreme in (min(few), max(few)) if few else ():
            require_in(field, int(extreme), allowed)
        object.__setattr__(self, field, values.astype(np.int64))


class FrontEnd(Part, ABC):
    """The host's share of a model: it turns users' arrays into the integers a board takes."""

    @property
    @abstractmethod
    def is_bit(self) -> np.ndarray:
        """For each value of a sample, whether it is 0 or 1 and so travels packed."""

    @property
    @abstractmethod
    def host_step(self) -> str | None:
        """Name of the work that stops a sensor from feeding the board directly, if any."""

    @property
    def n_series(self) -> int:
        """How many equally long time series follow one another in a sample; 0 if it has no time."""
        return 0

    @abstractmethod
    def __call__(self, X: Any) -> np.ndarray:
        """Return int16 samples, one on each row."""


class Tally(NamedTuple):
    """What a board answers for a batch of samples."""

    scores: np.ndarray
    """Integer score of each class, shape (samples, classes); the readout defines it."""
    fired: np.ndarray
    """How many outputs were 1, for a comparator; zero for a linear readout."""


def require_in(name: str, value: Any, allowed: range | tuple[Any, ...]) -> None:
    """Raise a ValueError that names the value and what is allowed."""
    if isinstance(allowed, range):
        if not isinstance(value, int | np.integer) or int(value) not in allowed:
            raise ValueError(f"{name} must be in {allowed[0]}..{allowed[-1]}, got {value!r}")
    elif value not in allowed:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, allowed))}, got {value!r}")
