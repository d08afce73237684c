"""Amaranth components. Pins and clocks belong to `cellfab.boards`."""
