"""The comment that opens an exported file: all that a designer needs to use the module."""

import json
import re
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from cellfab.hdl.frozen import Circuit
from cellfab.model import Comparator, FrontEnd, Scaling
from cellfab.model.scaling import Kind
from cellfab.wire import WireFormat

_TYPES = {1: "bit", 8: "uint8", 16: "int16"}


def header(circuit: Circuit, classes: Sequence[Any], column_names: Sequence[str] | None) -> str:
    lines = [
        f"cellfab model {WireFormat(circuit.model).model_id:016x}, frozen: about "
        f"{circuit.luts:,} LUT4 on an iCE40, no RAM or DSP.",
        "",
        *_ports(circuit),
        "",
        "Result (m_axis_tdata)",
        *_result(circuit),
        "",
        "Classes",
        *(f"  {index}: {quoted(label)}" for index, label in enumerate(classes)),
        "",
        "Sample (s_axis_tdata)",
        *_sample(circuit, column_names),
    ]
    return "".join(f"// {line}".rstrip() + "\n" for line in lines)


def quoted(text: object) -> str:
    """One line of ASCII that ends no comment, and starts no comment, macro or pragma."""
    special = r"/(?=[/*])|\*(?=/)|`|(?<=translate)[_ ]"
    return re.sub(special, lambda found: f"\\u{ord(found[0]):04x}", json.dumps(str(text)))


def _ports(circuit: Circuit) -> Iterator[str]:
    yield "Ports (AXI4-Stream: a word moves on a rising edge of clk with tvalid and tready high)"
    yield f"  s_axis_*  samples, {circuit.sample.width} bits, one on every clock if you like"
    yield f"  m_axis_*  results, {circuit.result.size} bits, in the same order"
    if circuit.latency:
        yield "  rst       synchronous, active high; drops the samples in flight"
        yield f"Latency: {circuit.latency} clocks. While a result waits for m_axis_tready, every"
        yield "stage holds and s_axis_tready is low, in the same clock."
    else:
        yield "Latency: 0 clocks. The module is combinational; clk and rst are unused."


def _result(circuit: Circuit) -> Iterator[str]:
    readout, fields = circuit.model.readout, dict(circuit.result)
    label = _range(0, fields["label"].width)
    yield f"  {label} index of the class; the lowest index wins a tie"
    if scores := fields.get("scores"):
        meaning = "weights . features + bias"
        if isinstance(readout, Comparator):
            meaning = "hits" if readout.measure == "jaccard" else "2 * hits - pattern weight"
        width = scores.width // circuit.model.n_classes
        for k in range(circuit.model.n_classes):
            yield f"  {_range(scores.offset + k * width, width)} class {k}'s {meaning}, signed"
    if fired := fields.get("fired"):
        yield f"  {_range(fired.offset, fired.width)} how many output cells are 1"


def _sample(circuit: Circuit, names: Sequence[str] | None) -> Iterator[str]:
    front, sample = circuit.model.front, circuit.sample
    yield "  In Python, the words are Circuit(clf.model_).sample.pack(clf.samples(X))."
    yield "  Round halves to even, and saturate to the type: int16 is two's complement."
    if not isinstance(front, Scaling):
        yield f"  Values are those of clf.samples(X); host step: {front.host_step or 'none'}."
    for column, scaling in enumerate(_scalings(front)):
        start, width = int(sample.starts[column]), int(sample.widths[column])
        name = f" {quoted(names[column])}" if names is not None else ""
        used = not circuit.live.isdisjoint(circuit.inputs[start : start + width])
        first, *rest = textwrap.wrap(scaling if used else "not read", 80) or [""]
        yield f"  {_range(start, width)} column {column}{name}, {_TYPES[width]}: {first}"
        yield from (f"      {line}" for line in rest)


def _scalings(front: FrontEnd) -> Iterator[str]:
    if not isinstance(front, Scaling):
        yield from ["x"] * len(front.is_bit)
        return
    knots = iter(front.knots)
    for kind, offset, gain, fill in zip(
        front.kind, front.offset.tolist(), front.gain.tolist(), front.fill.tolist(), strict=True
    ):
        if kind == Kind.RANK:
            cuts = next(knots)
            rule = f"how many of these are below x: {cuts[np.isfinite(cuts)].tolist()}"
        elif kind == Kind.AFFINE:
            rule = f"round((x - {offset!r}) * {gain!r})"
        else:
            rule = "x > 0.5" if kind == Kind.BIT else "round(x)"
        yield f"{rule}; missing x = {fill!r}"


def _range(start: int, width: int) -> str:
    return (f"[{start + width - 1}:{start}]" if width > 1 else f"[{start}]").ljust(11)
