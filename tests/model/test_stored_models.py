"""Files of each released format must open and score the same for ever. Never regenerate them."""

import json
from pathlib import Path

import numpy as np
import pytest

from cellfab import Device, load
from cellfab.sim.virtual_board import VirtualLink
from support.boards import fast_board

FIXTURES = Path(__file__).parents[1] / "fixtures"


@pytest.mark.parametrize("path", sorted(FIXTURES.glob("format*/*.cfab")), ids=lambda p: p.stem)
def test_a_stored_model_gives_its_answers_on_host_and_board(path):
    answers = json.loads(path.with_name("answers.json").read_text())[path.stem]
    estimator, X = load(path), np.array(answers.pop("X"))
    with Device(VirtualLink(fast_board())) as board:
        board.push(estimator)
        for method, expected in answers.items():
            for scorer in (estimator, board):
                assert getattr(scorer, method)(X).tolist() == expected


def test_a_stored_flash_image_boots():
    answers = json.loads((FIXTURES / "format1/answers.json").read_text())["corpse"]
    board = fast_board(flash=(FIXTURES / "format1/corpse.flash").read_bytes())
    with Device(VirtualLink(board)) as device:
        device.attach(load(FIXTURES / "format1/corpse.cfab"))
        assert device.decision_function(answers["X"]).tolist() == answers["decision_function"]
