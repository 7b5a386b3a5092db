import csv

import numpy as np
import pytest

from hemalum.errors import InputError
from hemalum.io import text
from hemalum.io.tables import read_sheet, write_columns, write_rows


def sheet(tmp_path, content):
    (tmp_path / "a.csv").write_bytes(content.encode())
    return read_sheet(tmp_path / "a.csv", ["x", "y"])


@pytest.mark.parametrize(
    "content",
    [
        "x,y,class\n1234.5,2,é\n",
        "\ufeffX , Y,Class\r\n1234.5, 2 ,é\r\n,,\r\n\r\n",
        "sep=;\nx;y;class\n1234,5;2;é",
        "x;y;class\n1.234,5;2;é",
        'x,y,class\n"1,234.5",2,é',
        'x,y,class\n"1234,5",2,é',
        "Marks, by hand\n\n\tclass\ty\tx\t\n\té\t2\t1 234.5\t\n\tclass\ty\tx\t\n",
        "x,y,class,note\r1.2345E+03,2.0,é\r",
    ],
)
def test_tables_as_spreadsheets_save_them(tmp_path, content):
    found = sheet(tmp_path, content)
    assert (found.numbers("x"), found.numbers("y")) == ([1234.5], [2])
    assert found.columns["class"] == ["é"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("x;y\n1,234;2", "line 2.*thousands or a fraction"),
        ("x;y\n1.234;2", "thousands or a fraction"),
        ("x,y\n1,5,2,5", "4 cells under 2"),
        ("x,y\n1,2\nnan,3", "line 3.*not a number"),
        ("x,y\n,3", "not a number"),
        ("x,y,X\n1,2,3", "two columns"),
        ("1,2\n3,4", "header row"),
        ('x,y,note\n1,2,"open\n3,4,b\n', "not a CSV table"),
    ],
)
def test_ambiguous_tables_are_refused(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        sheet(tmp_path, content).numbers("x")


def test_other_encodings_and_huge_files_are_refused(tmp_path, monkeypatch):
    (tmp_path / "b.csv").write_bytes("x,y\n1,2".encode("utf-16"))
    with pytest.raises(InputError, match="CSV UTF-8"):
        read_sheet(tmp_path / "b.csv", ["x"])
    monkeypatch.setattr(text, "MAX_TEXT_BYTES", 5)
    with pytest.raises(InputError, match="holds more than"):
        sheet(tmp_path, "x,y\n1,2")


def test_both_writers_keep_text_as_text(tmp_path):
    names, values = ["=1+1", 'a,"b"]\n[c', "-", "é"], [-1.5, np.nan, 2.0, 1e-9]
    columns = {"name": np.array(names), "value": np.float32(values), "n": np.arange(4)}
    rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    write_columns(tmp_path / "a.csv", list(columns), [columns])
    write_rows(tmp_path / "b.csv", list(columns), rows)
    for path in tmp_path.iterdir():
        with path.open(encoding="utf-8", newline="") as file:
            written = list(csv.reader(file))
        assert written[1:3] == [["'=1+1", "-1.5", "0"], [names[1], "", "1"]]
        assert read_sheet(path, ["name"]).columns["name"] == names
