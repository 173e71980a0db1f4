"""The error and coverage of `infer` on real tables, beside PPI++ and calibrated weights.

Run it from this folder:  python infer.py [SECTION ...] [--draws COUNT]
"""

import argparse
import time
import warnings

import numpy as np
import ppi_py
import statsmodels.api as sm
from joblib import Parallel, delayed
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import KFold
from tables import FAMILIES, HELD_OUT, NO_OTHER_COLUMNS, TUNED_ON, numeric
from threadpoolctl import threadpool_limits
from timing import peak_memory, size

from dragsim.learn import CalibratedRatio, infer

SEED = 3  # the defaults were chosen on draws with others
PPI_NAMES = {"linear": "ols", "logistic": "logistic", "poisson": "poisson"}


def rows_of(estimates):
    """Return estimate, low and high; the same three plain; and the promised share of variance."""
    return [
        [e.estimate, e.low, e.high, e.plain.estimate, e.plain.low, e.plain.high, e.rho_effective]
        for e in estimates
    ]


def ours(case, X, y, U):
    model = infer(X, y, U, terms=case.terms.split(), family=case.family)
    return rows_of([infer(X, y, U)["mean"], *model.estimates[:-1]])


def boosted(X, y, U, **settings):
    X, U = numeric(X, U)
    held_out = np.empty(len(y))
    others = np.zeros(len(U))
    for train, test in KFold(5).split(X):
        trees = HistGradientBoostingRegressor(**settings).fit(X[train], y[train])
        held_out[test] = trees.predict(X[test])
        others += trees.predict(U) / 5
    return held_out, others


def ppi_mean(y, held_out, others):
    estimate = ppi_py.ppi_mean_pointestimate(y, held_out, others)
    return np.ravel([estimate, *ppi_py.ppi_mean_ci(y, held_out, others, alpha=0.05)])


def ppi(case, X, y, U):
    limits = {"linear": (-np.inf, np.inf), "logistic": (0.005, 0.995), "poisson": (0, np.inf)}
    predicted = boosted(X, y, U, max_iter=50, max_depth=3, min_samples_leaf=5)
    held_out, others = (np.clip(one, *limits[case.family]) for one in predicted)
    unit = np.append(case.design(U)[:, :-1].std(axis=0), 1)  # its optimiser needs unit scales
    given = (case.design(X) / unit, y, held_out, case.design(U) / unit, others)
    name = PPI_NAMES[case.family]
    estimate = getattr(ppi_py, f"ppi_{name}_pointestimate")(*given)
    low, high = getattr(ppi_py, f"ppi_{name}_ci")(*given, alpha=0.05)
    slopes = (np.array([estimate, low, high]) / unit).T[:-1]
    return np.vstack([ppi_mean(y, held_out, others), slopes])


def calibrated(case, X, y, U):
    design = case.design(X)
    weights = CalibratedRatio().fit(design[:, :-1], y, case.design(U)[:, :-1]).weights_
    slopes = sm.GLM(y, design, FAMILIES[case.family], var_weights=weights).fit().params[:-1]
    estimates = np.append(np.average(y, weights=weights), slopes)
    return np.column_stack([estimates, np.full((len(estimates), 2), np.nan)])


def repeated(work, draws):
    def one(draw):
        warnings.simplefilter("ignore")
        return work([SEED, draw])

    return np.array(Parallel(size(-1, 1))(delayed(one)(draw) for draw in range(draws)))


def scores(found, plain, truth):
    """Return each quantity's share of squared error left, coverage and relative width."""
    error = np.mean((found[..., 0] - truth) ** 2, 0) / np.mean((plain[..., 0] - truth) ** 2, 0)
    covered = np.mean((found[..., 1] <= truth) & (truth <= found[..., 2]), 0)
    width = np.mean(found[..., 2] - found[..., 1], 0) / np.mean(plain[..., 2] - plain[..., 1], 0)
    return np.array([error, np.where(np.isnan(width), np.nan, 100 * covered), width])


def show(label, table):
    """Print scores, for the first quantity / for the others."""
    cells = [
        " / ".join(f"{value:.{digits}f}" for value in row)
        for row, digits in zip(table, (2, 1, 2), strict=True)
    ]
    print(f"{label:28} error {cells[0]}  coverage {cells[1]}  width {cells[2]}", flush=True)


def first_and_rest(table):
    return np.column_stack([table[:, 0], table[:, 1:].mean(axis=1)])


