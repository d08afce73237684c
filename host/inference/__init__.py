"""Runs a model on the host, with fast kernels that equal the golden model."""
