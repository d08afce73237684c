"""Verdicts and levels on the virtual board, against the golden model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cellfab.model import REJECTED
from cellfab.sim import golden
from cellfab.sim.random_models import (
    random_network,
    random_reservoir,
    random_ring,
    random_samples,
    with_random_head,
)
from support.boards import assert_runs, shared_driver
from support.heads import KINDS, edge_cases, with_scores


@given(
    seed=st.integers(0, 2**32 - 1),
    make=st.sampled_from([random_network, random_reservoir, random_ring]),
    kind=st.sampled_from(KINDS),
    n_scores=st.sampled_from([1, 2, 3, 17, 64]),
    has_classes=st.booleans(),
)
def test_random_heads(seed, make, kind, n_scores, has_classes):
    rng = np.random.default_rng(seed)
    plain = make(rng, n_classes=n_scores)
    model = with_random_head(rng, plain, kind, n_ranked=has_classes * rng.integers(n_scores))
    assert_runs(model, random_samples(rng, model, 6))


@pytest.mark.parametrize("kind", KINDS)
def test_extreme_scores_and_thresholds(kind):
    for scores, head in edge_cases(np.random.default_rng(0), kind, 40):
        assert_runs(*with_scores(scores, head))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("n_scores", "n_ranked"), [(1, 0), (64, 0), (64, 63)])
def test_nothing_is_left_of_one_head_when_another_is_pushed(kind, n_scores, n_ranked):
    rng = np.random.default_rng(1)
    plain = random_network(rng, n_classes=n_scores, n_outputs=90)
    samples = random_samples(rng, plain, 8)
    for model in (plain, with_random_head(rng, plain, kind, n_ranked=n_ranked), plain):
        assert_runs(model, samples)


@pytest.mark.parametrize("kind", KINDS)
def test_the_leds_show_the_winner(kind):
    rng, driver = np.random.default_rng(2), shared_driver()
    model = with_random_head(rng, random_reservoir(rng, n_classes=5), kind, n_ranked=3)
    samples = random_samples(rng, model, 12)
    expected, shown = golden.winner(model, golden.tally(model, samples)), []
    driver.load(model)
    for sample in samples:
        driver.score(sample[None])
        shown.append(driver.connection.transport.board.leds.winner)
    assert shown == np.where(expected == REJECTED, 0b111111, expected).tolist()
    assert len(set(shown)) > 1 and (REJECTED in expected) == (kind != "values")


@pytest.mark.parametrize("kind", KINDS)
def test_an_older_bitstream_is_sent_only_plain_classifiers(kind, monkeypatch):
    rng, driver = np.random.default_rng(3), shared_driver()
    plain, connection = random_network(rng), driver.connection
    model, parse = with_random_head(rng, plain, kind), connection._parse_info
    driver.load(model)
    # The flags are INFO's second byte, and bit 4 was reserved as zero.
    monkeypatch.setattr(
        connection, "_parse_info", lambda info: parse(info[:1] + bytes([info[1] & 15]) + info[2:])
    )
    with pytest.raises(ValueError, match=r"older bitstream.*cellfab build"):
        driver.attach(model)
    before = connection.n_requests
    with pytest.raises(ValueError, match=r"older bitstream.*cellfab build"):
        driver.load(replace(model, reading={}))
    assert connection.n_requests == before
    assert_runs(plain, random_samples(rng, plain, 3))
    monkeypatch.undo()
    assert driver.info().decides
