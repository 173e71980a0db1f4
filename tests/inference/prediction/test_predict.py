from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression

from dragsim.learn import predict, read_data
from dragsim.study import Learner


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = rng.normal(size=400).round(3)
    rows = pd.DataFrame({"id": [f"{k:04}" for k in range(400)], "y": x**2, "x": x})
    rows["kind"] = rng.choice(["=1+1", "plain"], 400)
    rows.assign(y=rows["y"][:100]).to_csv("rows.csv", index=False)
    return rows


def test_own_cells_come_back_with_predictions_beside_them(cli, table):
    result = cli("predict rows.csv --target y --out out.csv")
    assert "held-out squared error" in result.stdout
    out = pd.read_csv("out.csv", dtype={"id": str})
    assert list(out) == ["id", "y", "x", "kind", "predicted_y"]
    assert out["id"].tolist() == table["id"][100:].tolist()
    assert out["x"].tolist() == table["x"][100:].tolist()
    assert out["predicted_y"].min() >= 0
    assert set(out["kind"]) == {"'=1+1", "plain"}
    assert np.median(np.abs(out["predicted_y"] - out["x"] ** 2)) < 0.05


def test_a_file_keeps_its_separator_and_decimal_mark(cli, table):
    table[:100].to_csv("seen.csv", index=False, sep=";", decimal=",")
    table[100:][["x", "kind"]].to_csv("rest.csv", index=False, sep=";", decimal=",")
    cli("predict seen.csv --target y --unlabeled rest.csv --out out.csv")
    out = pd.read_csv("out.csv", sep=";", decimal=",")
    assert list(out) == ["x", "kind", "predicted_y"]
    cli("predict seen.csv --target y --unlabeled rest.csv --out out.tsv")
    assert pd.read_csv("out.tsv", sep="\t", decimal=",").equals(out)
    assert np.median(np.abs(out["predicted_y"] - out["x"] ** 2)) < 0.05


@pytest.mark.parametrize("method", [None, "base", "bagging", "dr-ssl", "dragging"])
def test_classes_come_with_probabilities(table, method):
    labels = pd.cut(table["x"], [-9, -0.5, 0.5, 9], labels=["low", "mid", "top"]).astype(str)
    table.assign(y=labels[:100]).to_csv("rows.csv", index=False)
    # Tuning takes most of the time and is the same for every method, so one of them has it.
    untuned = Learner("untuned", classifier=LogisticRegression(C=100))
    learner = None if method in (None, "dragging") else untuned
    found = predict(read_data("rows.csv", "y"), learner=learner, method=method, bags=3, workers=1)
    assert np.mean(found.predicted.to_numpy() == labels[100:].to_numpy()) > 0.9
    assert found.loss.loss < 0.15
    assert found.probabilities.sum(axis=1).to_numpy() == pytest.approx(1)
    assert list(found.frame)[-3:] == ["probability_low", "probability_mid", "probability_top"]
    found.save_figure("figure.svg")


def test_later_rows_and_a_users_learner(table):
    data = read_data("rows.csv", "y")
    table[["kind", "x"]][:7].to_csv("later.csv", index=False)
    found = predict(data, rows="later.csv", learner=LinearRegression(), workers=1)
    twin = LinearRegression().fit(data.X, data.y).predict(data.X[:7])
    assert found.predicted.to_numpy() == pytest.approx(twin)
    assert list(found.frame) == ["kind", "x", "predicted_y"]
    for path in ("rows.csv", "later.csv"):
        with pytest.raises(ValueError, match="would overwrite"):
            found.to_csv(path)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--out rows.csv", "would overwrite"),
        ("--out out.xlsx", "written as CSV"),
        ("--out out.csv --learner svm", "cannot do regression"),
        ("--out out.csv --method draging", "Did you mean"),
    ],
)
def test_bad_input(cli, table, options, message):
    before = Path("rows.csv").read_bytes()
    result = cli(f"predict rows.csv --target y {options}")
    assert (result.exit_code, Path("rows.csv").read_bytes()) == (2, before)
    assert message in result.stderr


@pytest.mark.parametrize("classes", [False, True])
def test_a_category_that_no_labelled_row_has_gets_no_prediction(classes):
    plans = ["Basic", "Plus"] * 20 + ["Gold", "Plus"]
    y = pd.Series(np.arange(40) % 2 * 50 + np.arange(40) % 7 * 10)
    rows = pd.DataFrame({"x": np.arange(42) % 5, "plan": plans})
    rows.assign(y=y > 50 if classes else y).to_csv("rows.csv", index=False)
    data = read_data("rows.csv", "y")
    later = pd.DataFrame({"x": 0, "plan": ["Pluss", "Plus", None]})
    for found, gaps in (
        (predict(data), [True, False]),
        (predict(data, rows=later), [True, False, True]),
    ):
        assert found.frame.filter(regex="predicted|probability").isna().all(axis=1).tolist() == gaps
        assert f"No prediction for {sum(gaps)} row" in str(found)
        assert found.plot().axes
