"""Plays vectors to the gateware in simulators that the driver cannot talk to."""
