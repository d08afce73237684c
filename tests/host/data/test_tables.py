import bz2
import gzip
import lzma
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from cellfab.host.data import Schema, errors, read

HEADER = ["petal length", "width", "count", "label"]
_rng = np.random.default_rng(0)
X = np.column_stack([_rng.normal(size=(30, 2)).round(3), _rng.integers(3000, size=30)])
Y = ["größe", "small", "café"] * 10
ROWS = [[f"{a:.3f}", f"{b:.3f}", f"{c:.0f}", y] for (a, b, c), y in zip(X, Y, strict=True)]


def joined(rows, separator=","):
    return "".join(separator.join(row) + "\n" for row in rows)


CLEAN = joined([HEADER, *ROWS])
EUROPEAN = joined([HEADER, *ROWS], ";").replace(".", ",")


def with_first_column(name, field):
    return joined([[name, *HEADER], *([str(field(i)), *row] for i, row in enumerate(ROWS))])


def with_field(row, column, field):
    rows = [list(one) for one in ROWS]
    rows[row][column] = field
    return joined([HEADER, *rows])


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
    "numbers above the names": "1,2,3,4\n" + CLEAN,
    "totals": CLEAN + "Total,12.5,9000,\n",
    "mean below a gap": CLEAN + ",,,\nMean,0.5,1500,2\n",
    "unnamed sums": CLEAN + ",,,\n" + "{:.2f},{:.2f},{:.0f},\n".format(*X.sum(axis=0)),
    "numbers below the names": joined([HEADER, list("1234"), *ROWS]),
    "footnote": CLEAN + "\nMeasured by Ann in March\n",
    "logger's settings": "Serial,1234\nInterval,10,s,\n" + CLEAN,
    "a semicolon after each row": CLEAN.replace("\n", ";\n"),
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
    assert_clean(load({f"table.CSV.{suffix}": packed}))
    with pytest.raises(ValueError, match=r"table\.csv\..*damaged"):
        load({f"table.csv.{suffix}": packed[:-40]})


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
        assert_clean(load({}, name))
        assert_clean(load({}, name, trained=load(CLEAN)))
    np.save(tmp_path / "x.npy", X)
    np.save(tmp_path / "y.npy", Y)
    assert_clean(load({}, "x.npy", labels=str(tmp_path / "y.npy")))
    np.save(tmp_path / "both.npy", np.column_stack([X, np.arange(30) % 3]))
    assert load({}, "both.npy").y.tolist() == [0, 1, 2] * 10


def test_the_numbers_that_pandas_writes_for_names_are_a_header(load):
    assert_clean(load(joined([["0", "1", "2", "3"], *ROWS])))


def test_arff(load):
    text = (
        "% @attribute no real\r\n@RELATION r\r\n@attribute 'a b' integer [1,10]\r\n"
        "@ATTRIBUTE c\tREAL\r\n@attribute Class { 'x, y', z}\r\n\r\n@data\r\n"
        "1,?,'x, y'\r\n% remark\r\n5, 2.5, z\r\n"
    )
    data = load({"t.arff": text})
    np.testing.assert_array_equal(data.X, [[1, np.nan], [5, 2.5]])
    assert (data.y.tolist(), data.lines.tolist()) == (["x, y", "z"], [8, 10])
    assert data.schema.features == ["a b", "c"]
    coded = "@relation r\n@attribute doors {2,4}\n@attribute class {a,b}\n@data\n2,a\n4,b\n"
    assert load({"t.arff": coded}).schema.categories == {"doors": ["2", "4"]}


@pytest.mark.parametrize(
    "name", ["t.xlsx", "t.parquet", "t.npz", "t.npy", "t.arff", "t.ts", "t.idx"]
)
def test_a_file_that_is_not_what_its_name_says_is_named(load, name):
    with pytest.raises(ValueError, match=name):
        load({name: CLEAN})


def test_the_label_is_the_option_then_the_name_then_the_last(load):
    text = "Target,a,kind\n" + "0,1.5,x\n1,0.5,y\n" * 3
    assert load(text, label="KIND").y[0] == "x"
    assert load(text).schema.label == "Target"
    assert "label: column 'kind'" in load(text.replace("Target", "b")).notes


def test_a_time_column_is_left_out_aloud_and_can_be_kept(load):
    text = with_first_column("Time (s)", lambda i: i * i)
    assert "left out: 'Time (s)' (time); --keep NAME reads one" in load(text).notes
    assert load(text, keep=["time (s)"], ignore=["width"]).X[3].tolist() == [9, X[3, 0], X[3, 2]]


