"""Reservoirs of elementary cellular automata.

classifier, regressor     the estimators, which share `base` with `transformer`
detector, novelty/        the estimator for anomalies, and the distance behind it and "unknown"
design/                   how each kind of reservoir is drawn for its training data
sequence, tasks           the ring that keeps its state between inputs, and its benchmark tasks

Readouts are trained in `host/learn/linear`, and features are computed in `host/inference`.
"""

from cellfab.host.kernels.automaton import RULE_CLASSES, equivalent_rules, evolve
from cellfab.host.reservoir.classifier import ReservoirClassifier
from cellfab.host.reservoir.regressor import ReservoirRegressor
from cellfab.host.reservoir.sequence import SequenceReservoir
from cellfab.host.reservoir.transformer import ReservoirTransformer

__all__ = [
    "RULE_CLASSES",
    "ReservoirClassifier",
    "ReservoirRegressor",
    "ReservoirTransformer",
    "SequenceReservoir",
    "equivalent_rules",
    "evolve",
]
