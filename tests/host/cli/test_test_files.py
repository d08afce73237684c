"""Options and hints that concern the files of `--test`."""

from pathlib import Path

import pandas as pd
import pytest

from cellfab.host.cli.reading import read_sets
from cellfab.host.data.errors import InputError

TABLE = pd.DataFrame({"a": [n * 7 % 10 + 0.5 for n in range(10)], "label": ["да", "нет"] * 5})
NONE_GIVEN = dict.fromkeys(["encoding", "separator", "decimal", "header", "sheet", "labels"])


@pytest.fixture
def read_test(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("plain.csv", index=False)
    TABLE.to_csv("cyrillic.csv", index=False, encoding="cp1251")
    TABLE.to_excel("one.xlsx", index=False, sheet_name="new")
    with pd.ExcelWriter("two.xlsx") as book:
        TABLE.assign(b=1).to_excel(book, index=False, sheet_name="old")
        TABLE[:4].to_excel(book, index=False, sheet_name="new")

    def read_test(data, test, **options):
        reading = NONE_GIVEN | {"skip_bad_lines": False} | options
        return read_sets([data], [test], None, {"kind": None}, reading).testing

    return read_test


def test_an_option_that_only_the_test_files_can_use_goes_to_them(read_test):
    assert len(read_test("plain.csv", "two.xlsx", sheet="new")) == 4
    assert read_test("one.xlsx", "cyrillic.csv", encoding="cp1251").y[0] == "да"
    with pytest.raises(InputError, match="--sheet does not apply"):
        read_test("plain.csv", "plain.csv", sheet="new")


def test_a_named_sheet_is_remembered_even_if_it_was_the_only_one(read_test):
    assert len(read_test("one.xlsx", "two.xlsx", sheet="new")) == 4


def test_a_hint_says_where_its_option_goes(read_test):
    Path("bare.csv").write_text("a\n0.5\n1.5\n")
    with pytest.raises(
        InputError, match="COLUMN to `cellfab evaluate`, or give --test-labels FILE"
    ):
        read_test("plain.csv", "bare.csv")