@pytest.mark.parametrize("field", ["", "?", "NA", "NaN"])
@pytest.mark.parametrize("row", [0, 17])
def test_missing_fields(load, field, row):
    expected = X.copy()
    expected[row, :2] = np.nan
    text = with_field(row, 0, field).replace(f",{ROWS[row][1]},", f",{field},")
    np.testing.assert_array_equal(load(text).X, expected)
    np.testing.assert_array_equal(load(text.split("\n", 1)[1]).X, expected)


def test_text_categories_become_bits_and_keep_their_places(load):
    trained = load("colour,doors,label\n" + "red,2,a\nblue,5more,b\n?,4,a\n" * 4)
    assert trained.schema.feature_names[:3] == ["colour=blue", "colour=red", "doors=2"]
    later = load("Doors,Colour\n4.0,RED \n2,green\n", trained=trained, labelled=False)
    assert later.X.tolist() == [[0, 1, 0, 1, 0], [0, 0, 1, 0, 0]]
    assert later.notes == ["1 field(s) of 'Colour' are no category: 'green'"]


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


def test_the_decimal_mark_is_the_models_unless_the_file_shows_another(load):
    trained = load("price;mass;label\n" + "2.500;1;a\n900;2;b\n" * 3, decimal=",")
    for text, values in {"2.500;3": [2500, 3], "2.500;3.5": [2.5, 3.5], "2,5;3": [2.5, 3]}.items():
        assert load(f"price;mass\n{text}\n", trained=trained, labelled=False).X.tolist() == [values]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (
            CLEAN.replace("größe", "большой").replace("é", "e").encode("cp1251"),
            {"encoding": "cp1251"},
        ),
        (CLEAN.encode("mac_roman"), {"encoding": "mac_roman"}),
        (CLEAN.replace("small", "正常").encode("utf-16-le"), {"encoding": "utf-16-le"}),
        (CLEAN.replace(",", "~"), {"separator": "~"}),
        ("a,b,c,d\n" + CLEAN.replace("label", "kind"), {"header": 2}),
    ],
)
def test_an_option_of_training_is_remembered(load, content, options):
    trained = load(content, **options)
    assert set(trained.y) & {"большой", "größe"}
    later = load(content, trained=trained)
    np.testing.assert_array_equal(later.X, X)
    assert later.y.tolist() == trained.y.tolist()
    np.testing.assert_array_equal(load(CLEAN, trained=trained, labelled=False).X, X)


@pytest.mark.parametrize("label", ["A\u2212", "✓", "ΔP", "Ã©"])
def test_valid_utf8_is_utf8(load, label):
    data = load("x,label\n" + f"1,{label}\n2,B\n" * 3)
    assert data.y[0] == label
    assert "read with encoding 'utf-8', separator ','" in data.notes


def test_windows_1252_is_printed_as_a_choice(load):
    for trained in (None, load(CLEAN)):
        notes = " ".join(load(CLEAN.encode("cp1252"), trained=trained).notes)
        assert "encoding 'windows-1252'" in notes
        assert "--encoding" in notes


def test_a_model_of_words_with_no_header_predicts_the_first_row(load):
    trained = load("low,small,acc\nhigh,big,unacc\nmed,big,acc\n" * 9)
    later = load("low,small\nhigh,big\nmed,big\n", trained=trained, labelled=False)
    assert later.lines.tolist() == [1, 2, 3]


def test_a_row_of_missing_fields_is_predicted_and_counted(load):
    trained = load("a,b,label\n" + "1.5,2,x\n2.5,1,y\n" * 3)
    later = load("a,b\n,\n2,1\n\n,\n1,\n,\n", trained=trained, labelled=False)
    assert later.lines.tolist() == [2, 3, 5, 6]
    assert later.notes == [
        "left out 1 row(s) below the data, from table.csv, line 7",
        "5 missing value(s) are filled in, the first in table.csv, line 2",
    ]


def test_a_line_end_inside_quotes_is_kept_and_counted(load):
    data = load('a,note,label\n1,"two\nlines",x\n2,"one, two",y\n')
    assert data.lines.tolist() == [2, 4]


