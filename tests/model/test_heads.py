"""Heads and the winner byte, on scores whose answers can be worked out by hand."""

from dataclasses import replace

import numpy as np
import pytest

from cellfab import read_model, save
from cellfab.host import inference
from cellfab.model import REJECTED, Anomalies, Classes, Novelty, Tally, Values
from cellfab.sim import golden
from cellfab.sim.random_models import (
    random_network,
    random_reservoir,
    random_samples,
    with_random_head,
)

MODEL = random_reservoir(np.random.default_rng(0), n_classes=4)


def answers(head, scores):
    model, tally = replace(MODEL, head=head), Tally(np.array(scores), np.zeros(len(scores), int))
    return model.answers(tally).tolist(), golden.winner(model, tally).tolist()


def test_a_sample_is_rejected_only_above_the_threshold():
    head = Classes(np.array([7, 3]), novelty=Novelty("sum", 2, 10))
    scores = [[0, 1, 6, -4], [0, 1, -6, 5], [2, 2, 9, 0]]
    assert answers(head, scores) == ([3, "unknown", 7], [1, REJECTED, 0])
    scores = [[-9, -5, -7, -6], [-9, -6, -7, -6], [99, -99, -99, -99]]
    assert answers(Anomalies(Novelty("nearest", 4, 5)), scores) == ([1, -1, 1], [0, REJECTED, 0])


def test_a_value_shows_as_a_level():
    head = Values(offset=np.arange(4.0), gain=np.full(4, 0.5), level_shift=2, is_scalar=False)
    values, levels = answers(head, [[first, 2, 0, -2] for first in (-99, -64, -1, 0, 4, 63, 64)])
    assert values[3] == [0, 2, 2, 2] and levels == [0, 0, 15, 16, 17, 31, 31]


@pytest.mark.parametrize("make", [random_network, random_reservoir])
@pytest.mark.parametrize(("kind", "n_ranked"), [("nearest", 0), ("sum", 2), ("values", 0)])
def test_each_head_is_saved_and_runs_on_the_host(make, kind, n_ranked, tmp_path):
    rng = np.random.default_rng(2)
    model = with_random_head(rng, make(rng, n_classes=5), kind, n_ranked=n_ranked)
    save(model, tmp_path / "m.cfab")
    samples = random_samples(rng, model, 30)
    expected = model.answers(golden.tally(model, samples)).tolist()
    assert inference.predict(read_model(tmp_path / "m.cfab"), samples).tolist() == expected
    assert len(set(map(str, expected))) > 1


def test_jaccard_cannot_measure_novelty():
    model = random_network(np.random.default_rng(0), measure="jaccard")
    with pytest.raises(ValueError, match="use Hamming"):
        replace(model, head=Anomalies(Novelty("nearest", 3, 0)))
