import bz2
import gzip
import lzma

import numpy as np
import pandas as pd
import pytest

from cellfab.host.data import Options, Schema, limits, read

HEADER = ["petal length", "width", "count", "label"]
_rng = np.random.default_rng(0)
X = np.column_stack([_rng.normal(size=(30, 2)).round(3), _rng.integers(3000, size=30)])
Y = ["größe", "small", "café"] * 10
ROWS = [[f"{a:.3f}", f"{b:.3f}", f"{c:.0f}", y] for (a, b, c), y in zip(X, Y, strict=True)]


def joined(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


CLEAN = joined([HEADER, *ROWS])
EUROPEAN = joined([HEADER, *ROWS], ";").replace(".", ",")


def with_first_column(name, cell):
    return joined([[name, *HEADER], *([str(cell(i)), *row] for i, row in enumerate(ROWS))])


def with_cell(row, column, cell):
    rows = [list(one) for one in ROWS]
    rows[row][column] = cell
    return joined([HEADER, *rows])


@pytest.fixture
def load(tmp_path):
    def load(content, name="table.csv", trained=None, labelled=True, **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        known = {"schema": trained.schema, "classes": sorted(set(trained.y))} if trained else {}
        return read([path], Options(**options), labelled=labelled, **known)

    return load


def assert_clean(data):
    np.testing.assert_array_equal(data.X, X)
    assert data.y.tolist() == Y


RESAVES = {
    "clean": CLEAN,
    "semicolons": CLEAN.replace(",", ";"),
    "tabs": CLEAN.replace(",", "\t"),
    "decimal commas": EUROPEAN,
    "decimal commas and tabs": EUROPEAN.replace(";", "\t"),
    "decimal commas in quotes": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "decimal commas and no header": EUROPEAN.split("\n", 1)[1],
    "thousands": joined([HEADER, *([a, b, f'"{int(c):,}"', y] for a, b, c, y in ROWS)]),
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
    "Windows-1252": EUROPEAN.encode("cp1252"),
    "CRLF": CLEAN.replace("\n", "\r\n"),
    "CR": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "empty rows": "\n" + CLEAN.replace("small\n", "small\n\n", 2) + "  \n,,,\n,,,\n",
    "title": "Flowers, spring 2024\n\n" + CLEAN,
    "long preamble": "".join(f"# setting {n}: on\n" for n in range(70)) + CLEAN,
    "padded title": "Flowers;;;\nRate;100;;\n;;;\n" + EUROPEAN,
    "title and no header": "Flowers\n" + joined(ROWS),
    "separator line": "sep=;\n" + EUROPEAN,
    "group names and units": joined(
        [["size", "size", "", ""], HEADER, ["cm", "cm", "", ""], *ROWS]
    ),
    "dashes for units": joined([HEADER, ["-"] * 4, *ROWS]),
    "no header": joined(ROWS),
    "spaces": CLEAN.replace(",", " , "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": joined([HEADER, *([*row, ""] for row in ROWS)]),
    "header twice": joined([HEADER, *ROWS[:9], HEADER, *ROWS[9:]]),
    "typographic minus": CLEAN.replace("-", "\u2212"),
    "decomposed accent": CLEAN.replace("é", "e\u0301", 1),
    "index of pandas": with_first_column("", lambda i: i),
    "row names of R": with_first_column("", lambda i: i + 1)[1:],
    "shuffled id": with_first_column("Plant ID", lambda i: i * 7 % 30),
    "row number and no header": with_first_column("", lambda i: i).split("\n", 1)[1],
    "dates": with_first_column("when", lambda i: f"{i + 1:02}.03.2024"),
    "milliseconds": with_first_column("t", lambda i: 500 + 16 * i + i % 3),
}


@pytest.mark.parametrize("name", RESAVES)
def test_a_resaved_table_reads_as_the_clean_one(load, name):
    assert_clean(load(RESAVES[name]))
    assert_clean(load(RESAVES[name], trained=load(CLEAN)))
    assert_clean(load(CLEAN, trained=load(RESAVES[name])))


@pytest.mark.parametrize(("suffix", "packer"), [("gz", gzip), ("bz2", bz2), ("xz", lzma)])
def test_compressed(load, suffix, packer):
    packed = packer.compress(CLEAN.encode())
    assert_clean(load(packed, f"table.CSV.{suffix}"))
    with pytest.raises(ValueError, match=r"table\.csv\..*damaged"):
        load(packed[:-40], f"table.csv.{suffix}")


@pytest.mark.parametrize(
    "head",
    [
        "Plants, March, by Ann, dry\na,b,c,kind",
        "a,b,c,kind\ncm,mm,g,-",
        "400,410,420,kind",
        "2019,b,c,kind",
    ],
)
def test_the_header_among_rows_like_it(load, head):
    data = load(f"{head}\n{joined(ROWS)}")
    assert_clean(data)
    assert data.schema.label == "kind"


def test_workbook_parquet_and_numpy(load, tmp_path):
    frame = pd.DataFrame(X, columns=HEADER[:3]).assign(label=pd.Categorical(Y))
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["none"]}).to_excel(book, sheet_name="about")
        frame.to_excel(book, sheet_name="data", startrow=2, startcol=1)
        book.sheets["data"]["A1"] = "Flowers"
    frame.set_axis(np.arange(30) * 7 % 30).to_parquet(tmp_path / "t.parquet")
    np.savez(tmp_path / "t.npz", X=X, y=Y)
    frame.to_csv(tmp_path / "t.csv.zip")
    np.save(tmp_path / "t.npy", np.rec.fromarrays([*X.T, Y], names=HEADER))
    for name in ("t.xlsx", "t.parquet", "t.npz", "t.csv.zip", "t.npy"):
        assert_clean(load(None, name))
        assert_clean(load(None, name, trained=load(CLEAN)))
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    assert_clean(load(None, "x.npy", labels=str(tmp_path / "y.npy")))
    np.save(tmp_path / "both.npy", np.column_stack([X, np.arange(30) % 3]))
    assert load(None, "both.npy").y.tolist() == [0, 1, 2] * 10


def test_the_numbers_that_pandas_writes_for_names_are_a_header(load):
    assert_clean(load(joined([["0", "1", "2", "3"], *ROWS])))


def test_arff(load):
    data = load(
        "% @attribute no real\r\n@RELATION r\r\n@attribute 'a b' integer [1,10]\r\n"
        "@ATTRIBUTE c\tREAL\r\n@attribute Class { 'x, y', z}\r\n\r\n@data\r\n"
        "1,?,'x, y'\r\n% remark\r\n5, 2.5, z\r\n",
        "t.arff",
    )
    np.testing.assert_array_equal(data.X, [[1, np.nan], [5, 2.5]])
    assert (data.y.tolist(), data.lines.tolist()) == (["x, y", "z"], [8, 10])
    assert data.schema.features == ["a b", "c"]


@pytest.mark.parametrize(
    "name", ["t.xlsx", "t.parquet", "t.npz", "t.npy", "t.arff", "t.ts", "t.idx"]
)
def test_a_file_that_is_not_what_its_name_says_is_named(load, name):
    with pytest.raises(ValueError, match=name):
        load(CLEAN, name)


def test_the_label_is_the_option_then_the_name_then_the_last(load):
    text = "Target,a,kind\n" + "0,1.5,x\n1,0.5,y\n" * 3
    assert load(text, label="KIND").y[0] == "x"
    assert load(text).schema.label == "Target"
    assert "label: column 'kind'" in load(text.replace("Target", "b")).notes


def test_a_time_column_is_left_out_aloud_and_can_be_kept(load):
    text = with_first_column("Time (s)", lambda i: i * i)
    assert "left out: 'Time (s)' (time); --keep NAME reads one" in load(text).notes
    assert load(text, keep=["time (s)"], ignore=["width"]).X[3].tolist() == [9, X[3, 0], X[3, 2]]


@pytest.mark.parametrize("cell", ["", "?", "NA", "NaN"])
@pytest.mark.parametrize("row", [0, 17])
def test_missing_cells(load, cell, row):
    expected = X.copy()
    expected[row, :2] = np.nan
    text = with_cell(row, 0, cell).replace(f",{ROWS[row][1]},", f",{cell},")
    np.testing.assert_array_equal(load(text).X, expected)
    np.testing.assert_array_equal(load(text.split("\n", 1)[1]).X, expected)


def test_text_categories_become_bits_and_keep_their_places(load):
    trained = load("colour,doors,label\n" + "red,2,a\nblue,5more,b\n?,4,a\n" * 4)
    assert trained.schema.feature_names[:3] == ["colour=blue", "colour=red", "doors=2"]
    later = load("Doors,Colour\n4.0,RED \n2,green\n", trained=trained, labelled=False)
    assert later.X.tolist() == [[0, 1, 0, 1, 0], [0, 0, 1, 0, 0]]
    assert "'green' in 'Colour' read as no category" in later.notes[0]


def test_a_table_of_words_with_and_without_a_header(load):
    rows = "x,s,edible\nb,y,poisonous\n" * 5
    assert len(load(rows)) == len(load("cap,stalk,verdict\n" + rows)) == 10


def test_columns_are_matched_by_name_and_the_label_may_be_absent(load):
    trained = load(CLEAN)
    rows = [["COUNT", "note", " Petal_Length", "Width"], *([c, "x", a, b] for a, b, c, _ in ROWS)]
    np.testing.assert_array_equal(load(joined(rows), trained=trained, labelled=False).X, X)
    one_row = load(joined([ROWS[0][:3]]), trained=trained, labelled=False)
    np.testing.assert_array_equal(one_row.X, X[:1])
    with pytest.raises(ValueError, match="no column 'width', which the model reads"):
        load(CLEAN.replace("width", "depth"), trained=trained)
    with pytest.raises(ValueError, match="2 columns, but the model reads 3"):
        load(joined(row[:2] for row in ROWS), trained=trained, labelled=False)


def test_a_model_with_no_names_takes_columns_by_position(tmp_path):
    (path := tmp_path / "t.csv").write_text(RESAVES["index of pandas"], "utf-8")
    assert_clean(read([path], schema=Schema(kind="table", shape=(3,)), classes=sorted(set(Y))))


def test_labels_match_however_numbers_are_spelt(load):
    trained = load("a,label\n0.5,1\n1.5,-1\n")
    assert load("a;label\n0,5;1,0\n1,5;-1\n", trained=trained).y.tolist() == [1, -1]
    assert load("a,label\n1,007\n2,7\n").y.tolist() == ["007", "7"]


def test_labels_that_differ_in_case_are_classes_when_both_are_common(load):
    assert set(load("a,label\n" + "1,hid\n2,hId\n" * 5).y) == {"hid", "hId"}


@pytest.mark.parametrize(
    ("text", "message", "cure"),
    [
        (with_cell(4, 1, "about 3"), "line 6, column 'width': 'about 3'", {"ignore": ["width"]}),
        (with_cell(4, 1, "inf"), "line 6, column 'width': 'inf' is not a finite", None),
        (with_cell(4, 3, ""), "line 6: the label is missing", None),
        (with_cell(4, 3, "Small"), "line 6: label 'Small' looks like", {"exact_labels": True}),
        (with_cell(27, 3, '"small'), "line 29: a quote is never closed", None),
        (with_cell(4, 3, "a,b"), "line 6: 5 field", {"skip_bad_lines": True}),
        (CLEAN + "\n0.25,1.", "line 33: 2 field.* cut off", {"skip_bad_lines": True}),
        (CLEAN[:-3], "line 31: label 'ca' looks like 'café' cut off", {"exact_labels": True}),
        (CLEAN[:-5], "line 31: .* cut off", {"skip_bad_lines": True}),
        ("a;label\n1.234;x\n987;y\n", "line 2.*'1.234'.*--decimal", {"decimal": ","}),
        ('a,label\n"1,234",x\n"2,500",y\n', "line 2.*'1,234'.*--decimal", {"decimal": "."}),
        (with_first_column("mass", lambda i: f"{i} kg"), "'0 kg'.*--text", {"text": ["mass"]}),
        (joined(row[:3] for row in [HEADER, *ROWS]), "too many to be classes.*--label", None),
        (joined(row[::-1] for row in ROWS), "holds measurements.*--label", {"label": "1"}),
        (CLEAN.replace("größe", "большой").replace("é", "e").encode("cp1251"), "--encoding",
         {"encoding": "cp1251"}),
        (CLEAN.replace(",".join(ROWS[0][:2]), "(1.5),(2.5)"), r"line 2.*'\(1.5\)'", None),
        (joined([HEADER]), "no rows of data", None),
        ("", "no rows of data", None),
    ],
)  # fmt: skip
def test_a_fault_is_named_and_its_option_settles_it(load, text, message, cure):
    with pytest.raises(ValueError, match=message):
        load(text)
    if cure:
        assert len(load(text, **cure)) >= 2


@pytest.mark.parametrize(
    ("what", "limit"),
    [("rows", 29), ("columns", 3), ("values", 119), ("classes", 2), ("bytes", 600)],
)
def test_limits(load, monkeypatch, what, limit):
    monkeypatch.setitem(limits.LIMITS, what, limit)
    with pytest.raises(ValueError, match=f"limit (of|is) {limit}"):
        load(gzip.compress(CLEAN.encode()), "t.csv.gz")
