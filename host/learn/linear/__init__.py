"""Trains the linear readout over a reservoir's features. Start at `readout.fit_readout`."""
