from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression

from dragsim import DragsimWarning
from dragsim.inference.choosing.choose import _drawn
from dragsim.learn import choose, infer, read_data
from dragsim.weights import inclusion_chances


@pytest.fixture
def table():
    """The error grows with x. The first 100 rows have their y in rows.csv."""
    rng = np.random.default_rng(0)
    x = rng.exponential(size=1500).round(3)
    rows = pd.DataFrame({"id": [f"{k:04}" for k in range(1500)], "x": x})
    rows["y"] = (x * rng.normal(2, 1, 1500)).round(3)
    rows.assign(y=rows["y"][:100]).to_csv("rows.csv", index=False)
    return rows


def fill(path, table, every=1, **spelling):
    rows = pd.read_csv(path, dtype={"id": str}, **spelling)
    marked = rows.index[rows["to_label"] == 1][::every]
    rows.loc[marked, "y"] = table["y"][marked]
    rows.to_csv(path, index=False, **spelling)
    return rows


@given(st.lists(st.floats(0.01, 100), min_size=1, max_size=30), st.data())
def test_chances_are_proportional_up_to_1_and_sum_to_the_count(shape, data):
    shape, count = np.array(shape), data.draw(st.integers(1, len(shape)))
    q = inclusion_chances(shape, count)
    assert q.sum() == pytest.approx(count)
    assert q == pytest.approx(np.minimum(shape * (q / shape).max(), 1))
    assert len(set(_drawn(q, np.random.default_rng(0)))) == count


def test_each_row_is_drawn_with_its_chance():
    q, rng = np.array([0.1, 0.2, 0.7, 1.0, 0.5, 0.5]), np.random.default_rng(0)
    counts = np.bincount(np.concatenate([_drawn(q, rng) for _ in range(4000)]))
    assert counts / 4000 == pytest.approx(q, abs=0.025)


def test_rows_with_large_errors_and_reach_are_preferred(table):
    X, y = table[["x"]], table["y"]
    for_mean, for_slope = (
        choose(X[:100], y[:100], X[100:], count=200, terms=terms) for terms in (None, ["x"])
    )
    chosen = [table["x"][100 + one.rows].mean() for one in (for_mean, for_slope)]
    assert 1.2 * table["x"].mean() < chosen[0] < chosen[1]
    first = 100 / 1500
    q = (for_slope.probability - first) / (1 - first)
    assert q[100:].sum() == pytest.approx(200)
    assert np.corrcoef(q[:100], table["x"][:100])[0, 1] > 0.7  # the first rows get their q too


@pytest.mark.parametrize("spelling", [{}, {"sep": ";", "decimal": ","}])
def test_two_rounds_through_a_file(cli, table, spelling):
    table.assign(y=table["y"][:100]).to_csv("rows.csv", index=False, **spelling)
    cli("choose rows.csv --target y --term x --count 150 --out one.csv")
    one = fill("one.csv", table, **spelling)
    cli("choose one.csv --target y --term x --count 50 --out two.csv")
    two = fill("two.csv", table, **spelling)
    assert list(two)[3:-1] == [
        "to_label",
        "label_probability",
        "label_round",
        "earlier_probability",
    ]
    assert two[["id", "x"]].equals(table[["id", "x"]])
    assert (one["y"].count(), two["y"].count()) == (250, 300)
    assert (two["label_probability"] >= one["label_probability"]).all()
    assert two["label_probability"].sum() == pytest.approx(300, rel=0.03)

    result = infer(read_data("two.csv", "y"))
    ours = two.dropna()
    expected = np.average(ours["y"], weights=1 / ours["label_probability"])
    assert result["mean"].plain.estimate == pytest.approx(expected)
    assert result["mean"].low < table["y"].mean() < result["mean"].high
    assert list(result.data.X) == ["x"]
    assert "cannot follow a sampling design" in cli("assess two.csv --target y").stderr


def test_marked_rows_that_were_left_empty_get_a_warning(cli, table):
    cli("choose rows.csv --target y --count 100 --out next.csv")
    with pytest.warns(DragsimWarning, match="100 of the 100 rows marked"):
        found = infer(read_data("next.csv", "y"), predictor=LinearRegression())
    assert found["mean"].plain.estimate == pytest.approx(table["y"][:100].mean())
    fill("next.csv", table, every=2)
    assert "50 of the 100 rows marked" in cli("infer next.csv --target y --quiet").stderr


def test_bad_requests_are_refused_and_nothing_is_lost(cli, table):
    before = Path("rows.csv").read_text()
    line = "choose rows.csv --target y"
    assert "only 1,400 rows are left" in cli(f"{line} --count 1401 --out next.csv").stderr
    assert cli(f"{line} --count 10 --out rows.csv").exit_code == 2
    with pytest.raises(ValueError, match=r"rows\.csv"):
        choose(read_data("rows.csv", "y"), count=10).to_csv("rows.csv")
    assert Path("rows.csv").read_text() == before
