import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.special import expit
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression

from dragsim.data.gathering import gathered
from dragsim.estimators.models.isolation import isolated
from dragsim.inference.answers.means import mean
from dragsim.inference.assessment.rho import coefficient, complete_rows, working_fit
from dragsim.inference.assessment.verdict import better_predictor
from dragsim.inference.predictor.blend import Predictions, predictor_for
from dragsim.inference.predictor.held_out import Loss, margin, mean_and_se
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampling import Sampling
from dragsim.inference.sampling.shift import compare_samples
from dragsim.inference.terms.target import coded_target
from dragsim.learn import assess, read_data
from dragsim.study import Learner
from dragsim.theory.finite.designs import population


def coefficients(X, y, U, task="regression"):
    data = gathered(X, y, U)
    with isolated():
        return working_fit(
            predictor_for(data, None, 0, 1, False), coded_target(data.y, task), complete_rows(data)
        ).coefficients


def quick(*data, **options):
    return assess(*data, **{"bags": 3, "workers": 1} | options)


def without_losses(*data, **options):
    """Assess with a learner that costs nothing. It plays no part in the estimates or the shift."""
    constant = Learner("constant", regressor=DummyRegressor(), classifier=DummyClassifier())
    return quick(*data, learner=constant, ratio="loglinear", bags=1, **options)


@pytest.mark.parametrize(("design", "rho"), [("uniform", 0.8), ("gaussian", 0.3)])
def test_a_known_rho_is_recovered(design, rho):
    """benchmarks/assess.py measures the bias and the coverage over 100 such draws."""
    model, rng, found = population(design, 3), np.random.default_rng(0), []
    for _ in range(3):
        x, U = model.draw_x(rng, (1000,)), model.draw_x(rng, (3000, 1))
        y = x + model.residuals(rng, x, rho)
        found.append(coefficients(x[:, None], y, U)[0])
    assert np.mean([one.rho for one in found]) == pytest.approx(rho, abs=0.05)
    assert all(one.rho_low < rho < one.rho_high for one in found)
    one = found[0]
    assert one.rho_effective == pytest.approx(
        1 - 0.75 * (1 - one.rho), abs=2 * (one.rho_high - one.rho)
    )
    assert 1 / (1000 + one.extra_rows) == pytest.approx(one.rho_effective / 1000)


@pytest.mark.parametrize("rho", [0.3, 0.8])
def test_the_interval_of_rho_covers_where_the_predictions_are_known(rho):
    rng, sampling, found = np.random.default_rng(0), Sampling.simple(400, 400), []
    for _ in range(150):
        m = np.sqrt(1 - rho) * rng.normal(size=800)
        y = m[:400] + np.sqrt(rho) * rng.normal(size=400)
        one = mean(
            "", Outcome(y, Predictions(m[:400], m[400:]), sampling), 0.95, is_share=False
        ).estimate
        found.append(coefficient("", one.estimate, one.gain, 400, 400))
    assert np.mean([one.rho for one in found]) == pytest.approx(rho, abs=0.01)
    assert np.mean([one.rho_low < rho < one.rho_high for one in found]) >= 0.92


def test_a_logistic_rho_matches_eq_7_in_the_population():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (300_000, 1))
    truth = expit(x[:, 0] + 2 * x[:, 0] ** 2 - 2.5)
    y = (rng.random(truth.size) < truth).astype(int)
    fit, design = LogisticRegression(C=np.inf).fit(x, y).predict_proba(x)[:, 1], np.c_[x, x**0]
    a = design @ np.linalg.inv((design.T * fit * (1 - fit)) @ design)
    expected = (truth * (1 - truth)) @ a**2 / ((y - fit) ** 2 @ a**2)
    found = coefficients(x[:3000], y[:3000], x[3000:9000], "classification")
    for one, rho in zip(found, expected, strict=True):
        assert one.rho_low < rho < one.rho_high < one.rho_low + 0.15


