"""Columns and arguments that would mislead `infer` are followed rightly, or are refused."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from dragsim import InputError
from dragsim.learn import assess, choose, infer, predict, read_data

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
def test_a_column_filled_from_the_target_is_left_out(y, final):
    rows = ROWS.assign(final=np.where(KNOWN, final, np.roll(final, 1)))
    y = y.where(KNOWN).rename("y")
    found = quick(rows, y)
    assert [one.estimate for one in found] == [one.estimate for one in quick(ROWS, y)]
    for text in (words(found), found.to_csv(), found.to_json(), found.to_latex()):
        assert "final agrees with y in every labelled row" in text
    assert "final" in quick(rows, y, assume="blind").data.coding.columns[-1].name
    for use in ({"by": "final"}, {"terms": ["final"]}, {"terms": "x + I(final == 1)"}):
        with pytest.raises(InputError, match='assume="blind"'):
            quick(rows, y, **use)


def test_without_another_column_each_command_takes_its_safe_course():
    good = 1.0 * (Y > 0)
    rows, y = pd.DataFrame({"judge": good}), good.where(KNOWN).rename("y")
    found = quick(rows, y)["mean"]
    assert (found.estimate, found.high) == (pytest.approx(y.mean()), found.plain.high)
    assert found.se > 1.5 * quick(rows, y, assume="blind")["mean"].se
    assert quick(rows, y, quantile=0.3)["quantile"].rho_effective == 1
    assert np.ptp(choose(rows, y, count=20).probability) < 1e-12
    rows.assign(y=y).to_csv("rows.csv", index=False)
    data = read_data("rows.csv", "y")
    assert list(data.X) == ["judge"]
    for call in (assess, predict, lambda data: infer(data, strata="judge")):
        with pytest.raises(InputError, match='assume="blind"'):
            call(data)
    known = predict(read_data("rows.csv", "y", assume="blind"))
    assert (known.predicted.astype(float).to_numpy() == good[~KNOWN]).all()
    assert known.to_csv().endswith(",blind\n")


@pytest.mark.parametrize("command", ["infer", "assess --bags 2", "choose --count 9 --out next.csv"])
def test_rows_pasted_in_twice(cli, command):
    rows = ROWS.assign(y=Y.where(KNOWN))
    pd.concat([rows, rows[KNOWN]]).to_csv("rows.csv", index=False)
    assert "give --assume independent" in " ".join(
        cli(f"{command} rows.csv --target y").stderr.split()
    )
    assert (
        "Assumed (independent)" in cli(f"{command} rows.csv --target y --assume independent").stdout
    )


def test_a_column_that_only_shares_the_targets_clusters_is_no_twin():
    house = np.repeat(np.arange(60), 5)
    size, income = np.random.default_rng(1).random((2, 60))[:, house]
    rows, y = pd.DataFrame({"size": size, "house": house}), np.where(house < 30, income, np.nan)
    assert "agrees with" not in words(quick(rows, y, cluster="house"))
    assert "final agrees with y" in words(quick(rows.assign(final=2 * income), y, cluster="house"))


def test_a_series_is_matched_by_its_index():
    rows, y, w = (one.set_axis(1000 + one.index) for one in (ROWS, Y, W))
    found = quick(rows[KNOWN], y[KNOWN][::-1], rows[~KNOWN], weights=w)["mean"]
    assert found.plain.estimate == pytest.approx(np.average(Y[KNOWN], weights=W[KNOWN]))


def test_an_index_and_an_order_that_disagree_are_refused():
    X, y, U = ROWS[KNOWN], Y[KNOWN], ROWS[~KNOWN]
    again = X.sample(frac=1, replace=True, random_state=0)
    for rows, design in [
        ((X, y, U), {"weights": W}),
        ((X.sort_values("x")[1:], y[1:], U), {}),
        ((X.set_axis(X.index // 9).sort_values("x"), y.set_axis(y.index // 9), U), {}),
        ((again, y, U), {}),
    ]:
        with pytest.raises(InputError, match=r"reindex.*to_numpy"):
            quick(*rows, **design)


def test_indexes_that_leave_no_doubt_go_by_position():
    X, y, U = ROWS[KNOWN], Y[KNOWN], ROWS[~KNOWN]
    weights = pd.concat([W[KNOWN], W[~KNOWN]], ignore_index=True)
    expected = quick(X, y.to_numpy(), U, weights=weights.to_numpy())["mean"].estimate
    counted = X.reset_index(drop=True), y, U.reset_index(drop=True)
    assert quick(*counted, weights=weights)["mean"].estimate == expected
    one_other = y.rename({y.index[3]: -1})
    assert quick(X, one_other, U, weights=weights.to_numpy())["mean"].estimate == expected
    quick(X, y, U, weights=0 * W + 1)  # both readings agree


def test_clusters_numbered_within_strata():
    rows = ROWS.assign(psu=np.arange(300) // 3 % 2)
    joined = rows.assign(psu=rows["area"] + rows["psu"].astype(str))
    y, design = Y.where(KNOWN).rename("y"), {"cluster": "psu", "strata": "area"}
    with pytest.raises(InputError, match=r"recur in most strata of area.*nested.*crossed"):
        quick(rows, y, **design)
    nested, crossed = (
        quick(rows, y, **design, assume=word)["mean"] for word in ("nested", "crossed")
    )
    assert nested == quick(joined, y, **design)["mean"] != crossed
    for word, clusters in (("nested", 6), ("crossed", 2)):  # choose's file keeps the answer
        frame = choose(rows, y, count=20, **design, assume=word).frame
        filled = frame.pop("y").mask(frame["to_label"] == 1, Y).astype(float)
        assert quick(frame, filled).sampled.sampling.seen.sum() == clusters


def test_the_notes_name_the_reference_that_was_used():
    found = quick(ROWS, Y.where(KNOWN), terms=["area"], weights=1.0 * (ROWS["area"] != "east"))
    assert [one.name for one in found] == ["area=west", "(intercept)"]
    assert "against 'north'" in words(found)
    own = quick(ROWS, Y.where(KNOWN), terms="C(area, west)")
    assert "In the model, area has the reference 'west'" in words(own)


def test_a_plan_beyond_all_rows_says_so():
    found = quick(ROWS, Y.where(KNOWN), by="area", half_width=0.1)
    assert "more labels than the 300 rows" in words(found)
