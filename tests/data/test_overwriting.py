"""No command and no function writes over labels that the new file lacks."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dragsim
from dragsim.learn import choose, infer, predict, read_data

CHOOSE = "choose rows.csv --target y --count 20 --out next.csv"
RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"x": RNG.normal(size=200).round(2), "y": RNG.normal(size=200).round(1)})


@pytest.fixture
def marked(cli):
    ROWS.assign(y=ROWS["y"][:30], z=ROWS["y"][:30] ** 2).to_csv("rows.csv", index=False)
    assert cli(CHOOSE).exit_code == 0
    return pd.read_csv("next.csv")


def typed(marked, column="y"):
    row = marked.index[marked["to_label"] == 1][0]
    return marked.assign(**{column: marked[column].mask(marked.index == row, 1.5)})


SAVED = {
    "as it was": lambda rows: rows.to_csv("next.csv", index=False),
    "by Excel": lambda rows: rows.to_csv(
        "next.csv", index=False, sep=";", decimal=",", encoding="utf-16"
    ),
    "sorted": lambda rows: rows.sort_values("x").to_csv("next.csv", index=False),
    "in part": lambda rows: rows.dropna(subset="y")[["x", "y"]].to_csv("next.csv", index=False),
}


@pytest.mark.parametrize("save", SAVED.values(), ids=SAVED)
def test_one_typed_label_stops_choose_and_none_does_not(cli, marked, save):
    save(typed(marked))
    before = Path("next.csv").read_bytes()
    refused = cli(CHOOSE)
    assert "has 1 label in 'y' that the new file lacks" in " ".join(refused.stderr.split())
    assert (refused.exit_code, Path("next.csv").read_bytes()) == (2, before)
    save(marked)
    assert cli(f"{CHOOSE} --seed 1").exit_code == 0


@pytest.mark.parametrize(
    "line",
    [
        "predict rows.csv --target y",
        "infer rows.csv --target y --no-figure",
        "choose rows.csv --target z --count 20",
        "curves --no-figure",
    ],
)
def test_no_other_command_destroys_them(cli, marked, line):
    typed(marked).to_csv("next.csv", index=False)
    before = Path("next.csv").read_bytes()
    assert "would overwrite" in cli(f"{line} --out next.csv").stderr
    assert Path("next.csv").read_bytes() == before
    assert [cli(f"{line} --out own.csv").exit_code for _ in range(2)] == [0, 0]


def test_nor_does_a_function_or_a_corrected_label(marked):
    marked.assign(y=marked["y"].mask(marked.index == 0, 9)).to_csv("next.csv", index=False)
    data = read_data("rows.csv", "y")
    choice = choose(ROWS[["x"]], ROWS["y"].where(ROWS.index < 30), count=20)
    writers = [choice.to_csv, choice.to_json, predict(data).to_csv, infer(data).to_latex]
    for write in (*writers, dragsim.exact_curves(b=0).to_csv):
        with pytest.raises(dragsim.InputError, match="would overwrite"):
            write("next.csv")


def test_a_next_round_may_replace_the_file_whose_labels_it_keeps(marked):
    filled = marked["y"].mask(marked["to_label"] == 1, ROWS["y"])
    marked.assign(y=filled).to_csv("next.csv", index=False)
    choose(marked.drop(columns=["y", "z"]), filled, count=5).to_csv("next.csv")
    assert pd.read_csv("next.csv")["y"].count() == 50


def test_a_report_replaces_a_report_whatever_the_target_is_called():
    X, y = ROWS[["x"]], ROWS["y"].where(ROWS.index < 30).rename("estimate")
    for seed in (0, 1):
        assert infer(X, y, rng=seed).to_csv("report.csv") == Path("report.csv").read_text()
