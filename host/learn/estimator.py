"""What every cellfab classifier does once it has an integer model."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted

from cellfab.model import Model, Tally


class ModelEstimator(BaseEstimator, ABC):
    """An estimator that can be saved and pushed to a board.

    `fit` sets `model_`. A model file keeps the parameters and every attribute that ends in `_`,
    so those must be model parts, arrays, or numbers, strings, lists and dicts of them.
    """

    model_: Model

    def samples(self, X: Any) -> np.ndarray:
        """Validate X and return the int16 samples that a board takes for it."""
        check_is_fitted(self)
        return self.model_.front(self._validate(X))

    @abstractmethod
    def _validate(self, X: Any) -> Any:
        """Check X against what `fit` saw, and return it as the front end takes it."""


class IntegerClassifier(ClassifierMixin, ModelEstimator):
    """A classifier whose every answer comes from the integer model that a board runs."""

    classes_: np.ndarray
    logit_scale_: float
    """Multiplies the similarities to make the logits of `predict_proba`."""

    @abstractmethod
    def _tally(self, X: Any) -> Tally:
        """The golden model's tally of `self.samples(X)`, by a fast kernel."""

    def decision_function(self, X: Any) -> np.ndarray:
        """Similarity to each class; for two classes, the second's lead over the first."""
        tally = self._tally(X)
        return self.model_.decision(tally)

    def predict(self, X: Any) -> np.ndarray:
        """The most similar class. A tie goes to the first in `classes_`."""
        best = self._similarity(X).argmax(axis=1)
        return self.classes_[best]

    def predict_proba(self, X: Any) -> np.ndarray:
        """A softmax of the similarities, so its largest entry is always the predicted class."""
        return softmax(self._similarity(X) * self.logit_scale_, axis=1)

    def _similarity(self, X: Any) -> np.ndarray:
        tally = self._tally(X)
        return self.model_.readout.similarity(tally)

    def _learn_classes(self, y: np.ndarray) -> np.ndarray:
        """Set `classes_` and return each sample's class index."""
        check_classification_targets(y)
        classes, indices = np.unique(y, return_inverse=True)
        if len(classes) < 2:
            raise ValueError(
                f"the labels hold only one class, {classes.tolist()[0]!r}: "
                "add samples of another, or choose another label column"
            )
        self.classes_ = classes
        return indices

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
