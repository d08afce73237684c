"""Measures models on data: splits, metrics, baselines, ablation, sweeps and board checks."""
