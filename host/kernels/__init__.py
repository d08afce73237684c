"""Compiled building blocks that training and prediction share.

compiler    the `kernel` decorator and its cache
simd        vectors of 16 lanes
threads     running kernels side by side
bits        packing bits into words, and transposing them
rules       applying a Wolfram rule to packed bits, and running a network's cells
counting    counting the ones in each column of packed rows
automaton   `evolve`, and the 88 classes of rules
pipeline    a reservoir's encoder, automata and pools
sparse      a linear readout of packed bits: its scores, and gradient descent
"""
