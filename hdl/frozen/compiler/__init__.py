"""Compiles a model into a netlist of LUT4s, adders and registers. It imports no Amaranth.

`circuit` runs the passes: `features` and `readout` lay the model out with `arithmetic`, `mapping`
folds the gates into tables, and `stages` adds the registers. `costs` says what it all takes.
"""
