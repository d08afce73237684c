import numpy as np
import pytest

from cellfab.host.inference.reservoir import Extractor, scorer_of
from cellfab.model import Linear, Model
from cellfab.sim import golden
from cellfab.sim.random_models import random_reservoir, random_samples


@pytest.mark.parametrize("seed", range(30))
def test_features_and_scores_equal_the_golden_models(seed):
    rng = np.random.default_rng(seed)
    model = random_reservoir(
        rng,
        is_bit=seed % 3 == 0,
        length=rng.choice([1, 7, 30, 96]),
        n_groups=rng.integers(1, 6),
        n_classes=rng.choice([2, 16, 35]),
        bits=8,
    )
    samples = random_samples(rng, model, rng.choice([1, 16, 37]))
    features = Extractor(model.circuit.groups).dense(samples)
    assert np.array_equal(features, golden.features(model, samples))
    assert np.array_equal(scorer_of(model)(samples), golden.tally(model, samples).scores)


def test_groups_that_share_their_planes():
    rng = np.random.default_rng(0)
    row = {"start": 0, "taps": (1,), "lag": 1, "thresholds": (0, 0, 0, 0)}
    model = random_reservoir(rng, n_groups=8, **row)
    samples = random_samples(rng, model, 600)
    features = Extractor(model.circuit.groups).dense(samples)
    assert np.array_equal(features, golden.features(model, samples))


@pytest.mark.parametrize("pool", [{"pool": "any", "region": (1, 1)}, {"pool": "count"}])
@pytest.mark.parametrize("weight", [-128, 127])
def test_sums_do_not_overflow_when_everything_fires(pool, weight):
    rng = np.random.default_rng(0)
    ones = {"rules": [255] * 16, "steps": [1] * 16, "distances": [1]}
    drawn = random_reservoir(rng, length=1000, n_groups=1, **ones, **pool)
    readout = Linear(np.full((2, drawn.circuit.n_features), weight), np.zeros(2, int), 8)
    model = Model.of(drawn.front.conversion, drawn.circuit, readout)
    assert (scorer_of(model)(random_samples(rng, model, 3)) == 16_000 * weight).all()
