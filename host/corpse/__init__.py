"""CORPSE networks: the estimator, its two solvers and its fast kernels."""

from cellfab.host.corpse.classifier import CorpseClassifier

__all__ = ["CorpseClassifier"]
