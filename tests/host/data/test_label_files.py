"""A file of labels gives each sample its own label, however it is ordered and saved."""

import numpy as np
import pandas as pd
import pytest

Y = ["run", "sit", "walk"] * 3
SHUFFLED = [4, 0, 8, 2, 6, 1, 7, 5, 3]
TAKE = "aX,aY\n" + "".join(f"{t % 5}.5,{t % 3}.5\n" for t in range(20))
TABLE = pd.DataFrame({"a": [n * 7 % 10 + 0.5 for n in range(9)]})


@pytest.mark.parametrize(
    ("file", "header", "row"),
    [
        ("rec{n:02}", "file,label", "rec{n:02}.csv,{y}"),
        ("rec{n:02}", "file,label", "d\\rec{n:02}.csv,{y}"),
        ("rec{n:02}", "file,label", "rec{n:02}.wav,{y}"),
        ("rec{n:02}", "id,label", "{n},{y}"),
        ("rec{n:02}", "", "{y},rec{n:02}.csv"),
        ("rec{n:02}", "", "rec{n:02}.csv {y}"),
        ("rec.{n}a", "", "rec.{n}a,{y}"),
        ("{n}", ",file,label", "{row},{n}.csv,{y}"),
        ("{n}", ",id,label", "{row},{n},{y}"),
        ("take{n}/data", "path,label", "take{n}/data.csv,{y}"),
    ],
)
def test_files_are_found_by_path_name_or_number(load, file, header, row):
    files = {f"d/{file.format(n=n)}.csv": TAKE for n in range(9)}
    rows = [row.format(n=n, y=Y[n], row=index) for index, n in enumerate(SHUFFLED)]
    data = load(files | {"y.csv": "\n".join([header, *rows]).strip()}, "d", labels="y.csv")
    assert data.y.tolist() == Y
    assert "label: from y.csv, by the files' names" in data.notes


def test_one_file_finds_its_label_and_predict_passes_over_the_list(load):
    files = {f"d/rec{n}.csv": TAKE for n in range(9)}
    files["d/labels.csv"] = "".join(f"rec{n}.csv,{Y[n]}\n" for n in SHUFFLED)
    trained = load(files, labels="d/labels.csv")
    assert load({}, "d/rec1.csv", trained=trained, labels="d/labels.csv").y.tolist() == ["sit"]
    assert len(load({}, "d", trained=trained, labelled=False)) == 9


def test_rows_are_found_by_their_ids(load):
    labels = pd.Series(Y, name="label")[SHUFFLED]
    files = {"x.csv": TABLE.to_csv(index_label="id"), "y.csv": labels.to_csv(index_label="id")}
    assert load(files, "x.csv", labels="y.csv").y.tolist() == Y


def test_the_index_of_a_label_for_each_row_names_no_file(load):
    files = {f"d/{n}.csv": TABLE[3 * n : 3 * n + 3].to_csv(index=False) for n in range(3)}
    files["y.csv"] = pd.Series(Y, name="label").to_csv()
    assert load(files, "d", labels="y.csv", kind="table").y.tolist() == Y


CODES = [0, 1, 2] * 3
SAVES = {
    "dummies": (pd.get_dummies(Y).to_csv(index=False), Y),
    "dummies and an index": (pd.get_dummies(Y).astype(int).to_csv(), Y),
    "savetxt": (lambda path: np.savetxt(path, np.eye(3)[CODES]), CODES),
    "a series with no name": (pd.Series(CODES).to_csv(index=False), CODES),
}


@pytest.mark.parametrize("name", SAVES)
def test_labels_as_pandas_and_numpy_save_them(load, name):
    files = {"x.csv": TABLE.to_csv(index=False), "y.csv": SAVES[name][0]}
    assert load(files, "x.csv", labels="y.csv").y.tolist() == SAVES[name][1]
