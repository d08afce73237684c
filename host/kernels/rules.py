"""Applies Wolfram rules to packed bits, 256 cells to an instruction."""

import numpy as np

from cellfab.host.kernels.compiler import kernel
from cellfab.host.kernels.simd import load, store, vector_length

TRUTH_TABLES = (np.arange(256)[:, None] >> np.arange(8)) & 1
"""Each rule's output for the minterm `4 * left + 2 * centre + right`."""
_IS_SUBSET = (np.arange(8)[:, None] & ~np.arange(8)) == 0
TERMS = -(TRUTH_TABLES @ _IS_SUBSET % 2).astype(np.int16)
"""Each rule as an XOR of products, with all ones for a product that it has and zero otherwise.

Product `4 * l + 2 * c + r` multiplies the neighbours whose bit is set.
"""


@kernel(inner=True)
def apply_rule(
    terms: np.ndarray, left: np.ndarray, centre: np.ndarray, right: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out`, a whole vector at a time, with a rule of three rows of packed bits.

    `terms` is a row of `TERMS`. Its bits may also differ: bit k is the rule for bit k of each lane.
    """
    t0, t1, t2, t3 = terms[0], terms[1], terms[2], terms[3]
    t4, t5, t6, t7 = terms[4], terms[5], terms[6], terms[7]
    for at in range(0, len(out), vector_length(out)):
        a, b, c = load(left, at), load(centre, at), load(right, at)
        without_left = t0 ^ (t1 & c) ^ (b & (t2 ^ (t3 & c)))
        with_left = t4 ^ (t5 & c) ^ (b & (t6 ^ (t7 & c)))
        store(out, at, without_left ^ (a & with_left))


@kernel(inner=True)
def run_cells(sources: np.ndarray, rules: np.ndarray, nodes: np.ndarray) -> None:
    """Fill the last rows of `nodes`, one for each cell of a network, from the rows before them."""
    first = len(nodes) - len(rules)
    for cell in range(len(rules)):
        a, b, c = sources[cell, 0], sources[cell, 1], sources[cell, 2]
        apply_rule(TERMS[rules[cell]], nodes[a], nodes[b], nodes[c], nodes[first + cell])
