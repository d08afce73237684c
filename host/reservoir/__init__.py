"""Reservoirs of elementary cellular automata.

automaton, pipeline, sparse   kernels, written with the vectors of `lanes`
flat, images, series          how each kind's channels are drawn, with `channels` and `selection`
readouts                      `ridge` or `sgd`, then `quantise`
classifier, transformer, sequence, ablation   what users call
"""

from cellfab.host.kernels.automaton import RULE_CLASSES, equivalent_rules, evolve
from cellfab.host.reservoir.classifier import ReservoirClassifier
from cellfab.host.reservoir.sequence import SequenceReservoir
from cellfab.host.reservoir.transformer import ReservoirTransformer

__all__ = [
    "RULE_CLASSES",
    "ReservoirClassifier",
    "ReservoirTransformer",
    "SequenceReservoir",
    "equivalent_rules",
    "evolve",
]
