"""Exporting a frozen circuit, and training a model to fit a number of LUTs."""
