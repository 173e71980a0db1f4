"""Headers, quotes, guesses and limits: no row vanishes, and no guess goes unnamed."""

import csv
import gzip
import os
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from dragsim.data.files import formats, sheet
from dragsim.learn import read_data

BODY = [f"{i * 3 % 17}.25,{i % 5},{'' if i % 2 else i}" for i in range(20)]


@pytest.mark.parametrize("separator", ",;\t")
def test_stray_quotes_never_swallow_rows(read_column, separator):
    cells = ["oak", "elm"] * 10
    cells[5] = '"tall one'
    cells[15] = 'girth 12"'
    with pytest.raises(ValueError, match="a quote opens in row 7 and closes in row 17"):
        read_column(cells, separator)


def test_a_cell_of_several_lines_is_noted_and_later_rows_keep_their_numbers(read_column):
    data = read_column(["oak", '"elm,\nred"', "oak"])
    assert "a quote opens in row 3 and closes in row 4" in " ".join(data.notes)
    assert data.frame.index.get_level_values("row").tolist() == [2, 3, 5]


def test_a_list_that_looks_like_a_number_is_named(read_column):
    cells = ['"1,3"', "2", '"2,3"', "1"] * 5
    assert "Read '1,3' in c as 1.3" in " ".join(read_column(cells).notes)
    assert "c=2,3" in read_column(cells, categorical="c").X


def test_currencies_are_not_mixed_in_a_column_or_across_files(read_column):
    with pytest.raises(ValueError, match=r"row 3.*'€17' is in another currency than '\$10'"):
        read_column(["$10", "€17"])
    data = read_column(["$10", "17 USD"])
    assert data.X["c"].tolist() == [10, 17]
    with pytest.raises(ValueError, match=r"numbers in \$"):
        data.transform(pd.DataFrame({"x": [1], "c": ["€3"]}))


@pytest.mark.parametrize("mark", ["NA", "-", "null", "?"])
def test_any_mark_for_a_gap_can_be_a_category(read_lines, read_column, mark):
    lines = ["x,y"] + [f"{i * 3 % 41}.25,{(mark, 'EU', 'AS', '')[i % 4]}" for i in range(40)]
    assert set(read_lines(lines, categorical="y").y) == {mark, "EU", "AS"}
    only_gap = [line for line in lines if not line.endswith(",")]
    assert "name its column in `categorical`" in " ".join(read_lines(only_gap).notes)
    assert mark in set(read_column([mark, "EU", "AS"], categorical="c").frame["c"])


def test_na_still_marks_the_unlabelled_rows_of_a_categorical_target(read_lines):
    lines = ["x,y"] + [f"{i * 3 % 41}.25,{('NA', '1', '2')[i % 3]}" for i in range(12)]
    assert len(read_lines(lines, categorical="y").X_unlabeled) == 4


def test_a_guessed_encoding_is_named():
    Path("old.csv").write_bytes("city,y\nKöln,1\nOslo,2\nOslo,\n".encode("cp1252"))
    assert "read as windows-1252; `encoding`" in " ".join(read_data("old.csv", "y").notes)


def test_a_row_of_units_is_skipped_with_a_note(read_lines):
    data = read_lines(["x,z,y", "cm,,kg", *BODY])
    pd.testing.assert_frame_equal(data.X, read_lines(["x,z,y", *BODY]).X)
    assert "skipped row 2 as part of the header" in " ".join(data.notes)
    with pytest.raises(ValueError, match="give `header_rows=2`"):
        read_lines(["x,z,y", "cm,,", *BODY])
    assert len(read_lines(["x,z,y", "cm,,", *BODY], header_rows=2).X) == 10


@pytest.mark.parametrize(
    "extra", [["Do you cycle?,Do you swim?"], ["Cycle?,Swim?", "{QID1},{QID2}"]]
)
def test_a_surveys_questions_are_not_answers(read_lines, extra):
    answers = [f"{'Often' if i % 3 else 'Never'},{('Yes', '', 'No', '')[i % 4]}" for i in range(40)]
    assert set(read_lines(["Q1,y", *extra, *answers]).y) == {"Yes", "No"}


@pytest.mark.parametrize("separator", " \t,")
def test_row_names_from_r(read_lines, separator):
    rows = [f'"{i + 1}",{i * 3 % 17}.25,{i if i % 2 else "NA"}' for i in range(12)]
    data = read_lines([line.replace(",", separator) for line in ['"x","y"', *rows]])
    assert data.X.to_dict("list") == {"x": [i * 3 % 17 + 0.25 for i in range(1, 12, 2)]}


def test_a_file_without_a_header(read_lines):
    with pytest.raises(ValueError, match="give `header_rows=0`"):
        read_lines(BODY)
    data = read_lines(BODY, target="column 3", header_rows=0)
    assert (list(data.X), len(data.X) + len(data.X_unlabeled)) == (["column 1", "column 2"], 20)


def test_repeated_names_matter_only_if_they_are_used(read_lines):
    lines = ["x,Total,Total,y"] + [f"{i * 3 % 17}.25,{row}" for i, row in enumerate(BODY)]
    assert list(read_lines(lines, ignore="total").X) == ["x"]
    assert list(read_lines(lines, features=np.array(["x"])).X) == ["x"]
    with pytest.raises(ValueError, match="two columns are called 'Total'"):
        read_lines(lines)


def test_a_huge_cell_is_read_and_the_csv_module_is_left_as_it_was(read_column):
    before = csv.field_size_limit()
    assert len(read_column(["x" * 200_000, "y"], ignore="c").X) == 2
    assert csv.field_size_limit() == before


@pytest.mark.parametrize(
    ("content", "message"),
    [(b"1" * 4_000_000, "a line longer than"), (b"1,2,3\n" * 600_000, "limit of 100,000 cells")],
    ids=["line", "cells"],
)
def test_a_file_past_a_limit_is_refused_before_it_is_decoded(monkeypatch, content, message):
    monkeypatch.setattr(formats, "MAX_LINE_BYTES", 2_000_000)
    monkeypatch.setattr(sheet, "MAX_CELLS", 100_000)
    monkeypatch.setattr(formats, "UnicodeDammit", None)
    Path("big.gz").write_bytes(gzip.compress(content))
    with pytest.raises(ValueError, match=message):
        read_data("big.gz", "y")


def test_a_pipe_is_read():
    reading, writing = os.pipe()
    os.write(writing, "\n".join(["x,z,y", *BODY]).encode())
    os.close(writing)
    assert len(read_data(f"/dev/fd/{reading}", "y").X) == 10
    os.close(reading)


def test_parquet_gives_what_csv_gives_or_says_what_to_install(monkeypatch):
    frame = pd.DataFrame(
        {
            "x": [1.234, 5.678, np.nan, 2.0],
            "day": pd.date_range("2021-03-01 10:00", periods=4, tz="Europe/Oslo"),
            "kind": ["a", "b", "a", None],
            "y": [1, 2, 3, None],
        }
    )
    frame.to_csv("rows.csv", index=False)
    frame.to_parquet("rows.parquet")
    for ours, theirs in zip(
        read_data("rows.parquet", "y"), read_data("rows.csv", "y"), strict=True
    ):
        assert ours.equals(theirs)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(ImportError, match="pip install pyarrow"):
        read_data("rows.parquet", "y")
