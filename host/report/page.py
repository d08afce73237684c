"""Gathers what the report shows. Labels reach the page only through the escaping template."""

from importlib.resources import files
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from cellfab.host.data import Dataset
from cellfab.host.data.labels import distinct_labels
from cellfab.host.estimators import classifier_of
from cellfab.host.evaluate.board import cost_on_board
from cellfab.host.evaluate.datasets import inputs_for
from cellfab.host.evaluate.metrics import Outcomes, Score, outcomes_of, score
from cellfab.host.evaluate.splits import Splitter
from cellfab.host.evaluate.training import ablation, learning_curve
from cellfab.host.report import pictures
from cellfab.host.report.network import draw_network
from cellfab.model import Model, Network, Reservoir

_MOST_IN_MATRIX = 64
_MOST_PICTURES = 6
_MOST_FILES = 30
_MOST_MISTAKES = 8
_MOST_RETRAINED = 5_000


def render_report(model: Model, data: Dataset, *, title: str, retrain: bool = True) -> str:
    """The page for a classifier and labelled data.

    With `retrain`, an ablation or a curve that the model does not hold is measured on `data`.
    """
    outcomes = outcomes_of(model, data)
    result = score(outcomes, clusters := Splitter.of(data, 0).clusters)
    is_network = isinstance(model.circuit, Network)
    spare = _for_retraining(model, data) if retrain and model.training else None
    settings = model.training.settings if model.training else {}
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    template = (files("cellfab.host.report") / "page.html.jinja").read_text("utf-8")
    return environment.from_string(template).render(
        title=title,
        description=model.circuit,
        data=data,
        score=result,
        host_step=model.front.host_step,
        files=_by_file(data, outcomes),
        mistakes=_worst_mistakes(model, data, outcomes, clusters),
        shown=_classes_in_matrix(result),
        network=draw_network(model) if is_network else None,
        space_times=[] if is_network else _space_times(model, data),
        cost=cost_on_board(model),
        settings={k: v for k, v in settings.items() if v is not None and k != "verbose"},
        **_curves(model, spare),
        **_ablation(model, spare),
    )


def _classes_in_matrix(result: Score) -> list[int]:
    """The classes to show: all, or if they are too many, those involved in the most errors."""
    confusion = result.confusion
    errors = confusion.sum(axis=0) + confusion.sum(axis=1) - 2 * confusion.diagonal()
    return sorted(np.argsort(-errors, kind="stable")[:_MOST_IN_MATRIX].tolist())


def _by_file(data: Dataset, outcomes: Outcomes) -> list[tuple[str, int, float]]:
    """The name, samples and accuracy of the worst files; none if a file is a single sample."""
    counts = np.bincount(data.file_of)
    accuracy = np.bincount(data.file_of, outcomes.true == outcomes.given) / counts.clip(min=1)
    order = [k for k in np.argsort(accuracy, kind="stable") if counts[k] and counts.max() > 1]
    return [(data.files[k], int(counts[k]), float(accuracy[k])) for k in order[:_MOST_FILES]]


def _worst_mistakes(
    model: Model, data: Dataset, outcomes: Outcomes, clusters: np.ndarray
) -> list[dict[str, Any]]:
    """The wrong answers whose class leads the true one by most, each with a plot of its sample."""
    labels, true, given = outcomes.labels, outcomes.true, outcomes.given
    wrong = np.flatnonzero(true != given)
    scores = outcomes.similarity[wrong]
    # A class that the model does not know has no score, and counts as the lowest.
    own = np.column_stack([scores, scores.min(axis=1)])[
        np.arange(len(wrong)), true[wrong].clip(max=model.n_classes)
    ]
    worst = wrong[np.argsort(own - scores.max(axis=1), kind="stable")]
    # Neighbours in a recording fail alike, so each cluster shows one mistake before any shows two.
    is_repeat = pd.Series(clusters[worst]).duplicated().to_numpy()
    worst = worst[np.argsort(is_repeat, kind="stable")[:_MOST_MISTAKES]]
    probabilities = model.classes.probabilities(outcomes.similarity[worst]).max(axis=1)
    return [
        {
            "place": data.place(row),
            "true": labels[true[row]],
            "given": labels[given[row]],
            "probability": probability,
            "picture": pictures.sample(
                data, row, like=[np.flatnonzero(true == k) for k in (true[row], given[row])]
            ),
        }
        for row, probability in zip(worst, probabilities, strict=True)
    ]


def _space_times(model: Model, data: Dataset) -> list[tuple[object, str]]:
    """A label and a picture for the first sample of each of a few classes."""
    assert data.y is not None and isinstance(model.circuit, Reservoir)
    labels, codes = distinct_labels(data.y)
    firsts = np.unique(codes, return_index=True)[1][:_MOST_PICTURES]
    samples = model.front(inputs_for(model, data.take(firsts)))
    drawn = pictures.space_times(model.circuit, samples)
    return list(zip(labels, drawn, strict=False))


def _for_retraining(model: Model, data: Dataset) -> Dataset:
    """Samples of the model's classes, few enough to train on several times."""
    assert data.y is not None
    classes = set(model.classes.labels.tolist())
    known = np.flatnonzero([label in classes for label in data.y.tolist()])
    return data.take(known[:: -(-len(known) // _MOST_RETRAINED)])


def _curves(model: Model, data: Dataset | None) -> dict[str, Any]:
    if history := model.training and model.training.history:
        curves = {name: pictures.curve(name, values) for name, values in history.items()}
        return {"curves": curves, "curve_note": "On the training data, after each pass."}
    note = "This readout is solved in one step, so it has no passes to show."
    if data is None or not (points := learning_curve(classifier_of(model), data)):
        return {"curves": {}, "curve_note": note}
    name = "held-out accuracy"
    return {
        "curves": {name: pictures.curve(name, list(points.values()), list(points))},
        "curve_note": f"{note} Here its settings are trained afresh on more and more of this "
        "report's data: a curve that still rises asks for more samples.",
    }


def _ablation(model: Model, data: Dataset | None) -> dict[str, Any]:
    if stored := model.training and model.training.ablation:
        return {"ablation": stored, "ablation_note": "Measured when the model was trained."}
    if data is None:
        return {"ablation": None, "ablation_note": "Not measured: train with --ablate."}
    try:
        measured = ablation(classifier_of(model), data, seed=0).as_dict()
    except ValueError as error:
        return {"ablation": None, "ablation_note": f"Not measured: {error}."}
    note = (
        f"The model holds no ablation, so its settings were trained afresh on {len(data):,} "
        "samples of this report's data, less those for validation. "
        "Train with --ablate to measure it on the training data."
    )
    return {"ablation": measured, "ablation_note": note}
