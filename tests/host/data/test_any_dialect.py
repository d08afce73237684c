"""Random tables and captures in random dialects: a result is the clean one, or is a refusal."""

import csv
import io
import random
from dataclasses import dataclass

import numpy as np
import pytest

from cellfab.host.data.errors import InputError

WORDS = ["größe", "red", "dark blue", "café", "a,b", "x;y"]
SEEDS_AT_A_TIME = 60


@dataclass
class Dialect:
    separator: str
    decimal: str
    encoding: str
    line_end: str
    quoting: int
    has_header: bool
    title: str
    row_end: str

    @classmethod
    def draw(cls, rng, separators=",,;;\t|"):
        separator = rng.choice(separators)
        return cls(
            separator,
            rng.choice("..,"),
            rng.choice(["utf-8", "utf-8", "utf-8-sig", "utf-16", "cp1252"]),
            rng.choice(["\n", "\r\n"]),
            rng.choice([csv.QUOTE_MINIMAL] * 3 + [csv.QUOTE_ALL]),
            rng.random() < 0.7,
            rng.choice(["", "", "", "Exported in March\n\n", "# rate: 100\n"]),
            rng.choice(["", "", "", separator.strip()]),
        )

    def write(self, names, rows):
        """A row that is None is an empty line."""
        lines = [self.title.replace("\n", self.line_end)]
        for row in [names] * self.has_header + rows:
            text = io.StringIO()
            fields = [self.field(value) for value in row or ()]
            csv.writer(text, delimiter=self.separator, quoting=self.quoting).writerow(fields)
            lines.append(text.getvalue()[:-2] + self.row_end * bool(row) + self.line_end)
        return "".join(lines).encode(self.encoding)

    def field(self, value):
        if isinstance(value, float):
            return "" if np.isnan(value) else repr(value).replace(".", self.decimal)
        return str(value)


def random_column(rng, n_rows):
    kind = rng.choice(["fraction", "fraction", "whole", "holes", "words"])
    if kind == "words":
        words = rng.sample(WORDS, 3)
        return [*words, *rng.choices(words, k=n_rows - 3)]
    if kind == "whole":
        return [rng.randrange(-50, 3000) for _ in range(n_rows)]
    # Three decimals are left out, as the model's mark decides a file of only 1.234 by design.
    digits = rng.choice([1, 2, 4])
    values = [(rng.randrange(-9000, 9000) * 10 + 5) / 10**digits for _ in range(n_rows)]
    return [np.nan if kind == "holes" and rng.random() < 0.1 else value for value in values]


def as_features(columns):
    blocks = [
        np.array(one)[:, None] == sorted(set(one)) if isinstance(one[0], str) else np.c_[one]
        for one in columns
    ]
    return np.hstack(blocks).astype(float)


def try_a_table(load, rng):
    n_rows, classes = rng.randrange(30, 60), rng.choice([["yes", "no", "später"], [0, 1], [3, 7]])
    columns = [random_column(rng, n_rows) for _ in range(rng.randrange(2, 6))]
    X, y = as_features(columns), [classes[i % len(classes)] for i in range(n_rows)]
    names = [*(f"größe {c}" for c in range(len(columns))), rng.choice(["label", "verdict"])]
    rows = [list(row) for row in zip(*columns, y, strict=True)]
    first = Dialect.draw(rng)
    trained = load(first.write(names, rows))
    np.testing.assert_array_equal(trained.X, X)
    assert trained.y.tolist() == y

    start = rng.randrange(n_rows)
    part = slice(start, start + rng.choice([1, 2, 3, 30]))
    labelled, second = rng.random() < 0.5, Dialect.draw(rng)
    order = list(range(len(names) - (not labelled and rng.random() < 0.7)))
    if first.has_header and second.has_header:
        rng.shuffle(order)
    some = [[row[c] for c in order] for row in rows[part]]
    text = second.write([names[c] for c in order], some)
    later = load(text, trained=trained, labelled=labelled)
    np.testing.assert_array_equal(later.X, X[part])
    assert not labelled or later.y.tolist() == y[part]


def logged(rng, names, gestures):
    """Gestures as a table or, in some draws, with the marks of a serial monitor."""
    rows = [row for one in gestures for row in [*one.T.tolist(), None]]
    if rng.random() < 0.6:
        return Dialect.draw(rng, ",;\t ").write(names, rows)
    stamp = rng.choice(["", "12:03:{:02}.250 -> ", "[00:01:{:02}.120] "])
    value, between = rng.choice(["{1}", "{0}:{1}", "{0} = {1}"]), rng.choice([",", ", ", "\t", " "])
    line = rng.choice(["{}", "{};", "({})"])
    texts = [row and line.format(between.join(map(value.format, names, row))) for row in rows]
    return "".join(f"{stamp.format(n % 60)}{text or ''}\n" for n, text in enumerate(texts))


def try_captures(load, rng):
    names, length = ["aX", "aY", "aZ", "gX"][: rng.randrange(2, 5)], rng.randrange(8, 30)
    X = np.random.default_rng(rng.randrange(999)).normal(size=(8, len(names), length)).round(2)
    files = {"d/flex.csv": logged(rng, names, X[:4]), "d/punch.csv": logged(rng, names, X[4:])}
    trained = load(files)
    np.testing.assert_array_equal(trained.X, X)
    assert trained.y.tolist() == ["flex"] * 4 + ["punch"] * 4

    part = X[(start := rng.randrange(8)) : start + rng.randrange(1, 4)]
    later = load({"new.txt": logged(rng, names, part)}, trained=trained, labelled=False)
    np.testing.assert_array_equal(later.X, part)


@pytest.mark.parametrize("attempt", [try_a_table, try_captures])
@pytest.mark.parametrize("first_seed", [0, SEEDS_AT_A_TIME])
def test_a_result_is_the_clean_one_or_a_refusal(load, attempt, first_seed):
    refusals = []
    for seed in range(first_seed, first_seed + SEEDS_AT_A_TIME):
        try:
            attempt(load, random.Random(seed))
        except InputError as error:
            assert error.__cause__ is None, f"seed {seed}: a fault passed for a damaged file"
            refusals.append(f"seed {seed}: {error}")
        except Exception as error:
            raise AssertionError(f"seed {seed}") from error
    assert len(refusals) <= SEEDS_AT_A_TIME // 10, refusals
