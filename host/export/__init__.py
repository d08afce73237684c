"""Writes a model as Verilog: a frozen circuit, or the loadable core with its image."""
