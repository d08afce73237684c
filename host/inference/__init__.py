"""Runs a model on the host, with fast kernels that give the golden model's integers."""

from cellfab.host.inference.dispatch import predict, predict_packed, tally

__all__ = ["predict", "predict_packed", "tally"]
