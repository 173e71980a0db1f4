import datetime
import decimal
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from dragsim import DragsimWarning
from dragsim.data.gathering import gathered
from dragsim.learn import KuLSIF


def test_titles_are_free_text_in_files_and_frames(read_column):
    titles = [f"The {a}{b} story" for a in "abcdefghij" for b in "abcdefghij"]
    titles[10] = "1984"
    assert list(read_column(titles).X) == ["x"]
    assert len(read_column(titles, features="c").X.columns) == 50
    frame = pd.DataFrame({"x": np.arange(100.0) % 7, "title": titles})
    assert list(gathered(frame[:50], np.arange(50), frame[50:]).X) == ["x"]


def test_rare_categories_form_one_of_their_own(read_column):
    cells = [f"k{i:02}" for i in range(50)] * 6 + ["rare", "rarer"]
    X = read_column(cells).X
    assert X["c=(other)"].tolist() == [0] * 300 + [1, 1]
    assert "c=k00" not in X


@pytest.mark.parametrize(("first", "columns"), [(5, ["c=b", "c=c"]), (4, ["c=a", "c=b"])])
def test_the_reference_needs_five_labelled_rows(read_column, first, columns):
    assert list(read_column(["a"] * first + ["b"] * 6 + ["c"] * 9).X)[1:] == columns


def test_an_indicator_never_overwrites_a_column(read_lines):
    lines = ["g,g=b,y"] + [f"{'ab'[i % 2]},{i * i},{i if i < 12 else ''}" for i in range(14)]
    X = read_lines(lines).X
    assert X["g=b"].tolist() == [i * i for i in range(12)]
    assert X["g=b'"].tolist() == [0, 1] * 6


LINES = [
    "id;size;city;day;y",
    "7;1,5;Köln;25/12/2021;1",
    "9;2,5;Oslo;26/12/2021;2",
    "",
    "8;;Köln;27/12/2021;",
]


def test_the_users_own_columns_and_each_rows_place(read_lines):
    data = read_lines(LINES)
    assert list(data.frame) == ["id", "size", "city", "day", "y"]
    assert data.frame["city"].to_dict() == {("rows.csv", 2): "Köln", ("rows.csv", 3): "Oslo"}
    assert data.frame_unlabeled["id"].to_dict() == {("rows.csv", 5): "8"}


@pytest.mark.filterwarnings("error")
def test_a_later_file_or_frame_is_read_as_the_first_was(read_lines):
    data = read_lines(LINES)
    Path("later.csv").write_text("DAY;City;size\n01/02/1970;OSLO;1,250\n", encoding="utf-8")
    expected = pd.DataFrame({"size": [1.25], "city=Oslo": [1.0], "day": [31.0]})
    pd.testing.assert_frame_equal(data.transform("later.csv"), expected)
    cells = {"size": [1.25], "city": ["Oslo"], "day": ["01/02/1970"]}
    for frame in (pd.DataFrame(cells), pl.DataFrame(cells), pa.table(cells)):
        pd.testing.assert_frame_equal(data.transform(frame), expected)
    assert data.transform(data.frame).reset_index(drop=True).equals(data.X)


def test_unseen_categories_gaps_and_absent_columns_are_named(read_lines):
    data = read_lines(LINES)
    later = pd.DataFrame({"size": [np.nan], "city": ["Bern"], "day": ["2021-01-01"]})
    with pytest.warns(DragsimWarning) as caught:
        assert data.transform(later).iloc[0, :2].tolist() == pytest.approx([2, np.nan], nan_ok=True)
    assert ["1 gap in size" in str(caught[0].message), "'Bern'" in str(caught[1].message)] == [
        True
    ] * 2
    with pytest.raises(ValueError, match="'city', which is not a column"):
        data.transform(later.drop(columns="city"))
    with pytest.raises(ValueError, match="does not match the numbers"):
        data.transform(later.assign(size="large"))


DAYS = pd.Series(pd.date_range("2020-01-01", periods=200, freq="MS")).sample(frac=1, random_state=0)
SIZES = pd.Series(np.random.default_rng(0).integers(999, size=200) / 8)


def weights(frame):
    return KuLSIF().fit(frame[:60], X_unlabeled=frame[60:]).weights_


@pytest.mark.parametrize(
    ("plain", "other"),
    [
        (DAYS, DAYS.dt.date),
        (DAYS, DAYS.dt.to_period("M")),
        (DAYS, DAYS.astype(pd.ArrowDtype(pa.date32()))),
        (DAYS, DAYS.dt.tz_localize("UTC").astype(object)),
        (SIZES, SIZES.map(decimal.Decimal)),
        (
            SIZES,
            SIZES.map(
                lambda size: (datetime.datetime.min + datetime.timedelta(minutes=size)).time()
            ),
        ),
        (SIZES, SIZES.map(lambda size: datetime.timedelta(days=size)).astype(object)),
    ],
)
def test_equal_values_code_equally(plain, other):
    np.testing.assert_allclose(
        weights(other.to_frame("c")), weights(plain.to_frame("c")), atol=1e-9
    )


def test_polars_and_arrow_code_as_pandas_does():
    cells = {
        "day": DAYS.dt.date.tolist(),
        "size": SIZES.tolist(),
        "kind": ["a", None, "b", "a"] * 50,
    }
    for frame in (pl.DataFrame(cells), pa.table(cells)):
        np.testing.assert_allclose(weights(frame), weights(pd.DataFrame(cells)))


@pytest.mark.parametrize(
    "other", [lambda c: c.astype(float).astype("category"), lambda c: c, lambda c: c.astype(str)]
)
def test_equal_categories_of_different_types_match(other):
    codes = pd.Series(np.arange(60) % 3)
    ours = pd.DataFrame({"c": codes[:30].astype("category")})
    theirs = pd.DataFrame({"c": other(codes)})
    np.testing.assert_allclose(KuLSIF().fit(ours, X_unlabeled=theirs).weights_, 1)
    assert gathered(ours, np.arange(30), theirs).X.shape[1] == 2
