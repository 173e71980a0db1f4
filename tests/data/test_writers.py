"""Workbooks and Parquet files as particular programs write them."""

import datetime

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from dragsim import InputError
from dragsim.learn import read_data

X = np.arange(40.0) ** 2 % 17
Y = [k * 7.0 % 11 for k in range(25)] + [None] * 15


@pytest.mark.parametrize("engine", ["xlsxwriter", "openpyxl"])
def test_formulas_that_were_never_calculated_are_refused(engine):
    rows = pd.DataFrame({"x": X, "twice": [f"=A{k + 2}*2" for k in range(40)], "y": Y})
    rows.to_excel("rows.xlsx", index=False, engine=engine)
    with pytest.raises(InputError, match=r"row 2, column 'twice'.*is a formula"):
        read_data("rows.xlsx", "y")
    assert read_data("rows.xlsx", "y", ignore="twice").X["x"].tolist() == X[:25].tolist()


def test_a_formula_that_was_saved_with_its_value_may_be_0():
    with pd.ExcelWriter("rows.xlsx", engine="xlsxwriter") as writer:
        pd.DataFrame({"x": X, "y": Y}).to_excel(writer, index=False)
        for row, value in enumerate(X, 1):
            writer.sheets["Sheet1"].write_formula(row, 0, f"={value}", value=value)
    assert read_data("rows.xlsx", "y").X["x"].tolist() == X[:25].tolist()


def test_sparks_last_day():
    ends = [datetime.datetime(2020, 1, 1 + k % 9) for k in range(39)] + [
        datetime.datetime(9999, 12, 31)
    ]
    table = pa.table({"end": pa.array(ends, pa.timestamp("us")), "y": Y})
    pq.write_table(table, "rows.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    days = (datetime.date(9999, 12, 31) - datetime.date(1970, 1, 1)).days
    assert read_data("rows.parquet", "y").X_unlabeled["end"].iloc[-1] == days


@pytest.mark.parametrize("ignore", [None, ["tags", "point"]])
@pytest.mark.parametrize("by_pandas", [False, True])
def test_lists_and_records_in_parquet(ignore, by_pandas):
    tags = pa.array([list(range(k % 3)) if k % 7 else None for k in range(40)])
    table = pa.table({"x": X, "tags": tags, "point": [{"a": k % 2} for k in range(40)], "y": Y})
    if by_pandas:
        table.to_pandas(types_mapper=pd.ArrowDtype).to_parquet("rows.parquet")
    else:
        pq.write_table(table, "rows.parquet")
    data = read_data("rows.parquet", "y", ignore=ignore)
    assert data.X["x"].tolist() == X[:25].tolist()
    assert ("tags=[0]" in data.X) == (ignore is None)


def test_a_repeated_name_in_parquet_is_the_cause_that_is_given():
    pq.write_table(pa.table([X, X + 1, X * 2, Y], names=["a", "a", "x", "y"]), "rows.parquet")
    with pytest.raises(InputError, match="two columns are called 'a'"):
        read_data("rows.parquet", "y")
    assert list(read_data("rows.parquet", "y", ignore="a").X) == ["x"]
