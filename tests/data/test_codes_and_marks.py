"""A cell that may be a gap or a value is refused in the target, and an ordinary one is not."""

import numpy as np
import pandas as pd
import pytest

from dragsim import InputError
from dragsim.data.coding.gap_codes import codes_in
from dragsim.learn import assess, finite_selection, infer, read_data

RNG = np.random.default_rng(0)
SCALE = [1, 2, 3, 4, 5] * 19
NORMAL = list(RNG.normal(50, 10, 95))
INCOMES = list(RNG.lognormal(10, 1, 95).round())


def target_of(cells, empty=20, **options):
    y = [*cells, *[""] * empty]
    rows = pd.DataFrame({"x": np.random.default_rng(1).random(len(y)).round(4), "y": y})
    rows.to_csv("rows.csv", index=False)
    return read_data("rows.csv", "y", **options).y


@pytest.mark.parametrize(
    ("values", "codes"),
    [
        (NORMAL, [-999]),
        (NORMAL, [-999, -998]),
        (NORMAL, [-999, 9999]),
        (NORMAL, [999.9]),
        (NORMAL, [-32768] * 3),
        (SCALE, [-99]),
        (SCALE, [-9, -8, -7]),
        (SCALE, [77, 88, 99]),
        (SCALE, [8, 9, 9]),
        (SCALE, [-1] * 3),
        ([0, 1] * 40, [9] * 5),
        (INCOMES, [-9, -9]),
        (INCOMES, [9_999_999]),
    ],
)
def test_a_code_for_a_gap_is_refused_until_it_is_explained(values, codes):
    assert set(codes_in(pd.Series([*values, *codes]))) == set(codes)
    with pytest.raises(InputError, match=r'`missing`.*assume="values"'):
        target_of([*values, *codes])
    assert len(target_of([*values, *codes], missing=codes)) == len(values)
    assert len(target_of([*values, *codes], assume="values")) == len(values) + len(codes)


@pytest.mark.parametrize(
    "values",
    [
        np.minimum(INCOMES, 99_999),
        np.minimum(RNG.integers(18, 110, 200), 99),
        [*INCOMES, 3e8],
        [-1, 0, 1] * 30,
        [-1, 1] * 30,
        [-1, 0, 1, 2, 3, 4] * 9,
        [0, 33, 66, 99] * 9,
        [1, 3, 5, 7, 9] * 9,
        [1, 2, 4, 8] * 9,
        [0] * 80 + [1] * 12 + [2] * 5 + [3, 9, 9],
        [0] * 50 + list(range(1000, 1050)),
        [9, 99, 100, 101] * 9,
    ],
)
def test_heavy_tails_top_codes_and_scales_pass(values):
    assert codes_in(pd.Series(values)) == []


def test_heavy_tailed_counts_seldom_look_like_codes():
    counts = np.floor(np.random.default_rng(0).lognormal(1, 1.5, size=(2000, 100)))
    assert np.mean([bool(codes_in(pd.Series(one))) for one in counts]) < 0.002


def test_a_code_is_refused_in_a_term_and_harmless_elsewhere():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=300), "age": rng.integers(1, 6, 300)})
    rows.loc[::20, "age"] = -99
    X, y, U = rows[:100], rng.normal(size=100), rows[100:]
    for call in (
        lambda: infer(X, y, U, terms=["age"]),
        lambda: infer(X, y, U, terms="x * age"),
        lambda: assess(X, y, U),
        lambda: finite_selection(X, y),
    ):
        with pytest.raises(InputError, match="the term 'age' has -99"):
            call()
    assert len(infer(X, y, U, terms="x + C(age)").estimates) == 7
    assert infer(X, y, U, terms=["age"], assume="values").assumed == ("values",)


@pytest.mark.parametrize("mark", ["none", "Nil", "-", "—"])
def test_a_mark_that_may_be_zero(mark):
    cells = [mark, 1, 2] * 33
    with pytest.raises(InputError, match=f"'{mark}' may be a gap or 0"):
        target_of(cells)
    assert target_of(cells, assume="values").mean() == 1
    for y in (
        target_of(cells, missing=mark),
        target_of(cells, 0),
        target_of(cells, 0, assume="values"),
    ):
        assert y.mean() == 1.5


def test_na_is_a_gap_among_numbers_and_may_be_a_class():
    assert target_of(["NA", 1, 2] * 33).mean() == 1.5
    cells = ["NA", "EU", "AS"] * 33
    with pytest.raises(InputError, match="'NA' may be a gap or a class"):
        target_of(cells)
    assert (
        list(target_of(cells, assume="values")) == list(target_of(cells, categorical="y")) == cells
    )
    assert set(target_of(cells, 0)) == set(target_of(cells, missing="NA")) == {"EU", "AS"}


def test_a_percent_sign_in_only_some_cells():
    with pytest.raises(InputError, match="'51' has no %, unlike '48%'"):
        target_of(["48%", "51"] * 9)
    assert set(target_of(["48%", "0.51"] * 9, assume="values")) == {0.48, 0.51}
    assert set(target_of(["48%", "0"] * 9)) == {0.48, 0}
