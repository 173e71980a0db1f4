"""Columns and arguments that would mislead `infer` are followed rightly, or get a warning."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from dragsim import DragsimWarning
from dragsim.learn import infer

pytestmark = pytest.mark.filterwarnings("error::dragsim.DragsimWarning")
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RNG.normal(size=300), "area": ["east", "north", "west"] * 100})
Y = 2 * ROWS["x"] + RNG.normal(size=300)
KNOWN = RNG.random(300) < 0.3
W = np.exp(0.5 * ROWS["x"])


def quick(*rows, **options):
    return infer(*rows, predictor=LinearRegression(), **options)


def words(result):
    return " ".join(str(result).split())


@pytest.mark.parametrize(
    ("y", "final"),
    [
        (Y, Y),
        (Y, 100 * Y + 3),
        (1.0 * (Y > 0), np.where(Y > 0, "pass", "fail")),
        (pd.cut(Y, [-99, -1, 1, 99]).astype(str), np.digitize(Y, [-1, 1])),
    ],
)
def test_a_column_filled_from_the_target_is_named(y, final):
    final = np.where(KNOWN, final, np.roll(final, 1))
    with pytest.warns(DragsimWarning, match="^final agrees with y in every labelled row"):
        quick(ROWS.assign(final=final), y.where(KNOWN).rename("y"))


def test_a_column_that_only_shares_the_targets_clusters_is_no_twin():
    house = np.repeat(np.arange(60), 5)
    size, income = np.random.default_rng(1).random((2, 60))[:, house]
    rows, y = pd.DataFrame({"size": size, "house": house}), np.where(house < 30, income, np.nan)
    assert "agrees with" not in words(quick(rows, y, cluster="house"))
    with pytest.warns(DragsimWarning, match="^final agrees with y"):
        quick(rows.assign(final=2 * income), y, cluster="house")


def test_a_series_is_matched_by_its_index():
    rows, y, w = (one.set_axis(1000 + one.index) for one in (ROWS, Y, W))
    found = quick(rows[KNOWN], y[KNOWN][::-1], rows[~KNOWN], weights=w)["mean"]
    assert found.plain.estimate == pytest.approx(np.average(Y[KNOWN], weights=W[KNOWN]))


def test_a_default_index_goes_by_position_with_a_warning():
    with pytest.warns(DragsimWarning, match="weights is matched with the rows by position"):
        found = quick(ROWS[KNOWN], Y[KNOWN], ROWS[~KNOWN], weights=W)["mean"]
    assert found.plain.estimate == pytest.approx(np.average(Y[KNOWN], weights=W[: KNOWN.sum()]))
    quick(ROWS[KNOWN], Y[KNOWN], ROWS[~KNOWN], weights=0 * W + 1)  # both readings agree


def test_clusters_numbered_within_strata():
    rows = ROWS.assign(psu=np.arange(300) // 3 % 2)
    with pytest.warns(DragsimWarning, match="values of psu recur in most strata of area"):
        quick(rows, Y.where(KNOWN), cluster="psu", strata="area")
    quick(
        rows.assign(psu=rows["area"] + rows["psu"].astype(str)),
        Y.where(KNOWN),
        cluster="psu",
        strata="area",
    )


def test_the_notes_name_the_reference_that_was_used():
    found = quick(ROWS, Y.where(KNOWN), terms=["area"], weights=1.0 * (ROWS["area"] != "east"))
    assert [one.name for one in found] == ["area=west", "(intercept)"]
    assert "against 'north'" in words(found)
    own = quick(ROWS, Y.where(KNOWN), terms="C(area, west)")
    assert "In the model, area has the reference 'west'" in words(own)


def test_a_plan_beyond_all_rows_says_so():
    found = quick(ROWS, Y.where(KNOWN), by="area", half_width=0.1)
    assert "more labels than the 300 rows" in words(found)
