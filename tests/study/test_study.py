import csv
import io
import json
import re
from dataclasses import astuple
from pathlib import Path

import numpy as np
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

from dragsim.estimators.dragging.four_methods import Comparison
from dragsim.estimators.dragging.learners import LEARNERS
from dragsim.study import Dataset, Learner, run_study
from dragsim.study.datasets import SYNTHETIC
from dragsim.study.protocol import Plan, Trial
from dragsim.study.result import holm, one_sided

QUICK = {"labeled": 10, "unlabeled": 40, "trials": 4, "bags": 3, "rng": 0, "workers": 1}
NUMBERED = Dataset("numbered", "regression", np.arange(200.0)[:, None], np.arange(200.0))


def plan(dataset=NUMBERED, learner="linear", labeled=10, split="fixed"):
    return Plan(dataset, Comparison(LEARNERS[learner], "kulsif", 3, False), labeled, 40, split, 0)


def rows(plan, trial):
    return astuple(plan.sample(trial))


@pytest.mark.parametrize("split", ["fixed", "fresh"])
def test_rows_are_disjoint_and_shared_as_the_protocol_says(split):
    X, y, U, _, test = rows(plan(split=split), 0)
    assert (X[:, 0] == y).all()
    assert (len(y), len(U), len(test), len({*y, *U[:, 0], *test})) == (10, 40, 60, 110)
    assert (rows(plan(learner="tree", split=split), 0)[1] == y).all()
    assert (rows(plan(labeled=100, split=split), 0)[4] == test).all()
    _, next_y, _, _, next_test = rows(plan(split=split), 1)
    assert set(next_y) != set(y)
    assert (set(next_test) == set(test)) == (split == "fixed")


def test_test_rows_touch_nothing_that_is_fitted():
    """Spoil the test rows' features: a learner that only reports its weights must not notice."""
    X = NUMBERED.X.copy()
    X[rows(plan(), 0)[4].astype(int)] = 1e9
    spoiled, mean = (
        Dataset("numbered", "regression", X, NUMBERED.y),
        Learner("mean", DummyRegressor()),
    )
    one, two = (run_study(one, mean, **QUICK) for one in (NUMBERED, spoiled))
    assert one.to_csv() == two.to_csv()


def test_a_trial_equals_a_plain_fit():
    drssl1 = SYNTHETIC["drssl1"]
    X, y, _, X_test, y_test = rows(plan(drssl1), 0)
    (cell,) = run_study(drssl1, LinearRegression(), **QUICK | {"trials": 1}).cells
    expected = np.mean((LinearRegression().fit(X, y).predict(X_test) - y_test) ** 2)
    assert cell.losses["base"].value == pytest.approx(expected)


def test_the_statistics_are_scipys():
    trials = [Trial(plan(SYNTHETIC["friedman1"]), 0, t)()["losses"] for t in range(4)]
    dragging, bagging = ([trial[name] for trial in trials] for name in ("dragging", "bagging"))
    (cell,) = run_study("friedman1", "linear", **QUICK).cells
    assert cell.losses["bagging"].se == pytest.approx(stats.sem(bagging))
    assert cell.p_value == pytest.approx(
        stats.ttest_rel(dragging, bagging, alternative="less").pvalue
    )


def test_holms_correction():
    np.testing.assert_allclose(
        holm([0.04, 0.01, np.nan, 0.03, 0.9]), [0.09, 0.04, np.nan, 0.09, 0.9]
    )


def test_every_classifier_copes_with_ten_rows_and_a_rare_class():
    X = np.random.default_rng(0).normal(size=(300, 3))
    rare = Dataset("rare", "classification", X, np.where(X[:, 0] > 1.3, "yes", "no"))
    study = run_study(rare, ["logistic", "svm", "tree", "forest"], **QUICK | {"bags": 2})
    assert [cell.trials for cell in study.cells] == [4] * 4
    assert ["dr-ssl" in cell.losses for cell in study.cells] == [True, True, True, False]
    assert max(cell.losses["dragging"].value for cell in study.cells) < 0.3


class Fussy(DummyRegressor):
    def fit(self, X, y):
        if len(set(y)) == 10 and y[0] > 100:
            raise ArithmeticError("too large")
        return super().fit(X, y)


def test_a_failed_trial_is_shown_and_the_rest_go_on():
    failing = [t for t in range(4) if rows(plan(), t)[1][0] > 100]
    study = run_study(NUMBERED, Fussy(), **QUICK, store="store")
    assert 0 < len(failing) == 4 - study.cells[0].trials < 4
    assert f"trial {failing[0]} of seed 0: ArithmeticError: too large" in str(study)
    assert run_study(NUMBERED, Fussy(), **QUICK, store="store").to_json() == study.to_json()


def test_a_cell_whose_trials_all_fail_still_has_a_report():
    study = run_study("friedman1", "linear", ratio="loglinear", **QUICK)
    assert "4 trial(s) failed" in str(study)
    assert json.loads(study.to_json())["rows"][0]["base"] is None
    study.save_figure("figure.png")


def test_the_command(cli):
    line = "study --dataset friedman2 --labeled 10 --trials 2 --bags 2 --workers 1"
    text = cli(line).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "219.2" in text
    assert Path("dragsim-study.png").exists()
    linear, tree = csv.DictReader(io.StringIO(cli(f"{line} --no-figure --format csv").stdout))
    assert ",".join(tree).startswith(
        "table,dataset,labeled,learner,base,dr-ssl,bagging,dragging,p_"
    )
    assert (linear["published_base"], tree["published_p_value"]) == ("219200.0", "0.002")
    assert r"\textbf" in cli(f"{line} --no-figure --format latex").stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"datasets": "fredman1"}, "friedman1, friedman2.*digit1"),
        ({"learners": "knn"}, "linear, logistic, svm, tree, forest"),
        ({"learners": "svm"}, "cannot do regression"),
        ({"ratio": "kliep"}, "kulsif, loglinear, calibrated"),
        ({"datasets": NUMBERED, "labeled": 160}, r"160 \+ 40 leaves no test rows"),
        ({"datasets": "g241c"}, "benchmark set 5.*g241c.csv.*`data_dir`"),
        ({"datasets": "cmc", "data_dir": "."}, "OpenML, as data set 23"),
        ({"data_dir": "absent"}, "not a folder"),
        ({"scheduler": "tcp://127.0.0.1:1"}, "workers has no effect"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        run_study(**QUICK | options)


def test_both_directions_are_corrected_over_the_cells():
    cells = run_study(["friedman1", "drssl1"], "linear", **QUICK).cells
    better = [cell.p_value for cell in cells]
    assert [cell.p_holm for cell in cells] == holm(better)
    assert [cell.p_worse_holm for cell in cells] == pytest.approx(holm(1 - np.array(better)))


def test_equal_differences_get_the_sign_tests_p_value():
    assert one_sided(-0.1, 0, 5) == pytest.approx(
        stats.binomtest(5, 5, alternative="greater").pvalue
    )
    assert one_sided(0, 0, 5) == 1


def test_the_lowest_loss_is_the_one_in_bold():
    study = run_study(NUMBERED, "tree", **QUICK)
    (bold,) = re.findall(r"\*\*([\d.]+)±", study.to_markdown())
    unit = 1000 if "/ 1,000" in study.to_markdown() else 1
    lowest = min(mean.value for mean in study.cells[0].losses.values())
    assert float(bold) * unit == pytest.approx(lowest, rel=1e-3)
