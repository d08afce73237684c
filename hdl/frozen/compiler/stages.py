"""Pipelines a netlist by cutting it into stages."""

from cellfab.hdl.frozen.compiler.netlist import ONE, ZERO, Bits, Gate, Kind, Netlist, Wire


def delay(gate: Gate) -> float:
    """Returns the time through a gate in LUT levels. A carry is quick from bit to bit."""
    return 1 if gate.kind is Kind.LUT else 1.5 + len(gate.outputs) // 8 * 0.5


def cut_into_stages(
    net: Netlist, outputs: Bits, levels: int, n_aligned: int
) -> tuple[Netlist, Bits, int]:
    """Put a register wherever a path would pass `levels` LUT levels, and on the outputs.

    Returns the netlist, its outputs and their latency. A wire that skips stages is delayed.
    Gates go as early as they can: nearly all have more inputs than outputs, so that is where the
    fewest wires cross a cut. Outputs past the first `n_aligned` leave as soon as they are ready.
    """
    staged = Netlist(len(net.inputs))
    copies = {wire: wire for wire in net.inputs}
    ready: dict[Wire, tuple[int, float]] = dict.fromkeys((ZERO, ONE, *net.inputs), (0, 0))

    def in_stage(wire: Wire, stage: int) -> Wire:
        if wire <= ONE:
            return wire
        delayed = copies[wire]
        for _ in range(ready[wire][0], stage):
            (delayed,) = staged.gate(Kind.REGISTER, (delayed,))
        return delayed

    for gate in net.cone(outputs)[0]:
        stage, start = max(ready[wire] for wire in gate.inputs)
        if start and start + delay(gate) > levels:
            stage, start = stage + 1, 0
        copy = staged.gate(gate.kind, tuple(in_stage(w, stage) for w in gate.inputs), gate.table)
        copies.update(zip(gate.outputs, copy, strict=True))
        ready.update(dict.fromkeys(gate.outputs, (stage, start + delay(gate))))
    latency = 1 + max(ready[wire][0] for wire in outputs)
    stages = [latency] * n_aligned + [1 + ready[wire][0] for wire in outputs[n_aligned:]]
    return staged, tuple(map(in_stage, outputs, stages)), latency
