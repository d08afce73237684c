"""Compiles the default virtual board ahead of its first use."""

from cellfab.sim.virtual_board import VirtualBoard

VirtualBoard()
