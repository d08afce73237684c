"""The golden model, and the simulators that hold the gateware to it."""
