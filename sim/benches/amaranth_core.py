"""Runs the engine at its stream ports, in Amaranth's simulator, with random stalls."""

from collections.abc import Sequence
from contextlib import nullcontext
from pathlib import Path

import numpy as np
from amaranth import Signal
from amaranth.lib import stream
from amaranth.sim import Simulator, SimulatorContext

from cellfab.capacity import Capacity
from cellfab.hdl.stream_ports import StreamPorts
from cellfab.requests import core_image
from cellfab.sim.harness import core_with_junk
from cellfab.sim.vectors import Vector
from cellfab.wire import WireFormat

_CAPACITY = Capacity(memory_words=1024)
_TIMEOUT_CLOCKS = 20_000


def run(vectors: Sequence[Vector], *, waves: Path | None = None) -> list[bytes]:
    """Returns the result bytes for each golden vector."""
    dut, rng = StreamPorts(core_with_junk(_CAPACITY)), np.random.default_rng(0)
    results: list[bytes] = []

    async def transfer(ctx: SimulatorContext, port: stream.Interface, ours: Signal) -> int:
        """Raise our half of a handshake, perhaps after a stall, until the transfer happens."""
        if rng.random() < 0.2:
            await ctx.tick()
        ctx.set(ours, 1)
        for _ in range(_TIMEOUT_CLOCKS):
            *_, happens, payload = await ctx.tick().sample(port.valid & port.ready, port.payload)
            if happens:
                ctx.set(ours, 0)
                return payload
        raise TimeoutError("the core has stopped")

    async def bench(ctx: SimulatorContext) -> None:
        for vector in vectors:
            wire, received = WireFormat(vector.model), bytearray()
            image = core_image(vector.model, _CAPACITY).tolist()
            ctx.set(dut.stride, wire.sample_bytes // 2)
            for count, halfword in enumerate(image, start=1):
                ctx.set(dut.model.payload, halfword)
                ctx.set(dut.model_last, count == len(image))
                await transfer(ctx, dut.model, dut.model.valid)
            for halfwords in wire.pack(vector.samples).view("<u2").tolist():
                for halfword in halfwords:
                    ctx.set(dut.values.payload, halfword)
                    await transfer(ctx, dut.values, dut.values.valid)
                for _ in range(wire.result.itemsize):
                    received.append(await transfer(ctx, dut.result, dut.result.ready))
            results.append(bytes(received))

    simulator = Simulator(dut)
    simulator.add_clock(1 / 48e6)
    simulator.add_testbench(bench)
    with simulator.write_vcd(str(waves / "amaranth.vcd")) if waves else nullcontext():
        simulator.run()
    return results