@pytest.mark.parametrize("classes", [False, True])
def test_estimates_are_the_plain_fit_in_the_users_units(data, classes):
    X, U, y = (
        data.X * [1, 100, 0.01] + 7,
        data.U * [1, 100, 0.01] + 7,
        data.labels if classes else data.y,
    )
    plain = (
        LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10)
        if classes
        else LinearRegression()
    )
    expected = np.append(plain.fit(X, y).coef_, plain.intercept_)
    np.testing.assert_allclose(
        [one.estimate for one in without_losses(X, y, U).coefficients], expected, rtol=1e-6
    )


def test_a_well_specified_model_gains_in_the_mean_alone():
    rng, results = np.random.default_rng(0), []
    for run in [quick] * 2 + [without_losses] * 6:
        X = rng.normal(size=(1100, 8))
        results.append(run(X[:100], X[:100].sum(axis=1) + rng.normal(size=100), X[100:]))
    assert all(result.mean_gain for result in results)
    assert not any(result.coefficient_gain or result.prediction_gain for result in results)
    assert min(one.rho for result in results for one in result.coefficients) > 0.9


@pytest.mark.parametrize("classes", [1, 2, 3])
def test_the_printed_code_delivers_what_the_table_promises(classes):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2300, 2))
    y = X[:300, 0] ** 2 + 0.2 * rng.normal(size=300)
    if classes > 1:
        y = np.digitize(y, [0.3, 1.2][: classes - 1])
    assessment = without_losses(X[:300], y, X[300:], rng=5)
    assert assessment.coefficient_gain
    exec(assessment.code, scope := {"assessment": assessment})
    for promised, delivered in zip(assessment.coefficients, scope["model"], strict=True):
        assert promised.name == delivered.name
        assert promised.estimate == pytest.approx(delivered.plain.estimate)
        assert promised.rho_effective == pytest.approx(delivered.rho_effective)
    last = scope["mean"].estimates[-1]
    assert assessment.means[-1].rho_effective == pytest.approx(last.rho_effective)


def test_the_balanced_error_shows_what_the_error_rate_hides(data):
    result = quick(data.X, np.arange(80) < 3, data.U)
    assert result.losses[0].loss == pytest.approx(3 / 80)
    assert result.losses[0].balanced_error == 0.5


def test_the_shift_test_keeps_its_level_and_finds_shifts():
    rng, names = np.random.default_rng(0), list("abc")

    def test(change):
        X, U = rng.exponential(size=(100, 3)), rng.exponential(size=(600, 3))
        return compare_samples(change(X), U, names, Sampling.simple(100, 600), rng)

    assert np.mean([test(lambda X: X).p_value < 0.1 for _ in range(60)]) < 0.15
    assert test(lambda X: X * [1, 2.5, 1]).column == "b"
    assert test(lambda X: X[:, [0, 0, 0]]).detected  # the same margins, another joint law


def test_a_shift_withdraws_the_theory(data):
    result = quick(data.X, data.y, data.U + np.array([0, 1, 0]))
    assert "theory does not apply" in result.verdict
    assert not result.coefficient_gain


def test_many_rare_categories_are_no_shift():
    rng, p_values = np.random.default_rng(0), []
    for _ in range(12):
        frame = pd.DataFrame(
            {"x": rng.random(900), "group": rng.integers(45, size=900).astype(str)}
        )
        X, _, U = gathered(frame[:120], rng.random(120), frame[120:])
        shift = compare_samples(X.to_numpy(), U.to_numpy(), list(X), Sampling.simple(120, 780), rng)
        p_values.append(shift.p_value)
    assert min(p_values) > 0.01


def test_labelled_rows_do_not_count_again_as_unlabelled(data):
    np.testing.assert_array_equal(
        gathered(data.X, data.y, np.vstack([data.U, data.X])).X_unlabeled, data.U
    )
    assert len(gathered(data.X.round(), data.y, data.U.round()).X_unlabeled) == 500  # by chance
    with pytest.raises(ValueError, match="repeat labelled ones"):
        assess(data.X, data.y, data.X)


