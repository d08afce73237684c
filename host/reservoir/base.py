"""What the classifier and the transformer share: settings, input checks and the drawn reservoir."""

from math import isqrt
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags, check_array
from sklearn.utils.validation import validate_data

from cellfab.host.learn import checks
from cellfab.host.reservoir import flat, images, series
from cellfab.host.reservoir.budget import Budget
from cellfab.host.reservoir.channels import Cells
from cellfab.model import FrontEnd, Group
from cellfab.model.base import require_in
from cellfab.model.front_ends import ImageFront, SeriesFront
from cellfab.model.reservoir import MAX_CHANNELS

PAPER_RULE = 94
_SETTINGS: dict[str, tuple[range | tuple[Any, ...] | None, tuple[str, ...]]] = {
    "n_channels": (range(1, 2**20), ("image", "series")),
    "rule": (range(256), ()),
    "steps": (range(MAX_CHANNELS), ()),
    "encoder": (flat.ENCODERS, ("flat",)),
    "n_levels": (range(1, 1025), ("flat",)),
    "redundancy": (range(1, 1025), ("flat",)),
    "pool": (("any", "count"), ("image",)),
    "image_shape": (None, ("image",)),
    "shifts": (range(9), ("image",)),
    "select": ((True, False), ("image",)),
    "normalise": ((True, False), ("series",)),
    "bits": ((4, 8), ()),
    "epochs": (range(1, 2**31), ()),
}
"""The values that each may take besides None, and its kinds if it is not for all."""
_LAYOUTS = {
    "flat": "(samples, columns)",
    "image": "(samples, height, width); make colour images grey",
    "series": "(samples, time) or (samples, channels, time)",
}


