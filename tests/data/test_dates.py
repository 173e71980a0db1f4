import pandas as pd
import pytest


def times(data):
    return [str(time).removesuffix("+00:00").removesuffix(" 00:00:00") for time in data.frame["c"]]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["15/03/50", "15/03/89"], ["1950-03-15", "1989-03-15"]),
        (["15/03/25", "15/03/57", "15/03/89"], ["1925-03-15", "1957-03-15", "1989-03-15"]),
        (["12/31/98", "01/15/04"], ["1998-12-31", "2004-01-15"]),
        (["98/12/31", "04/01/15"], ["1998-12-31", "2004-01-15"]),
        (["14/03/21", "31/12/21", "02/01/21"], ["2021-03-14", "2021-12-31", "2021-01-02"]),
        (["2002 Apr", "2003 May"], ["2002-04-01", "2003-05-01"]),
        (["01.02.2021", "03.04.2021"], ["2021-02-01", "2021-04-03"]),
        (["15MAR2021", "01jan1960"], ["2021-03-15", "1960-01-01"]),
        (
            ["15MAR2021:13:45:00", "16mar2021 01:02:03"],
            ["2021-03-15 13:45:00", "2021-03-16 01:02:03"],
        ),
        (["Mon 1st March 2021", "Sept 2 2021"], ["2021-03-01", "2021-09-02"]),
        (
            ["2021m3", "2021q4", "2020-01", "Feb 2019"],
            ["2021-03-01", "2021-10-01", "2020-01-01", "2019-02-01"],
        ),
        (
            ["2021/03/01 1:00:00 PM GMT+2", "2021-03-01T13:00:00-05:30"],
            ["2021-03-01 11:00:00", "2021-03-01 18:30:00"],
        ),
        (
            ["2021-01-05 12:10 AM EST", "2021-07-05 12:10 EDT"],
            ["2021-01-05 05:10:00", "2021-07-05 16:10:00"],
        ),
        (["2021-01-05T08:00:00.250Z", "2021-01-06"], ["2021-01-05 08:00:00.250000", "2021-01-06"]),
    ],
)
def test_dates_as_people_and_programs_write_them(read_column, cells, expected):
    assert times(read_column(cells)) == expected


@pytest.mark.parametrize(
    "cells", [["21/03/01", "21/03/14", "21/04/28"], ["20/01/01", "21/02/01", "22/03/01"]]
)
def test_years_in_first_place_are_not_taken_for_days(read_column, cells):
    with pytest.raises(ValueError, match='`dates="ymd"`'):
        read_column(cells)
    assert times(read_column(cells, dates="ymd"))[0] == "20" + cells[0].replace("/", "-")


def test_a_column_has_one_order(read_column):
    with pytest.raises(ValueError, match=r"row 4.*'12/25/2021' is not a valid date in the order"):
        read_column(["25/12/2021", "26/12/2021", "12/25/2021"])


def test_an_unknown_zone_names_a_remedy(read_column):
    with pytest.raises(ValueError, match=r"row 2.*Write its offset"):
        read_column(["2021-01-05 12:10 IST", "2021-01-06 12:10 IST"])


def test_the_notes_show_how_a_cell_was_read(read_column):
    notes = " ".join(read_column(["15/03/50", "15/03/89"]).notes)
    assert "'15/03/50' is 15 March 1950, and the years run from 1950 to 1989" in notes


def test_clock_times_are_hours(read_column):
    data = read_column(["07:45:00", "1:30 PM", "12:00 am", "30:06"])
    assert data.X["c"].tolist() == [7.75, 13.5, 0, 30.1]


def test_a_placeholder_date_is_pointed_out_and_can_be_a_gap(read_column):
    cells = [f"2023-01-{day:02}" for day in range(1, 20)] + ["9999-12-31"]
    if pd.__version__ >= "3":  # earlier versions refuse it, with its row
        assert "Check the value 9999-12-31 in c" in " ".join(read_column(cells).notes)
    assert read_column(cells, missing="9999-12-31").frame["c"].isna().sum() == 1