def compare(cases, n, N, draws, rivals=()):
    print(f"\nn = {n}, N = {N}, {draws} draws: the mean / the slopes")
    tables = {}
    for case in cases[: size(None, 1)]:

        def work(seed, case=case):
            rows = case.draw(seed, n, N)
            return np.hstack([method(case, *rows) for method in (ours, *rivals)])

        found = repeated(work, draws)
        columns = {"infer": 0, "plain": 3} | {
            one.__name__: 7 + 3 * k for k, one in enumerate(rivals)
        }
        for name, at in columns.items():
            table = first_and_rest(scores(found[..., at : at + 3], found[..., 3:6], case.truth()))
            tables.setdefault(name, []).append(table)
            show(f"{case.item} {name}", table)
    for name, each in tables.items():
        show(f"geometric mean {name}", np.exp(np.log(each).mean(axis=0)))


def summaries(draws):
    print("\ndiamonds, n = 200: the first quantity / the others")
    case = TUNED_ON[0]
    X, y = case.population()
    cuts = ["Ideal", "Premium", "Very Good", "Good"]

    def quantiles(seed):
        rows = case.draw(seed, 200, 2000)
        return rows_of(infer(*rows, quantile=tau)["quantile"] for tau in (0.5, 0.1, 0.9))

    def groups(seed):
        result = infer(*case.draw(seed, 200, 2000), by="cut")
        return rows_of(result[cut] for cut in cuts)

    for label, work, truth in [
        ("median / 0.1 and 0.9", quantiles, np.quantile(y, [0.5, 0.1, 0.9])),
        ("means by cut", groups, [y[X["cut"] == cut].mean() for cut in cuts]),
    ]:
        found = repeated(work, draws)
        show(label, first_and_rest(scores(found[..., :3], found[..., 3:6], np.array(truth))))


def simulated(draws):
    def noise(seed):
        X = np.random.default_rng(seed).normal(size=(2200, 11))
        rows = X[:200, 1:], X[:200, 0], X[200:, 1:]
        return rows_of([infer(*rows)["mean"], *infer(*rows, terms=[0, 1]).estimates[:-1]])

    def outside(seed):
        X = np.random.default_rng(seed).normal(size=(2200, 11))
        y = X[:200, 1] + 0.4 * X[:200, 0]
        mean = infer(X[:200, 1:], y, X[200:, 1:])["mean"]
        return [[*rows_of([mean])[0], *ppi_mean(y, X[:200, 1], X[200:, 1])]]

    print("\nTen normal columns, n = 200")
    found = repeated(noise, draws)
    show("all noise: mean / slopes", first_and_rest(scores(found[..., :3], found[..., 3:6], 0)))
    found = repeated(outside, draws)
    both = [scores(found[..., at : at + 3], found[..., 3:6], 0) for at in (0, 7)]
    show("one predicts: infer / PPI++", np.hstack(both))


def speed(_draws):
    def seconds(work):
        times = []
        for _ in range(size(5, 1)):
            start = time.perf_counter()
            work()
            times.append(time.perf_counter() - start)
        return np.median(times)

    print("\nTime of infer over that of PPI++ with five folds of default boosted trees")
    for case in TUNED_ON[: size(None, 1)]:
        X, y, U = case.draw(0, 200, 2000)
        with threadpool_limits(1):
            theirs = seconds(lambda X=X, y=y, U=U: ppi_mean(y, *boosted(X, y, U)))
            mine = seconds(lambda c=case, rows=(X, y, U): infer(*rows, terms=c.terms.split()))
        print(f"{case.item:28} {mine / theirs:.2f}  ({mine:.2f} s)")


_SIZED = """
import numpy as np
from dragsim.learn import infer
rng = np.random.default_rng(0)
X, U = rng.normal(size=({n}, 20)), rng.normal(size=({N}, 20))
infer(X, X[:, 0] + X[:, 1] ** 2 + rng.normal(size={n}), U, terms=range(20))
"""


def growth(_draws):
    print("\nA fresh process, with 20 columns that are all terms")
    for n, N in [(200, 100_000), (200, 1_000_000), (20_000, 100_000)]:
        start = time.perf_counter()
        megabytes = peak_memory("-c", _SIZED.format(n=n, N=N))
        print(f"n = {n:,}, N = {N:,}: {time.perf_counter() - start:.1f} s, {megabytes:.0f} MB")


SECTIONS = {
    "tuned": lambda draws: compare(TUNED_ON, 200, 2000, draws, [ppi]),
    "weights": lambda draws: compare(NO_OTHER_COLUMNS, 300, 3000, draws, [calibrated]),
    "summaries": summaries,
    "simulated": simulated,
    "held-out": lambda draws: compare(HELD_OUT, 200, 2000, draws),
    "small": lambda draws: compare(TUNED_ON, 50, 500, draws),
    "large": lambda draws: compare(TUNED_ON, size(1000, 50), 10_000, draws),
    "speed": speed,
    "size": growth,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", default=list(SECTIONS))
    parser.add_argument("--draws", type=int, default=size(300, 1))
    arguments = parser.parse_args()
    for section in arguments.sections:
        SECTIONS[section](arguments.draws)
