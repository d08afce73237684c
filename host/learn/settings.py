"""Checks an estimator's parameters against its table of settings."""

from collections.abc import Mapping
from inspect import signature
from numbers import Integral, Real
from typing import Any, NamedTuple

from sklearn.base import BaseEstimator

from cellfab.model.base import require_in


class Interval(NamedTuple):
    """The real numbers from `low` to `high`, both included."""

    low: float
    high: float


class Setting(NamedTuple):
    """What one parameter may be. None is allowed wherever it is the default."""

    allowed: Interval | range | tuple[Any, ...] | None
    only_for: tuple[str, ...] = ()
    """The solvers or kinds that use the parameter; empty if all do."""
    off: tuple[Any, ...] = ()
    """Values that ask for nothing, and so suit any solver or kind."""


COMMON_SETTINGS = {"binarize": Setting(Interval(-1e300, 1e300)), "bits": Setting((4, 8))}


def check_settings(
    estimator: BaseEstimator, table: Mapping[str, Setting], *, variant: str | None = None
) -> None:
    """Raise a ValueError that names a parameter which is out of range or would be ignored.

    `variant` is the parameter that `only_for` refers to, such as "solver".
    """
    values, defaults = estimator.get_params(deep=False), signature(type(estimator)).parameters
    for name, setting in {**table, **COMMON_SETTINGS}.items():
        value = values.get(name)
        if name not in values or (value is None and defaults[name].default is None):
            continue
        if isinstance(setting.allowed, Interval):
            low, high = setting.allowed
            if not (isinstance(value, Real) and low <= float(value) <= high):
                raise ValueError(f"{name} must be a number from {low:g} to {high:g}, got {value!r}")
        elif setting.allowed is not None:
            require_in(name, value, setting.allowed)
        if variant and setting.only_for and value not in setting.off:
            _require_variant(name, variant, values[variant], setting.only_for)
    n_jobs = values.get("n_jobs")
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or not n_jobs):
        raise ValueError(f"n_jobs must be None or an integer other than 0, got {n_jobs!r}")


def _require_variant(name: str, variant: str, chosen: str, suited: tuple[str, ...]) -> None:
    if chosen not in suited:
        raise ValueError(
            f"{name} has no effect with {variant}={chosen!r}: "
            f"unset it, or use {variant}={suited[0]!r}"
        )
