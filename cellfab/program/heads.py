"""What a model's head asks of a board: the fields of its END, and room for its scores."""

from cellfab.model import Anomalies, Model, Values
from cellfab.program.assembler import require_fit
from cellfab.program.words import LEVEL_LOW_BITS


def head_fields(model: Model) -> dict[str, int]:
    """Returns the HEAD fields that make a board's winner byte `cellfab.sim.golden.winner`."""
    novelty, shift = model.head.novelty, model.head.level_shift
    if shift is not None:
        return {"level": True, "parameter": 2 ** (shift + LEVEL_LOW_BITS) - 1}
    if novelty is not None:
        return {novelty.measure: True, "parameter": novelty.threshold, "n_ranked": model.n_ranked}
    return {}


def require_scores_fit(model: Model, available: int) -> None:
    """Raises a ValueError, with advice that suits the head, if the model has too many scores."""
    n_novelty = model.n_classes - model.n_ranked
    if isinstance(model.head, Values):
        what, hint = "outputs", "share the targets among several models"
    elif isinstance(model.head, Anomalies):
        what, hint = "novelty scores", "train the detector for this board"
    elif n_novelty and model.n_ranked <= available:
        what = f"scores ({model.n_ranked:,} for classes and {n_novelty:,} for novelty)"
        hint = "train it for this board, merge or drop classes, or train without unknown"
    else:
        what, hint = "scores" if n_novelty else "classes", "merge or drop classes"
    require_fit(what, model.n_classes, available, hint)
