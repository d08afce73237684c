"""The gateware's side of `cellfab.protocol`."""
