"""Heads, which turn a readout's similarities into the answer that a user sees."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from cellfab.model.base import Part


class Head(Part, ABC):
    """One kind of answer. The methods take similarities of shape (..., scores)."""

    @abstractmethod
    def reads(self, n_scores: int) -> bool:
        """Whether the head suits a readout that gives so many scores."""

    @abstractmethod
    def decode(self, similarity: np.ndarray) -> np.ndarray:
        """What `predict` returns."""

    def decision(self, similarity: np.ndarray) -> np.ndarray:
        """What `decision_function` returns."""
        return similarity


@dataclass(frozen=True, eq=False)
class Classes(Head, tag="classes"):
    """Answers with the label of the most similar class. A tie goes to the first.

    `logit_scale` multiplies the similarities to make the logits of the probabilities.
    """

    labels: np.ndarray
    logit_scale: float = 1.0

    def __post_init__(self) -> None:
        self._require_type("labels", np.ndarray)
        if self.labels.ndim != 1 or not 0 < self.logit_scale < np.inf:
            raise ValueError("classes need a row of labels and a positive logit_scale")

    def reads(self, n_scores: int) -> bool:
        return n_scores == len(self.labels)

    def decode(self, similarity: np.ndarray) -> np.ndarray:
        return self.labels[similarity.argmax(axis=1)]

    def decision(self, similarity: np.ndarray) -> np.ndarray:
        """For two classes this is the second's lead over the first, as in scikit-learn."""
        return similarity[:, 1] - similarity[:, 0] if len(self.labels) == 2 else similarity

    def probabilities(self, similarity: np.ndarray) -> np.ndarray:
        """A softmax of the logits, so the largest entry is always that of the decoded class."""
        odds = np.exp((similarity - similarity.max(axis=1, keepdims=True)) * self.logit_scale)
        return odds / odds.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class Bits(Head, tag="bits"):
    """Answers with a bit for each score, which is 1 where the score is above zero."""

    def reads(self, n_scores: int) -> bool:
        return n_scores > 0

    def decode(self, similarity: np.ndarray) -> np.ndarray:
        return (similarity > 0).astype(np.uint8)
