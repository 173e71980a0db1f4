"""Speed of `dragsim assess`, and how often its intervals and its verdict are right."""

import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.linear_model import LinearRegression
from tables import TUNED_ON, Case
from timing import best_times, peak_memory, report, run_python, size

from dragsim import DragsimWarning, simulate
from dragsim.data.gathering import gathered
from dragsim.estimators.models.glm import independent_columns
from dragsim.estimators.models.isolation import isolated
from dragsim.inference.assessment import verdict
from dragsim.inference.assessment.rho import coefficient, complete_rows, working_fit
from dragsim.inference.predictor.blend import predictor_for
from dragsim.inference.sampling.shift import compare_samples
from dragsim.inference.terms.target import coded_target
from dragsim.learn import assess, infer
from dragsim.theory.finite.designs import population

TXHOUSING = Case("ggplot2", "txhousing", "median", "", "-median")
SEED, RUNS = 2026, size(100, 2)  # not the seed on which the intervals were designed


def write(path, unlabeled):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300 + unlabeled, 10)).round(6)).add_prefix("x")
    y = frame["x0"] + frame["x1"] ** 2 + rng.normal(size=len(frame))
    frame.assign(y=y[:300]).to_csv(path, index=False)


def speed():
    with tempfile.TemporaryDirectory() as folder:
        for name, unlabeled in (("small.csv", 20_000), ("large.csv", 200_000)):
            write(Path(folder, name), size(unlabeled, 10))
        command = ("-m", "dragsim", "assess", "--target", "y", "--quiet", *size((), ("--help",)))
        reading = "import sklearn, pandas; pandas.read_csv('small.csv')"
        small, baseline, large = best_times(
            lambda: run_python(*command, "small.csv", cwd=folder),
            lambda: run_python("-c", reading, cwd=folder),
            lambda: run_python(*command, "large.csv", cwd=folder),
            repeats=3,
        )
        report(
            "time over importing and reading", small / baseline, at_most=5, detail=f"{small:.1f} s"
        )
        report("time at ten times N", large / small, at_most=10)
        few, many = (peak_memory(*command, name, cwd=folder) for name in ("small.csv", "large.csv"))
        report("peak memory at ten times N", many / few, at_most=10, detail=f"{many:.0f} MB")


def draw_design(rng, design, rho):
    model = population(design, 3)
    x = model.draw_x(rng, (1000,))
    return x[:, None], x + model.residuals(rng, x, rho), model.draw_x(rng, (10_000, 1))


def interval(rows):
    one = infer(*rows, terms=[0])["x0"]
    slope = coefficient(one.name, one.estimate, one.gain, len(rows[0]), len(rows[2]))
    return {"estimate": slope.rho, "low": slope.rho_low, "high": slope.rho_high}


def accuracy():
    grid = {"design": ["uniform", "gaussian"], "rho": size([0.3, 0.8], [0.3])}
    result = simulate(
        draw_design,
        interval,
        lambda rho: rho,
        grid=grid,
        reps=RUNS,
        rng=SEED,
        workers=size(None, 1),
    )
    for row in result.to_pandas().itertuples():
        report(f"{row.design}, ρ = {row.rho}: error of the mean", abs(row.bias), at_most=0.05)
        report(f"{row.design}, ρ = {row.rho}: coverage", row.coverage, at_least=0.9)

    # The slopes of a right linear model cannot gain, and with pure noise nothing can.
    claims = {
        "a right model: runs that claim a gain in a slope": lambda X: (
            assess(X[:100, 1:], X[:100].sum(axis=1), X[100:, 1:], bags=2).coefficient_gain
        ),
        "a right model: runs that claim a gain in prediction": lambda X: (
            assess(X[:100, 1:], X[:100].sum(axis=1), X[100:, 1:], bags=3).prediction_gain
        ),
        "pure noise: runs that claim any gain": lambda X: (
            assess(X[:100, 1:], X[:100, 0], X[100:, 1:], bags=2).gain
        ),
    }
    result = simulate(
        lambda rng: rng.normal(size=(1100, 9)),
        claims,
        0,
        reps=RUNS,
        rng=SEED,
        workers=size(None, 1),
    )
    for name in result:
        report(name, result[name].bias, at_most=0.05)


def promise(case, run):
    """Return each quantity's estimates and promise, and whether the verdict names it."""
    warnings.simplefilter("ignore", DragsimWarning)  # the shift test's 1% of false alarms
    X, y = case.population()
    # Each draw would choose its own reference categories, and so estimate other quantities.
    commonest = [f"{name}_{X[name].mode()[0]}" for name in X.select_dtypes(exclude="number")]
    X = pd.get_dummies(X, dtype=float).drop(columns=commonest)
    rows = np.random.default_rng([SEED, run]).integers(len(y), size=2200)
    data = gathered(X.iloc[rows[:200]], y[rows[:200]], X.iloc[rows[200:]])
    with isolated():
        predictor = predictor_for(data, None, 0, 1, progress=False)
        fit = working_fit(predictor, coded_target(data.y, "regression"), complete_rows(data))
        rng = np.random.default_rng(run)
        shift = compare_samples(predictor.X, predictor.U, predictor.names, predictor.sampling, rng)
    named = [verdict.sharper_mean(fit, shift), verdict.sharper_coefficient(fit, shift)]
    named = [one.quantity.name for one in named if one]

    # The truth is the population's fit, on the columns that this draw uses.
    coded = data.transform(X)
    coded = coded.iloc[:, independent_columns(coded.to_numpy())]
    slopes = LinearRegression().fit(coded / coded.std(), y).coef_ / coded.std()
    truth = {**slopes, "mean": y.mean()}
    return [
        {
            "run": run,
            "name": one.name,
            "named": one.name in named,
            "promised": one.rho_effective,
            "error": (one.estimate - truth[one.name]) ** 2,
            "plain": (one.plain.estimate - truth[one.name]) ** 2,
        }
        for one in [*infer(data), *infer(data, terms=list(data.X))]
        if one.name in truth
    ]


def delivery():
    for case in [TXHOUSING, *TUNED_ON[:3]][size(0, -1) :]:
        runs = Parallel(size(2, 1))(delayed(promise)(case, run) for run in range(RUNS))
        rows = pd.DataFrame([row for run in runs for row in run])
        errors = rows.groupby("name")[["error", "plain"]].transform("mean")
        rows["delivered"] = errors["error"] / errors["plain"]
        named = rows[rows["named"]]
        false = named.loc[named["delivered"] >= 1, "run"].nunique() / RUNS
        report(f"{case.item}: verdicts that name a gain that is not there", false, at_most=0.05)
        for label, part in (("all quantities", rows), ("those named", named)):
            promised, delivered = part[["promised", "delivered"]].mean()
            detail = f"promised {promised:.2f}, delivered {delivered:.2f}, of {len(part)}"
            report(f"{case.item}: {label}", abs(promised - delivered), at_most=0.1, detail=detail)


if __name__ == "__main__":
    speed()
    accuracy()
    delivery()