def test_standard_errors_allow_for_overlapping_folds():
    values = np.arange(10.0)
    naive = values.std(ddof=1) / np.sqrt(10)
    assert mean_and_se(values, [5] * 10) == pytest.approx((4.5, naive * np.sqrt(1 + 10 / 9)))


def test_held_out_loss_is_held_out_and_independent_of_workers(data):
    noise = np.random.default_rng(1).normal(size=80)
    one, two = (quick(data.X, noise, data.U, learner="tree", workers=count) for count in (1, 2))
    assert one.to_json() == two.to_json()
    assert min(loss.loss for loss in one.losses) > 0.9 * noise.var()


def test_awkward_data_get_a_sound_answer_and_a_note(data):
    wide = np.random.default_rng(0).normal(size=(200, 40))
    three = np.digitize(data.y, [0, 1.5])
    for arguments, note in [
        ((wide[:20], wide[:20, 0], wide[20:]), "too many for 20 labelled rows"),
        ((data.X[:, [0, 1, 0]], data.y, data.U[:, [0, 1, 0]]), "No coefficient for x2"),
        ((data.X, data.X[:, 0] > 0, data.U), "separates the labelled classes perfectly"),
        ((data.X, three, data.U), "log odds of each class"),
    ]:
        result = quick(*arguments)
        assert note in " ".join(json.loads(result.to_json())["notes"])
        assert np.isfinite([loss.loss for loss in result.losses]).all()
        result.save_figure("figure.svg")


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.ones(80), {}, "is constant"),
        (["a"] * 80, {}, "one value or class 'a'"),
        (["a", "b"] * 40, {"task": "regression"}, "does not hold numbers"),
        (np.arange(80), {"task": "classification"}, "the limit is 20"),
        (np.arange(80), {"learner": "svm"}, "cannot do regression"),
        ([1, 2, 3] + [None] * 77, {}, "needs 10 to"),
        (np.arange(5), {}, "one target for each"),
    ],
)
def test_bad_input(data, y, options, message):
    with pytest.raises(ValueError, match=message):
        assess(data.X, y, data.U, **options)


NAMES = ["=cmd|' /C calc'!A0", "[red]$a_b$ & <i>", "plain"]


@pytest.fixture
def file(data):
    frame = pd.DataFrame(np.vstack([data.X, data.U - 0.1]), columns=NAMES)
    frame.assign(y=pd.Series(data.y)).to_csv("rows.csv", index=False)
    return "assess rows.csv --target Y --bags 3 --workers 1"


def test_the_command_and_the_code_that_it_prints(cli, file):
    text = cli(file).stdout
    assert max(map(len, text.splitlines())) <= 80
    assert "[red]$a_b$ & <i>" in text
    assert Path("dragsim-assess.png").exists()
    document = json.loads(cli(f"{file} --no-figure --format json").stdout)
    assert (document["labeled"], document["unlabeled"], document["gain"]) == (80, 500, True)
    assert [one["name"] for one in document["coefficients"]] == [*NAMES, "(intercept)"]
    exec(document["code"], scope := {})
    assert scope["mean"]["mean"].rho_effective == document["means"][0]["rho_effective"]


def test_a_real_gain_in_prediction_is_claimed():
    """The best line through a bowl is flat, and the weights take the noise out of its 13 terms."""
    X = np.random.default_rng(0).normal(size=(3200, 12))
    assessment = assess(X[:200], np.sum(X[:200] ** 2, axis=1), X[200:], bags=5, workers=1)
    base, _, dr_ssl, _ = assessment.losses
    assert assessment.prediction_gain
    assert f"DR-SSL has {100 * (1 - dr_ssl.loss / base.loss):.2g}% less" in assessment.verdict


