"""Runs one block of gateware in Amaranth's simulator, a clock at a time."""

from types import SimpleNamespace

from amaranth import Value
from amaranth.sim import Simulator


def simulate(dut, script, *, max_clocks=5000):
    """Run a generator that takes the simulator's context and yields at the end of each clock.

    A script that never ends, as in a deadlock, fails after `max_clocks`.
    """

    async def bench(ctx):
        pins = SimpleNamespace(
            set=lambda port, value: ctx.set(Value.cast(port), int(value)),
            get=lambda port: ctx.get(Value.cast(port)),
        )
        for clock, _ in enumerate(script(pins)):
            assert clock < max_clocks, "the block has stopped"
            await ctx.tick()

    simulator = Simulator(dut)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()


def together(main, *helpers):
    """Run scripts side by side until `main` ends, and return its value. `main` acts first."""
    while True:
        try:
            next(main)
        except StopIteration as end:
            return end.value
        for helper in helpers:
            next(helper, None)
        yield


def wait(clocks):
    yield from range(clocks)


def pulse(pins, port):
    pins.set(port, 1)
    yield
    pins.set(port, 0)


def until(pins, condition):
    while not pins.get(condition):
        yield


def set_fields(pins, view, **fields):
    for name, value in fields.items():
        pins.set(view[name], value)


def send(pins, rng, stream, items):
    """Offer each item after a random pause, with junk on the idle bus."""
    for item in items:
        while rng.random() < 0.4:
            pins.set(stream.payload, rng.integers(2**62))
            yield
        pins.set(stream.payload, item)
        pins.set(stream.valid, 1)
        yield from until(pins, stream.ready)
        yield
        pins.set(stream.valid, 0)


def receive(pins, rng, stream, count, *, readiness=0.5):
    """Return `count` payloads, taken with random stalls."""
    items = []
    while len(items) < count:
        pins.set(stream.ready, rng.random() < readiness)
        if pins.get(stream.valid & stream.ready):
            items.append(pins.get(stream.payload))
        yield
    pins.set(stream.ready, 0)
    return items


def serve(pins, address, data, lookup, *, latency):
    """Act as a memory that gives `lookup(address)` on `data`, `latency` clocks later."""
    answers = [0] * latency
    while True:
        pins.set(data, answers.pop(0))
        answers.append(lookup(pins.get(address)))
        yield


def record(pins, valid, payload, seen):
    """Append (clock, payload) to `seen` in every clock in which `valid` is up."""
    for clock in range(2**31):
        if pins.get(valid):
            seen.append((clock, pins.get(payload)))
        yield
