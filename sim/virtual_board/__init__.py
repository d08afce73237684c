"""The real gateware under CXXRTL, driven at its UART pins."""

from cellfab.sim.virtual_board.board import CLOCK_HZ, DIVISOR, VirtualBoard
from cellfab.sim.virtual_board.library import library_of, loadable_library
from cellfab.sim.virtual_board.link import VirtualLink

__all__ = ["CLOCK_HZ", "DIVISOR", "VirtualBoard", "VirtualLink", "library_of", "loadable_library"]
