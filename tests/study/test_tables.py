"""What docs/findings-predictions.md says of the committed tables and of the published ones."""

import numpy as np
import pytest

from dragsim.study import run_study
from dragsim.study.published import read_table

OURS, PUBLISHED = read_table("kulsif"), read_table("published")


def cell(row):
    return row["dataset"], row["labeled"], row["learner"]


def change(row, method, against):
    return 100 * (row[method] / row[against] - 1)


def test_every_published_cell_was_run_in_full():
    assert sorted(map(cell, OURS)) == sorted(map(cell, PUBLISHED))
    assert {(row["trials"], row["failed"], row["split"]) for row in OURS} == {(30, 0, "fresh")}


def test_base_and_bagging_come_near_the_paper():
    compared, misses = 0, []
    for row in (row for row in OURS if row["labeled"] == 100):
        dataset, _, learner = cell(row)
        for method in ("base", "bagging"):
            if (dataset, learner, method) == ("diabetes", "svm", "base"):
                continue
            if learner == "logistic" and dataset in ("cmc", "digit1"):
                continue
            paper, compared = row[f"published_{method}"], compared + 1
            if abs(row[method] - paper) > max(0.2 * paper, 0.02 * (dataset == "breast_cancer")):
                misses.append((dataset, learner))
    assert (compared, len(misses)) == (89, 6)
    assert set(misses) == {
        ("breast_cancer", "logistic"),
        ("diabetes", "logistic"),
        ("g241c", "forest"),
        ("digit1", "forest"),
    }


def test_bagging_helps_trees():
    trees = [change(r, "bagging", "base") for r in OURS if cell(r)[1:] == (100, "tree")]
    assert (len(trees), round(max(trees)), round(min(trees))) == (13, -7, -42)


def test_dragging_mostly_does_not_beat_bagging():
    changes = np.array([change(row, "dragging", "bagging") for row in OURS])
    assert [np.sum(changes < -1e-9), np.sum(changes > 1e-9), np.sum(abs(changes) < 2)] == [
        53,
        43,
        76,
    ]
    assert min(min(row["p_holm"], row["p_worse_holm"]) for row in OURS) > 0.05
    (clear,) = (r for r in read_table("calibrated") if min(r["p_holm"], r["p_worse_holm"]) < 0.05)
    assert cell(clear) == ("friedman1", 100, "linear")
    assert round(change(clear, "dragging", "bagging"), 1) == -5.9


def test_the_papers_own_counts():
    second = [row["dragging"] - row["bagging"] for row in PUBLISHED if row["table"] == 2]
    assert (sum(gap < 0 for gap in second), sum(gap > 0 for gap in second)) == (31, 34)
    helped = [r for r in PUBLISHED if r["table"] == 1 and r["dr-ssl"] and r["dr-ssl"] < r["base"]]
    # One cell is a tie as printed. Its p-value, below one half, shows that dragging was ahead.
    assert (sum(r["p_value"] < 0.5 for r in helped), len(helped)) == (9, 12)


@pytest.mark.parametrize(("ratio", "learner"), [("kulsif", "tree"), ("calibrated", "linear")])
def test_a_committed_cell_is_what_the_code_gives_today(ratio, learner):
    (stored,) = (row for row in read_table(ratio) if cell(row) == ("friedman1", 100, learner))
    study = run_study(
        "friedman1", learner, labeled=100, ratio=ratio, split="fresh", rng=0, workers=1
    )
    (fresh,) = study.to_pandas().to_dict("records")
    # Which of two equally good splits a tree takes can turn on rounding.
    tolerance = 1e-2 if learner == "tree" else 1e-6
    for column in ("base", "dr-ssl", "bagging", "dragging", "effective_sample_size"):
        assert fresh[column] == pytest.approx(stored[column], rel=tolerance), column
