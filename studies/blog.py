"""The blog of defgsus: can ridge regression copy, XOR or square the bits put into a ring?"""

import json
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from bit_models import packed_distances, ridge
from common import RESULTS, Data, Jobs, Output, Results, Small, each, run

from cellfab import evolve
from cellfab.host.reservoir.tasks import to_bits, xor_task

RING = 200
PUBLISHED = {"copy": (169, 145), "xor": (23, 6), "square": (23, 0)}
"""Rules that get every training sample right, and every test sample."""
FEEDS = [("once", 0), *product(("repeated", "sequential"), (1, 3, 7))]


class Task(NamedTuple):
    cells: list[int]
    targets: np.ndarray
    """A row of bits for each input number."""
    test: list[int]

    def rings(self) -> np.ndarray:
        rings = np.zeros((len(self.targets), RING), bool)
        rings[:, self.cells] = to_bits(np.arange(len(rings)), len(self.cells))
        return rings

    def marks(self, apart: np.ndarray) -> dict[str, float]:
        """Samples with every bit right, and the mean error of an output."""
        train = np.delete(np.arange(len(apart)), self.test)
        outputs = ridge(apart, train, self.targets)
        # Rounding errors must not decide an output that is exactly a half.
        right = ((outputs.round(9) >= 0.5) == self.targets).all(axis=1)
        errors, marks = np.abs(outputs - self.targets), {}
        for part, rows in ("train", train), ("test", self.test):
            marks |= {f"correct_{part}": right[rows].sum(), f"mae_{part}": errors[rows].mean()}
        return marks


def read_tasks(data: Path) -> dict[str, Task]:
    setup = json.loads((data / "blog/setup.json").read_text())
    nine, ten = setup["input_cells_9_bits"], setup["input_cells_10_bits"]
    numbers = np.arange(512)
    return {
        "copy": Task(nine, to_bits(numbers, 9), setup["test_numbers_copy"]),
        "xor": Task(ten, xor_task()[1], setup["test_numbers_xor"]),
        "square": Task(nine, to_bits(numbers**2 % 251, 8), setup["test_numbers_square"]),
    }


def packed(history: np.ndarray) -> np.ndarray:
    return np.packbits(history.reshape(len(history), -1), axis=1)


def try_rule(rule: int, tasks: dict[str, Task], rings: np.ndarray, rows: list) -> list[dict]:
    """Read generations 301 to 500."""
    first = evolve(rings, rule, 301)
    # Under about half of the rules, the same two generations come round a hundred times.
    rounds = 100 if np.array_equal(first, evolve(first, rule, 2)) else 1
    blocks = np.array_split(first, 16)  # Their histories fit the cache.
    octets = [packed(evolve(block, rule, 200 // rounds - 1, history=True)) for block in blocks]
    apart = rounds * packed_distances(np.concatenate(octets))
    return [
        {"task": name, "rule": rule, **task.marks(apart[own].take(own, axis=1))}
        for (name, task), own in zip(tasks.items(), rows, strict=True)
    ]


def feed_again(rule: int, edges: str, feed: str, stride: int, tasks: dict[str, Task]) -> list[dict]:
    """Read generations 101 to 200, while XORing the input, or its next bit, into its cells."""
    some = next(iter(tasks.values()))
    cells, inputs, history = some.rings(), some.rings(), []
    for turn, done in enumerate(range(0, 200, stride or 100)):
        if turn and stride:
            fed = some.cells if feed == "repeated" else some.cells[(turn - 1) % len(some.cells)]
            cells[:, fed] ^= inputs[:, fed]
        steps = min(stride or 100, 200 - done)
        generations = evolve(cells, rule, steps, edges=edges, history=True)
        history.append(packed(generations[:, max(1, 101 - done) :]))
        cells = generations[:, -1].astype(bool)
    apart = packed_distances(np.hstack(history))
    setting = {"rule": rule, "edges": edges, "feed": feed, "stride": stride}
    return [{"task": name, **setting, **task.marks(apart)} for name, task in tasks.items()]


def mirrored(rule: int) -> int:
    """The blog weighs the left neighbour 1 and the right one 4; Wolfram does the opposite."""
    return int(to_bits(rule, 8)[[0, 4, 2, 6, 1, 5, 3, 7]] @ 2 ** np.arange(8))


def summary(name: str, task: Task, ours: pd.DataFrame, reference: Path) -> dict:
    n_test = len(task.test)
    row = {
        "task": name,
        "rules": len(ours),
        "perfect_train": (ours.correct_train == len(task.targets) - n_test).sum(),
        "published_train": PUBLISHED[name][0],
        "perfect_test": (ours.correct_test == n_test).sum(),
        "published_test": PUBLISHED[name][1],
    }
    if reference.exists():
        theirs = pd.read_csv(reference, converters={"rule": lambda rule: mirrored(int(rule))})
        row["equal_rows"] = len(ours.merge(theirs, on=["rule", "correct_train", "correct_test"]))
    return row


def plot_space_times(rules: list[int], results: Results) -> None:
    rows = max(1, -(-len(rules) // 8))
    panels = results.axes(10, 1.45 * rows, rows, 8).ravel()
    for axes in panels:
        axes.set_axis_off()
    for axes, rule in zip(panels, rules, strict=False):
        axes.imshow(evolve(np.arange(101) == 50, rule, 100, history=True), "binary")
        axes.set_title(f"rule {rule}", fontsize=9)
    results.plot("strong_rules", panels[0])


def blog(
    data: Data, output: Output = RESULTS / "blog", jobs: Jobs = -1, small: Small = False
) -> None:
    """Three tasks under all 256 rules, then the strong rules with the input fed in again."""
    tasks, results = read_tasks(data), Results(output)
    # The tasks have most of their first generations in common.
    starts = [task.rings() for task in tasks.values()]
    rings, rows = np.unique(np.concatenate(starts), axis=0, return_inverse=True)
    rows = np.split(rows, np.cumsum(list(map(len, starts[:-1]))))
    rules = (0, 110, 150, 204) if small else range(256)
    marks = each(try_rule, [(rule, tasks, rings, rows) for rule in rules], jobs)
    table = pd.DataFrame([row for rows in marks for row in rows]).set_index("task")
    for name in tasks:
        results.table(name, table.loc[name])
    counts = [summary(n, task, table.loc[n], data / f"blog/{n}.csv") for n, task in tasks.items()]
    results.table("summary", pd.DataFrame(counts), "Rules with every sample right")

    xor = table.loc["xor"]
    strong = xor.rule[xor.correct_train == 1024 - len(tasks["xor"].test)].tolist()
    print("\nStrong rules, which learn all of XOR's training set:", *strong)
    plot_space_times(strong, results)

    as_float = to_bits(np.arange(512, dtype=np.float32).view(np.uint32), 32)
    targets = {"float": as_float, "square": tasks["square"].targets}
    tasks = {name: tasks["copy"]._replace(targets=bits) for name, bits in targets.items()}
    cases = product(strong, ("ring", "zero"), FEEDS[::3] if small else FEEDS)
    marks = each(feed_again, [(rule, edges, *feed, tasks) for rule, edges, feed in cases], jobs)
    table = pd.DataFrame([row for rows in marks for row in rows])
    results.table("sequential", table)
    feeds = table.groupby(["task", "feed", "stride"]).correct_test.agg(["mean", "max"])
    results.table("feeds", feeds.reset_index(), "Test samples right, over rules and edges")


if __name__ == "__main__":
    run(blog)
