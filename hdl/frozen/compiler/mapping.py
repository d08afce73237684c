"""Technology mapping: folds small gates into as few four-input tables as will hold them."""

from collections import Counter

from cellfab.hdl.frozen.compiler.netlist import ONE, ZERO, Bits, Gate, Kind, Netlist, Wire
from cellfab.hdl.frozen.compiler.tables import LUT_INPUTS, PINS, compose

Cut = frozenset[Wire]
"""A set of wires that determine another wire, and so could be the inputs of its table."""

_CUTS_KEPT = 6


def fold(net: Netlist, outputs: Bits) -> tuple[Netlist, Bits]:
    """Returns an equivalent netlist and its outputs. Tables absorb the tables that feed them."""
    gates, _ = net.cone(outputs)
    cuts = _cheapest_cuts(gates, outputs)
    folded = Netlist(len(net.inputs))
    copies = {wire: wire for wire in (ZERO, ONE, *net.inputs)}
    for gate in gates:
        if gate.kind is Kind.LUT:
            (wire,) = gate.outputs
            leaves = sorted(cuts[wire])
            table = _truth_table(net, wire, dict(zip(leaves, PINS, strict=False)))
            copies[wire] = folded.lut(table, *(copies[leaf] for leaf in leaves))
        else:
            copy = folded.gate(gate.kind, tuple(copies[wire] for wire in gate.inputs), gate.table)
            copies.update(zip(gate.outputs, copy, strict=True))
    return folded, tuple(copies[wire] for wire in outputs)


def _cheapest_cuts(gates: list[Gate], outputs: Bits) -> dict[Wire, Cut]:
    """Chooses by area flow: the cost of a table and its inputs is shared among its readers."""
    readers = Counter(wire for gate in gates for wire in gate.inputs)
    needed = {*outputs, *(w for gate in gates if gate.kind is not Kind.LUT for w in gate.inputs)}
    share: dict[Wire, float] = {}
    depth: dict[Wire, int] = {}
    choices: dict[Wire, list[Cut]] = {}

    def cost(cut: Cut) -> tuple[float, int, int]:
        flow = 1 + sum(share.get(leaf, 0) for leaf in cut)
        return round(flow, 6), 1 + max(depth.get(leaf, 0) for leaf in cut), len(cut)

    for gate in gates:
        if gate.kind is not Kind.LUT:
            continue
        cuts: set[Cut] = {frozenset()}
        for source in gate.inputs:
            options = [frozenset([source]), *choices.get(source, ())]
            cuts = {both for cut in cuts for o in options if len(both := cut | o) <= LUT_INPUTS}
        (wire,) = gate.outputs
        choices[wire] = sorted(cuts, key=cost)[:_CUTS_KEPT]
        flow, depth[wire], _ = cost(choices[wire][0])
        share[wire] = 0 if wire in needed else flow / readers[wire]
    return {wire: cuts[0] for wire, cuts in choices.items()}


def _truth_table(net: Netlist, wire: Wire, known: dict[Wire, int]) -> int:
    if wire not in known:
        gate = net.driver[wire]
        known[wire] = compose(gate.table, tuple(_truth_table(net, w, known) for w in gate.inputs))
    return known[wire]
