"""`infer` follows what `choose` recorded in its file, and refuses rows that contradict it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from dragsim import DragsimWarning, InputError
from dragsim.learn import choose, infer, read_data

pytestmark = pytest.mark.filterwarnings("error::dragsim.DragsimWarning")
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RNG.exponential(size=600), "class room": np.arange(600) // 5})
ROWS["band"] = np.where(ROWS["x"] > 1, "high", "low")
Y = ROWS["x"] * RNG.normal(2, 1, 600)
PILOT = Y.where(Y.index < 60).rename("y")
QUICK = {"predictor": LinearRegression()}


def chosen(rows=ROWS[["x"]], y=PILOT, **options):
    return choose(rows, y, **{"count": 80} | options, **QUICK).frame


def filled(frame, every=1):
    marked = frame.index[frame["to_label"] == 1][::every]
    return frame.assign(y=frame["y"].astype(float).mask(frame.index.isin(marked), Y))


def inferred(frame, **options):
    return infer(frame.drop(columns="y"), frame["y"], **options, **QUICK)


def again(frame, **options):
    return chosen(frame.drop(columns="y"), frame["y"], **options)


def weighted_mean(frame, weights):
    known = frame["y"].notna()
    return np.average(frame["y"][known], weights=weights[known])


def test_the_rounds_are_recorded_and_never_predict():
    first = filled(chosen())
    second = filled(again(first, count=30))
    assert second["label_round"].value_counts().to_dict() == {0: 60, 1: 80, 2: 30}
    assert second["earlier_probability"].equals(first["label_probability"])
    shuffled = second.sample(frac=1, random_state=0).round({"label_probability": 4})
    assert list(inferred(shuffled).data.X) == ["x"]


def test_labels_that_were_not_asked_for_are_left_out_and_kept():
    frame = filled(chosen())
    extra = frame.assign(y=frame["y"].mask(frame["y"].isna() & (Y > 6), Y))
    with pytest.warns(DragsimWarning, match="rows that `choose` never marked"):
        found = inferred(extra)["mean"]
    assert found.estimate == inferred(frame)["mean"].estimate
    with pytest.warns(DragsimWarning, match="never marked"):
        assert again(extra)["y"].equals(extra["y"])


@pytest.mark.parametrize("rounds", [1, 2])
def test_deleted_rows_leave_the_plain_estimate(rounds):
    frame = filled(chosen())
    frame = filled(again(frame)) if rounds == 2 else frame
    with pytest.warns(DragsimWarning, match="rows have been deleted"):
        found = inferred(frame[frame["y"].notna() | (frame["x"] > 0.2)])["mean"]
    expected = weighted_mean(frame, 1 / frame["label_probability"])
    assert found.estimate == found.plain.estimate == pytest.approx(expected)


def test_an_unfilled_round_leaves_the_chances_of_the_one_before():
    first = filled(chosen())
    with pytest.warns(DragsimWarning, match="30 of the 30 rows marked.*from before that round"):
        found = inferred(again(first, count=30))["mean"]
    assert found.estimate == pytest.approx(inferred(first)["mean"].estimate)


@pytest.mark.parametrize("without", [[], ["label_round"]], ids=["recorded", "as in 0.3"])
def test_the_filled_rows_of_a_round_stand_for_the_empty_ones(without):
    frame = filled(chosen(), every=4).drop(columns=without)
    with pytest.warns(DragsimWarning, match="60 of the 80 rows marked"):
        found = inferred(frame)["mean"]
    weights = np.where(frame["to_label"] == 1, 4, 1) / frame["label_probability"]
    assert found.plain.estimate == pytest.approx(weighted_mean(frame, weights))


def test_a_file_of_0_3_goes_on_to_a_further_round():
    old = filled(chosen()).drop(columns="label_round")
    frame = filled(again(old, count=30))
    assert frame["earlier_probability"].equals(old["label_probability"])
    expected = weighted_mean(frame, 1 / frame["label_probability"])
    assert inferred(frame)["mean"].plain.estimate == pytest.approx(expected)


def test_the_design_travels_with_the_file():
    rows = ROWS.assign(w=1 + ROWS.index % 3)
    design = {"cluster": "class room", "weights": "w", "strata": "band"}
    choose(rows, PILOT, count=80, **design, **QUICK).to_csv("next.csv")
    frame = filled(pd.read_csv("next.csv"))
    assert set(frame["label_design"]) == {
        "format=3 rows=600 counts=60/80 cluster=class room strata=band weights=w"
    }
    frame.to_csv("next.csv", index=False, sep=";", decimal=",")
    found = infer(read_data("next.csv", "y"), **QUICK)
    assert found["mean"].se == pytest.approx(inferred(frame, **design)["mean"].se)
    assert found.shift.p_value > 0.01
    assert again(frame)["label_design"][0].endswith(
        "60/80/80 cluster=class room strata=band weights=w"
    )
    with pytest.raises(InputError, match="`cluster`, whose column class room these rows lack"):
        inferred(frame.drop(columns="class room"))


@pytest.mark.parametrize("option", ["cluster", "weights", "exposure"])
def test_a_design_that_was_given_as_values_travels_too(option):
    design = {option: 1 + ROWS["class room"].to_numpy() % 40}
    first = filled(chosen(y=PILOT.abs(), **design))
    second = filled(again(first.assign(y=first["y"].abs()), count=20))
    second.assign(y=second["y"].abs()).to_csv("next.csv", index=False)
    (found,) = infer(read_data("next.csv", "y"), **QUICK)
    (given,) = infer(read_data("next.csv", "y"), **QUICK, **design)
    assert (found.estimate, found.se) == pytest.approx((given.estimate, given.se))


@pytest.mark.parametrize("lost", [0, 1])
def test_a_single_deleted_label_is_refused(lost):
    frame = filled(chosen())
    with pytest.raises(InputError, match="deleted or added"):
        inferred(frame.drop(index=frame.index[frame["label_round"] == lost][3]))
    with pytest.raises(InputError, match=r"1 of the labels .* are missing now"):
        inferred(frame.assign(y=frame["y"].mask(frame.index == 3)))


def test_a_single_deleted_unlabelled_row_leaves_the_plain_estimate_and_no_further_round():
    frame = filled(chosen())
    shorter = frame.drop(index=frame.index[frame["y"].isna()][0])
    with pytest.warns(DragsimWarning, match="deleted or added"):
        assert inferred(shorter)["mean"].estimate == inferred(frame)["mean"].plain.estimate
    with pytest.raises(InputError, match="give it whole"), pytest.warns(DragsimWarning):
        again(shorter)


def test_marked_rows_that_were_left_empty_by_x_are_refused():
    frame = filled(chosen())
    frame["y"] = frame["y"].mask((frame["to_label"] == 1) & (frame["x"] > 1.5))
    with pytest.raises(InputError, match="empty differ from the filled ones, most of all in x"):
        inferred(frame)
    assert inferred(frame, assume="random").assumed == ("random",)


def test_a_later_format_is_refused():
    with pytest.raises(InputError, match="upgrade dragsim"):
        inferred(filled(chosen()).assign(label_design="format=4 something new"))


def test_a_pilot_that_was_not_random_is_refused_before_and_after():
    y = Y.where(ROWS["x"] > 2).rename("y")
    with pytest.raises(InputError, match="labelled and unlabelled rows differ"):
        chosen(y=y)
    with pytest.raises(InputError, match="labelled and unlabelled rows differ"):
        inferred(filled(chosen(y=y, assume="random")))


@pytest.mark.parametrize(
    ("y", "why"),
    [
        (PILOT * np.nan, "too few labels"),
        (PILOT.where(Y.index < 3), "too few labels"),
        (0 * PILOT, "are alike"),
    ],
)
def test_without_a_pilot_that_varies_rows_are_chosen_at_random(y, why):
    choice = choose(ROWS[["x"]], y, count=80, terms=["x"])
    assert choice.probability == pytest.approx((80 + y.count()) / 600)
    assert len(choice.rows) == 80
    assert why in " ".join(str(choice).split())


def test_a_file_with_no_label_yet(cli):
    ROWS.assign(y=np.nan).to_csv("rows.csv", index=False)
    assert cli("choose rows.csv --target y --term x --count 80 --out next.csv").exit_code == 0
    frame = filled(pd.read_csv("next.csv"))
    found = inferred(frame)
    assert found["mean"].plain.estimate == pytest.approx(frame["y"].mean())
    assert "were not compared" in " ".join(str(found).split())
    with pytest.raises(InputError, match="no row is labelled"):
        infer(read_data("rows.csv", "y", needs_labeled=False))


def test_what_was_escaped_for_a_spreadsheet_comes_back():
    rows = pd.DataFrame({"-change": [f"{x - 1:.1f} kg" for x in ROWS["x"]]})
    test = np.where(Y > 2, "+ve", "-ve")
    rows.assign(test=np.where(PILOT.notna(), test, None)).to_csv("rows.csv", index=False)
    before = read_data("rows.csv", "test")
    choose(before, count=50).to_csv("next.csv")
    frame = pd.read_csv("next.csv")
    assert "'-change" in frame
    frame["test"] = frame["test"].mask(frame["to_label"] == 1, test)
    frame.to_csv("next.csv", index=False)
    frame.to_excel("next.xlsx", index=False)
    for name in ("next.csv", "next.xlsx"):
        after = read_data(name, "test")
        assert set(after.y) == {"+ve", "-ve"}
        assert after.X[:60].equals(before.X)
