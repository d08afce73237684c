"""Reading a CSV beside pandas, and how `cellfab train` grows from one size to ten times it.

    python benchmarks/reading.py [--rows 1000000]

The table is generated: 16 columns of floats and one of five classes. Every step is a process of
its own, so that its peak memory is too; times are CPU seconds, and reading's leave out imports.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measuring import CELLFAB, process

READERS = {
    "cellfab read": "import bs4, pandas, cellfab.host.data as d; work = lambda f: d.read([f])",
    "pandas.read_csv": "from pandas import read_csv as work",
}
TIMED = """
import sys, time
start = time.process_time()
work(sys.argv[1])
print(time.process_time() - start)
"""
WRITE = """
import sys, numpy as np, pyarrow as pa, pyarrow.csv
X = np.random.default_rng(0).normal(size=(16, int(sys.argv[2]))).round(4)
columns = {f"x{c}": column for c, column in enumerate(X)}
label = np.array(list("abcde"))[(X[:5] + X[5:10] * X[10:15] / 2).argmax(axis=0)]
options = pyarrow.csv.WriteOptions(quoting_style="none")
pyarrow.csv.write_csv(pa.table({**columns, "label": label}), sys.argv[1], options)
"""


def measure(folder: Path, n_rows: int) -> dict[str, tuple[float, float]]:
    table = folder / "table.csv"
    process(sys.executable, "-c", WRITE, table, n_rows)
    results = {}
    for name, setup in READERS.items():
        cost, output = process(sys.executable, "-c", setup + TIMED, table)
        results[name] = float(output), cost.megabytes
    results["cellfab train"] = process(*CELLFAB, "train", table, "-o", folder / "m")[0][1:]
    return results


def main() -> None:
    parser = argparse.ArgumentParser(description="Time reading and training at two sizes.")
    parser.add_argument("--rows", type=int, default=1_000_000)
    n_rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as folder:
        # The first size only fills numba's cache.
        _, small, large = (measure(Path(folder), n) for n in (1000, n_rows // 10, n_rows))
    print(f"{'':16}{n_rows // 10:>13,} rows{n_rows:>15,} rows   growth in time, memory")
    for name in small:
        (s0, mb0), (s1, mb1) = small[name], large[name]
        print(
            f"{name:16}{s0:7.2f} s {mb0:5.0f} MB  {s1:7.2f} s {mb1:5.0f} MB   "
            f"{s1 / s0:.1f}x, {mb1 / mb0:.1f}x"
        )


if __name__ == "__main__":
    main()
