"""The gateware, as Amaranth components. Pins and clocks belong to `cellfab.boards`.

Start at `engine`, which scores windows of values with a `core` or a `frozen` circuit. `link` and
`stream_ports` feed an engine, and `top` is what a bitstream holds.
"""
