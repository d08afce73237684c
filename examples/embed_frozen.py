"""A frozen model inside an Amaranth design of your own, which counts the flowers of each species.

Run it with `python examples/embed_frozen.py`.
"""

from typing import Any

import numpy as np
from amaranth import Module
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator, SimulatorContext
from sklearn.datasets import load_iris

from cellfab import CorpseClassifier
from cellfab.hdl.frozen import FrozenModel


class Census(wiring.Component):
    """Classifies the samples on `i`, one a clock, and keeps a count for each class."""

    def __init__(self, classifier: CorpseClassifier) -> None:
        self.model = FrozenModel(classifier.model_)
        super().__init__(
            {
                "i": In(stream.Signature(self.model.circuit.sample.width)),
                "counts": Out(data.ArrayLayout(16, len(classifier.classes_))),
            }
        )

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        m.submodules.model = model = self.model
        wiring.connect(m, wiring.flipped(self.i), model.i)
        m.d.comb += model.o.ready.eq(1)
        with m.If(model.o.valid):
            count = self.counts[model.o.payload.label]
            m.d.sync += count.eq(count + 1)
        return m


def main() -> None:
    iris = load_iris()
    millimetres = np.rint(iris.data * 10)  # Integers go to the circuit unscaled, as from a sensor.
    classifier = CorpseClassifier(max_luts=100, random_state=0)
    classifier.fit(millimetres, iris.target_names[iris.target])
    census = Census(classifier)
    circuit = census.model.circuit
    print(f"about {circuit.luts} LUT4, latency {circuit.latency} clocks")

    async def bench(ctx: SimulatorContext) -> None:
        ctx.set(census.i.valid, 1)
        for word in circuit.sample.pack(classifier.samples(millimetres)):
            ctx.set(census.i.payload, word)
            await ctx.tick()
        ctx.set(census.i.valid, 0)
        await ctx.tick().repeat(circuit.latency)
        predicted = classifier.predict(millimetres)
        for species, count in zip(classifier.classes_, ctx.get(census.counts), strict=True):
            print(f"{species}: circuit {count}, numpy {(predicted == species).sum()}")

    simulator = Simulator(census)
    simulator.add_clock(1 / 48e6)
    simulator.add_testbench(bench)
    simulator.run()


if __name__ == "__main__":
    main()
