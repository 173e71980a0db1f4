"""Speed of `dragsim assess`, and how often its intervals and its verdict are right."""

import os
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.datasets import load_breast_cancer
from sklearn.linear_model import LinearRegression
from timing import best_times, peak_memory, report, run_python

from dragsim.learn import CalibratedRatio, assess
from dragsim.learn.inference.rho import working_fit
from dragsim.theory.finite.designs import population

SEED, RUNS = 2026, 300  # not the seed on which the intervals were designed


def write(path, unlabeled):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(300 + unlabeled, 10)).round(6)).add_prefix("x")
    y = frame["x0"] + frame["x1"] ** 2 + rng.normal(size=len(frame))
    frame.assign(y=y[:300]).to_csv(path, index=False)


def speed():
    with tempfile.TemporaryDirectory() as folder:
        for name, unlabeled in (("small.csv", 20_000), ("large.csv", 200_000)):
            write(Path(folder, name), unlabeled)
        command = ("-m", "dragsim", "assess", "--target", "y", "--quiet")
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


def interval(design, rho, run):
    model, rng = population(design, 3), np.random.default_rng([SEED, run])
    x, U = model.draw_x(rng, (1000,)), model.draw_x(rng, (10_000, 1))
    slope = working_fit(x[:, None], x + model.residuals(rng, x, rho), U, ["x"], []).coefficients[0]
    return slope.rho, slope.rho_low <= rho <= slope.rho_high


def well_specified(run):
    rng = np.random.default_rng([SEED, run])
    X = rng.normal(size=(1100, 8))
    result = assess(X[:100], X[:100].sum(axis=1) + rng.normal(size=100), X[100:], rng=run)
    return min(one.rho for one in result.coefficients) > 0.9, result.gain, result.shift.detected


def accuracy():
    pool = Parallel(2)
    for design in ("uniform", "gaussian"):
        for rho in (0.3, 0.8):
            mean, covered = np.mean(pool(delayed(interval)(design, rho, r) for r in range(RUNS)), 0)
            report(f"{design}, ρ = {rho}: error of the mean", abs(mean - rho), at_most=0.05)
            report(f"{design}, ρ = {rho}: coverage", covered, at_least=0.88)
    high, claimed, shifted = np.mean(pool(delayed(well_specified)(r) for r in range(RUNS)), 0)
    report("well specified: runs with every ρ above 0.9", high)
    report("well specified: runs that claim a gain", claimed, at_most=0.07)
    report("well specified: runs that claim a shift", shifted)


def promise(X, y, n, unlabeled, run):
    """Take a real table as the population: the slopes' squared errors, and the ρ promised."""
    rng = np.random.default_rng([SEED, run])
    rows, U = rng.integers(len(y), size=n), X[rng.integers(len(y), size=unlabeled)]
    weights = CalibratedRatio().fit(X[rows], y[rows], X_unlabeled=U).weights_
    best = LinearRegression().fit(X, y).coef_
    fits = [
        LinearRegression().fit(X[rows], y[rows], sample_weight=w).coef_ for w in (None, weights)
    ]
    found = working_fit(X[rows], y[rows], U, [""] * X.shape[1], []).coefficients[:-1]
    return (np.array(fits) - best) ** 2, np.mean([one.rho_effective for one in found])


def delivery():
    tumours = load_breast_cancer().data
    cases = {"tumour area": (tumours[:, :2], tumours[:, 3], 100, 469)}
    if folder := os.environ.get("DRAGSIM_DATA_DIR"):
        for name, n in (("boston", 150), ("abalone", 200)):
            table = pd.read_csv(Path(folder, f"{name}.csv.gz")).select_dtypes("number").to_numpy()
            cases[name] = (table[:, :-1], table[:, -1], n, 2000)
    for name, case in cases.items():
        errors, promised = zip(
            *Parallel(2)(delayed(promise)(*case, r) for r in range(RUNS)), strict=True
        )
        plain, weighted = np.mean(errors, axis=0)
        detail = f"promised {np.mean(promised):.2f}"
        report(f"{name}: share of squared error left", np.mean(weighted / plain), detail=detail)


if __name__ == "__main__":
    speed()
    accuracy()
    delivery()
