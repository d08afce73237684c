"""Keyword spotting with default settings: `python benchmarks/sound.py WORDS`.

WORDS holds train/WORD/SPEAKER_N.wav and test/WORD/SPEAKER_N.wav, with no speaker in both.
"""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from measuring import CELLFAB, duration, print_table, process
from scipy.signal import resample_poly
from sklearn.base import clone

from cellfab import load
from cellfab.host.data import read
from cellfab.host.evaluate.ablation import without_cells
from cellfab.host.evaluate.board import cost_on_board

_FEW, _DRAWS = 20, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with TemporaryDirectory() as folder:
        path = Path(folder) / "words.cfab"
        settings = "--holdout", 0, "--seed", options.seed, "-o", path
        cost, _ = process(*CELLFAB, "train", options.words / "train", *settings)
        fitted = load(path).set_params(verbose=False)
    train, test = (read([options.words / part]) for part in ("train", "test"))
    rng = np.random.default_rng(options.seed)

    def from_few() -> float:
        words = (np.flatnonzero(train.y == word) for word in fitted.classes_)
        rows = np.concatenate([rng.permutation(each)[:_FEW] for each in words])
        return clone(fitted).fit(train.X[rows], train.y[rows]).score(test.X, test.y)

    def at_half_rate() -> float:
        seen, new = ([resample_poly(x[0], 1, 2) for x in data.X] for data in (train, test))
        return clone(fitted).set_params(rate=fitted.rate // 2).fit(seen, train.y).score(new, test.y)

    # Rounding makes the quiet clips as coarse as a 16-bit recording of them would be.
    quieter = [np.rint(clip * 2**15 / 10).astype(np.int16) for clip in test.X]
    accuracies = {
        "default settings": fitted.score(test.X, test.y),
        "no CA": without_cells(fitted).fit(train.X, train.y).score(test.X, test.y),
        "test clips 20 dB quieter": fitted.score(quieter, test.y),
        "all clips at half the rate": at_half_rate(),
        f"{_FEW} clips a word, mean of {_DRAWS}": np.mean([from_few() for _ in range(_DRAWS)]),
    }
    print(f"{len(train):,} clips to train on and {len(test):,} to test; {fitted.model_.circuit}\n")
    print_table(["Case", "Accuracy"], ((case, f"{a:.1%}") for case, a in accuracies.items()))
    board = cost_on_board(fitted.model_)
    print(f"cellfab train: {duration(cost.cpu_s)} of CPU, {cost.megabytes:,.0f} MB at most")
    print(f"{board.board}: {board.problem or f'{board.clocks:,} clocks a clip'}")


if __name__ == "__main__":
    main()
