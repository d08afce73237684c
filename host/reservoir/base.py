"""What the classifier and the transformer share: settings, input checks and the drawn reservoir."""

from dataclasses import KW_ONLY, dataclass, replace
from math import isqrt
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from cellfab.host.learn.estimator import FrontEndEstimator
from cellfab.host.learn.readouts import READOUTS
from cellfab.host.learn.settings import Interval, Setting, check_settings
from cellfab.host.learn.training_data import RawInput
from cellfab.host.reservoir import flat, images, series
from cellfab.host.reservoir.budget import Budget
from cellfab.host.reservoir.channels import Cells
from cellfab.model import Conversion, Group, Images, Series
from cellfab.model.base import POSITIVE
from cellfab.model.reservoir import MAX_CHANNELS

PAPER_RULE = 94
_SETTINGS = {
    "kind": Setting(("flat", "image", "series")),
    "n_channels": Setting(range(1, 2**20), ("image", "series")),
    "rule": Setting(range(256)),
    "steps": Setting(range(MAX_CHANNELS)),
    "encoder": Setting(flat.ENCODERS, ("flat",), off=("auto",)),
    "n_levels": Setting(range(1, 1025), ("flat",)),
    "redundancy": Setting(range(1, 1025), ("flat",)),
    "pool": Setting(("any", "count"), ("image",)),
    "image_shape": Setting(None, ("image",)),
    "shifts": Setting(range(9), ("image",), off=(0,)),
    "select": Setting((True, False), ("image",), off=(False,)),
    "normalise": Setting((True, False), ("series",), off=(False,)),
    "readout": Setting(READOUTS),
    "alpha": Setting(Interval(1e-30, 1e30)),
    "epochs": Setting(POSITIVE),
}


@dataclass(eq=False, repr=False)
class ReservoirBase(FrontEndEstimator):
    """The parameters that need no labels. `ReservoirClassifier` describes them."""

    kind: str = "flat"
    _: KW_ONLY
    n_channels: int | None = None
    rule: int | None = None
    steps: int = 3
    encoder: str = "auto"
    n_levels: int | None = None
    redundancy: int | None = None
    pool: str | None = None
    image_shape: tuple[int, int] | None = None
    normalise: bool = False
    binarize: float | None = None
    n_jobs: int | None = None
    random_state: Any = None

    @property
    def _cells(self) -> Cells:
        return Cells(self.n_channels, self.steps, self.rule)

    def _checked_input(self, X: ArrayLike) -> RawInput:
        """Check the settings, and X as training data."""
        check_settings(self, _SETTINGS, variant="kind")
        if self.n_levels is not None and self.encoder not in ("auto", "thermometer"):
            raise ValueError(f"n_levels has no effect with encoder={self.encoder!r}: unset it")
        raw = RawInput.of(X, binarize=self.binarize, as_series=self.kind == "series")
        if self.image_shape is not None:
            return raw.as_images(self.image_shape)
        if self.kind == "image" and len(raw.shape) == 1:
            # Flat rows are squares if they can be, and single lines if not.
            size, side = raw.shape[0], isqrt(raw.shape[0])
            return replace(raw, shape=(side, side) if side**2 == size else (1, size))
        return raw

    def _fit_conversion(
        self, raw: RawInput, budget: Budget, rng: np.random.Generator
    ) -> Conversion:
        if self.kind == "series":
            return series.fit_conversion(raw.X, bool(self.normalise), budget)
        X = np.asarray(raw.X)
        if self.kind == "image":
            return images.fit_conversion(X.reshape(len(X), *raw.shape), budget)
        n_levels = self.n_levels or flat.default_levels(
            X.shape[1], self.steps, self.redundancy or 1, budget
        )
        return flat.fit_encoder(X, self.encoder, n_levels, self.redundancy, rng)

    def _draw_groups(
        self, samples: np.ndarray, conversion: Conversion, budget: Budget, rng: np.random.Generator
    ) -> list[Group]:
        """Draw a reservoir without looking at any label."""
        if isinstance(conversion, Series):
            return series.draw_groups(samples, conversion, self._cells, budget, rng)
        if isinstance(conversion, Images):
            design = samples, images.Survey.of(samples, conversion, budget), self._cells, budget
            if self.pool == "count":
                return images.draw_count_groups(*design, rng)
            return [family[0] for family in images.draw_any_groups(*design, spares=0, rng=rng)]
        rule = PAPER_RULE if self.rule is None else self.rule
        return [flat.flat_group(samples.shape[1], rule, self.steps)]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.three_d_array = True
        return tags