@pytest.mark.parametrize(
    ("name", "value"),
    [("voltage", lambda i: i / 6), ("y", lambda i: i % 10), ("rpm", lambda i: 1000 + 10 * i),
     ("time", lambda i: i * 7 % 30), ("id", lambda i: i % 3), ("T", lambda i: 20 + i)],
)  # fmt: skip
def test_a_column_that_may_be_a_feature_is_kept(load, name, value):
    assert load(with_first_column(name, value)).schema.features[0] == name


def test_totals_with_no_label_are_skipped_and_counted(load):
    data = load(CLEAN + ",,,\n1.5,2.5,9000,\n", skip_bad_lines=True)
    assert_clean(data)
    assert "left out 1 row(s) with a fault or no label, from table.csv, line 33" in data.notes


def test_a_class_may_be_called_na(load):
    text = "a,label\n" + "1,NA\n2,EU\n" * 3
    assert load(text, trained=load(text, exact_labels=True)).y[0] == "NA"


def test_units_come_from_names_or_a_row(load):
    assert load(CLEAN.replace("width", "width [mm]")).schema.units == ["", "mm", ""]
    trained = load(RESAVES["group names and units"])
    assert trained.schema.units == ["cm", "cm", ""]
    assert_clean(load(CLEAN.replace("width", "width (cm)"), trained=trained))


def test_values_in_other_units_are_named(load):
    trained = load(CLEAN)
    assert load(CLEAN, trained=trained).notes == []
    for scale in (1e-4, 1e3):
        rows = [[a, b, f"{float(c) * scale:.4f}", y] for a, b, c, y in ROWS]
        [note] = load(joined([HEADER, *rows]), trained=trained).notes
        assert "other units: 'count' is about" in note


def test_a_workbooks_numbers_stay_numbers_beside_text_with_commas(load):
    frame = pd.DataFrame({"a": [1.234, "2,5", 987], "label": ["007", "7", "007"]})
    data = load({"t.xlsx": lambda path: frame.to_excel(path, index=False)})
    assert (data.X.ravel().tolist(), data.y.tolist()) == ([1.234, 2.5, 987], ["007", "7", "007"])


def test_the_sheet_of_training_is_remembered(load):
    def write(path):
        with pd.ExcelWriter(path) as book:
            pd.DataFrame(np.ones((99, 9))).to_excel(book, sheet_name="raw")
            pd.DataFrame(X, columns=HEADER[:3]).assign(label=Y).to_excel(book, sheet_name="tidy")

    assert_clean(load({"t.xlsx": write}, trained=load({"t.xlsx": write}, sheet="tidy")))


def test_the_schema_of_the_first_release_is_read(load):
    stored = {
        "kind": "table", "shape": [3], "features": HEADER[:3], "categories": {}, "columns": HEADER,
        "named": True, "label": "label", "cut": None, "stride": None, "any_length": False,
    }  # fmt: skip
    load(EUROPEAN)
    assert_clean(read(["table.csv"], schema=Schema.from_dict(stored), classes=sorted(set(Y))))


def test_a_small_csv_needs_no_heavy_library(load):
    load(CLEAN)
    code = "import sys, cellfab.host.data as d; d.read(['table.csv']); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pyarrow" in modules
    assert not {"sklearn", "numba", "scipy", "PIL", "clevercsv", "python_calamine"} & set(modules)


@pytest.mark.parametrize(
    ("what", "limit"),
    [("rows", 29), ("columns", 3), ("values", 119), ("classes", 2), ("bytes", 600)],
)
def test_limits(load, monkeypatch, what, limit):
    monkeypatch.setitem(errors.LIMITS, what, limit)
    with pytest.raises(ValueError, match=f"limit (of|is) {limit}"):
        load({"t.csv.gz": gzip.compress(CLEAN.encode())})


def test_the_source_of_labels_is_remembered(load):
    by_column = load("a,label\n" + "1.5,0\n2.5,1\n" * 3)
    with pytest.raises(ValueError, match="no labels"):
        load({"1.csv": "a\n1.5\n2.5\n"}, trained=by_column)
    files = {f"d/{name}.csv": CLEAN for name in ("dry", "wet")}
    by_name = load(files, label_from="name")
    assert load(files, trained=by_name).y.tolist() == ["dry"] * 30 + ["wet"] * 30


def test_a_column_that_is_empty_in_one_file_is_kept(load):
    data = load({"a.csv": "p,q,label\n" + "1.5,,x\n" * 5, "b.csv": "p,q,label\n2.5,7,y\n"})
    assert data.schema.features == ["p", "q"]
