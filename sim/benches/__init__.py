"""Test benches that play golden vectors to simulators that the driver cannot talk to."""