@pytest.mark.parametrize("classes", [False, True])
def test_a_gain_in_prediction_comes_with_code_that_runs(data, classes, monkeypatch):
    monkeypatch.setattr(
        "dragsim.inference.assessment.verdict.better_predictor", lambda losses: losses[-1]
    )
    assessment = quick(data.X, data.labels if classes else data.y, data.U, learner="tree")
    exec(assessment.code, scope := {"assessment": assessment})
    assert len(scope["model"].estimators_) == 3


def test_names_stay_text(cli, file):
    file += " --ratio loglinear"
    assert "'=cmd" in cli(f"{file} --no-figure --format csv").stdout
    assert r"{[}red{]}\$a\_b\$ \& $<$i$>$" in cli(f"{file} --no-figure --format latex").stdout
    assert r"\[red\]\$a_b\$ \& \<i>" in cli(f"{file} --no-figure --format markdown").stdout


def test_the_input_is_never_overwritten(cli, file):
    before = Path("rows.csv").read_bytes()
    Path("link.csv").symlink_to("rows.csv")
    result = cli(f"{file} --out link.csv")
    assert (result.exit_code, Path("rows.csv").read_bytes()) == (2, before)
    assert "would overwrite the input" in result.stderr
    assert "No such file" in cli("assess absent.csv --target y").stderr


@pytest.mark.parametrize(
    ("name", "task", "most"),
    [
        ("abalone", "regression", 7),
        ("diabetes", "classification", 0.3),
        ("spambase", "classification", 0.2),
    ],
)
def test_real_data_with_most_labels_hidden(data_dir, name, task, most):
    frame = pd.read_csv(data_dir / f"{name}.csv.gz").sample(frac=1, random_state=0)
    result = quick(frame.drop(columns="target"), frame["target"].where(np.arange(len(frame)) < 200))
    assert (result.task, result.labeled, result.shift.detected) == (task, 200, False)
    assert result.losses[0].loss < most
    assert all(0 <= one.rho_low <= one.rho <= one.rho_high <= 1 for one in result.coefficients)


def test_each_method_is_paired_with_the_one_that_it_extends(data):
    base, bagging, dr_ssl, dragging = quick(data.X, data.y, data.U).losses
    assert bagging.difference == pytest.approx(bagging.loss - base.loss)
    assert dr_ssl.difference == pytest.approx(dr_ssl.loss - base.loss)
    assert dragging.difference == pytest.approx(dragging.loss - bagging.loss)
    assert margin(2.0) == pytest.approx(stats.t.interval(0.95, 9, scale=2)[1])


@pytest.mark.parametrize(("bagging", "claimed"), [(1.0, True), (0.7, False)])
def test_beating_base_is_no_gain_where_plain_bagging_does_better_still(bagging, claimed):
    losses = [
        Loss("base", 1.0, 0.1),
        Loss("bagging", bagging, 0.1, "base", bagging - 1, 0.01, 0.5),
        Loss("dr-ssl", 0.8, 0.1, "base", -0.2, 0.01, 1e-6),
    ]
    assert (better_predictor(losses) is losses[2]) == claimed


def test_the_model_and_its_code_take_the_complete_rows():
    rng = np.random.default_rng(0)
    x = rng.normal(size=900)
    rows = pd.DataFrame({"x": x, "z": 0.9 * x + 0.44 * rng.normal(size=900)})
    y = rows["x"] + rows["z"] + rows["z"] ** 2 + rng.normal(size=900) / 3
    rows["x"] = rows["x"].where(rng.random(900) < 0.7)
    rows.assign(y=y[:200]).to_csv("rows.csv", index=False)
    found = assess(read_data("rows.csv", "y"), bags=2, workers=1)
    complete = rows[:200].dropna()
    expected = np.linalg.lstsq(complete.assign(one=1), y[complete.index])[0]
    assert [one.estimate for one in found.coefficients] == pytest.approx(expected)
    assert "It describes the complete rows" in found.to_csv()
    scope = {}
    exec(found.code, scope)
    assert [one.plain.estimate for one in scope["model"]] == pytest.approx(expected)
    assert scope["model"]["z"].rho_effective == pytest.approx(found.coefficients[1].rho_effective)
