"""Trains CORPSE networks: sparse networks of three-input cells, compared with class patterns.

classifier, settings   the estimator, and the values that it accepts
solvers                the steps of `fit`; start here
defaults, ramps        settings that follow from the data's shape
regressor              the estimator for values, with its `value_solver` and `value_defaults`
coding, training_set   the input bits that cells may read
relevance              which columns matter, and where their labels change
held_out               the samples that calibrate the probabilities
rewire/                the rewiring algorithm, which is the default solver
ga/                    the paper's genetic algorithm
lut_budget/            rewiring within `max_luts`
detector, prototypes   the estimator for anomalies, and the distance behind it and "unknown"
prune                  removes what no output depends on
"""

from cellfab.host.corpse.classifier import CorpseClassifier
from cellfab.host.corpse.regressor import CorpseRegressor

__all__ = ["CorpseClassifier", "CorpseRegressor"]