class ReservoirBase(BaseEstimator):
    kind: str
    n_channels: int | None
    rule: int | None
    steps: int
    encoder: str
    n_levels: int | None
    redundancy: int | None
    pool: str | None
    image_shape: tuple[int, int] | None
    normalise: bool
    n_jobs: int | None
    random_state: Any
    input_shape_: tuple[int, ...]

    def _check_settings(self) -> None:
        require_in("kind", self.kind, tuple(_LAYOUTS))
        require_in("steps", self.steps, range(MAX_CHANNELS))
        for name, value in self.get_params(deep=False).items():
            if name not in _SETTINGS or value is None:
                continue
            allowed, kinds = _SETTINGS[name]
            if allowed is not None:
                require_in(name, value, allowed)
            is_off = name != "image_shape" and value in ("auto", False)
            if kinds and self.kind not in kinds and not is_off:
                raise ValueError(f"{name} has no effect with kind={self.kind!r}: unset it")
        if self.n_levels is not None and self.encoder not in ("auto", "thermometer"):
            raise ValueError(f"n_levels has no effect with encoder={self.encoder!r}: unset it")
        checks.check_n_jobs(self.n_jobs)

    def _rng(self) -> np.random.Generator:
        return checks.generator_of(self.random_state)

    @property
    def _cells(self) -> Cells:
        return Cells(self.n_channels, self.steps, self.rule)

    def _check_input(self, X: Any, front: FrontEnd | None = None) -> Any:
        """X as the front end takes it. Without a `front`, this is training data."""
        if self.kind == "series" and _is_listed(X) and (front or _lengths_differ(X)):
            return self._check_ragged(X, front)
        if _is_listed(X):
            if _lengths_differ(X):
                raise ValueError(f"the samples differ in shape: X must be {_LAYOUTS[self.kind]}")
            X = np.array(list(X))
        elif not hasattr(X, "shape"):
            X = np.asarray(X)
        if len(X.shape) > 3:
            raise ValueError(f"X has shape {X.shape}, but must be {_LAYOUTS[self.kind]}")
        shape = tuple(X.shape[1:])
        if len(shape) == 2:
            X = np.reshape(X, (len(X), shape[0] * shape[1]))
        if isinstance(front, SeriesFront) and front.ragged:
            X = check_array(X, ensure_all_finite=False)
        else:
            if front is not None and len(shape) == 2 == len(self.input_shape_):
                _require_shape(shape, self.input_shape_)
            X = validate_data(self, X, reset=front is None, ensure_all_finite=False)
        checks.refuse_infinity(X)
        if front is None:
            self.input_shape_ = self._image_shape(shape) if self.kind == "image" else shape
        if self.kind != "series":
            return X
        X = X.reshape(len(X), -1, shape[-1])
        if isinstance(front, SeriesFront):
            _require_channels(X.shape[1], front.n_series)
        return X

    def _check_ragged(self, X: Any, front: FrontEnd | None) -> list[np.ndarray]:
        ragged = [np.atleast_2d(np.asarray(each, float)) for each in X]
        for row, each in enumerate(ragged):
            if each.ndim != 2 or not each.size:
                raise ValueError(f"series {row} has shape {each.shape}: give (channels, time)")
            _require_channels(len(each), len(ragged[0]) if front is None else front.n_series)
            checks.refuse_infinity(each.reshape(1, -1), first_row=row)
        if front is None:
            n_inputs, length = len(ragged[0]), max(each.shape[1] for each in ragged)
            self.input_shape_ = (n_inputs, length) if n_inputs > 1 else (length,)
            self.n_features_in_ = n_inputs * length
            self.__dict__.pop("feature_names_in_", None)
        return ragged

    def _image_shape(self, given: tuple[int, ...]) -> tuple[int, ...]:
        """Flat rows are squares if they can be, and single lines if not."""
        size = int(np.prod(given))
        if self.image_shape is None:
            side = isqrt(size)
            return given if len(given) == 2 else (side, side) if side**2 == size else (1, size)
        return checks.checked_image_shape(self.image_shape, given)

    def _fit_front(self, X: Any, budget: Budget, rng: np.random.Generator) -> FrontEnd:
        if self.kind == "image":
            return images.fit_front(X.reshape(len(X), *self.input_shape_), budget)
        if self.kind == "series":
            return series.fit_front(X, bool(self.normalise), budget)
        n_levels = self.n_levels or flat.default_levels(
            X.shape[1], self.steps, self.redundancy or 1, budget
        )
        return flat.fit_encoder(X, self.encoder, n_levels, self.redundancy, rng)

    def _draw_groups(
        self, samples: np.ndarray, front: FrontEnd, budget: Budget, rng: np.random.Generator
    ) -> list[Group]:
        """A reservoir made without a look at any label."""
        if isinstance(front, SeriesFront):
            return series.draw_groups(samples, front, self._cells, budget, rng)
        if isinstance(front, ImageFront):
            design = samples, images.Survey.of(samples, front, budget), self._cells, budget
            if self.pool == "count":
                return images.draw_count_groups(*design, rng)
            return [family[0] for family in images.draw_any_groups(*design, spares=0, rng=rng)]
        rule = PAPER_RULE if self.rule is None else self.rule
        return [flat.flat_group(samples.shape[1], rule, self.steps)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags


def _is_listed(X: Any) -> bool:
    """Whether X is a list, or an array of objects, whose items are arrays."""
    listed = isinstance(X, list | tuple) or (getattr(X, "ndim", 0) == 1 and X.dtype == object)
    return listed and len(X) > 0 and all(np.ndim(each) for each in X)


def _lengths_differ(X: Any) -> bool:
    return len({np.shape(each) for each in X}) > 1


def _require_shape(found: tuple[int, ...], trained: tuple[int, ...]) -> None:
    if found != tuple(trained):
        raise ValueError(f"X holds samples of shape {found}, but training had {tuple(trained)}")


def _require_channels(found: int, expected: int) -> None:
    if found != expected:
        raise ValueError(
            f"X holds a series of {found} channels, not {expected}: give each as (channels, time)"
        )
