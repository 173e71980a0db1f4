"""When bagging and dragging help an estimator, and how fast `methods_for` is.

Run it from this folder:  python any_estimator.py [speed] [memory] [finding]

`finding` rewrites dragsim/figures/estimators.csv; run `dragsim figures` after it.
"""

import argparse
import csv
import tracemalloc
from pathlib import Path

import numba
import numpy as np
from scipy import stats
from timing import best_times, report, size

import dragsim
from dragsim.learn import LogLinearRatio, methods_for

SUBAGGING = dragsim.Method("subagging", like="bagging", bag_fraction=0.5, replace=False)
METHODS = ["base", "bagging", SUBAGGING, "dragging"]
SIZES = (100, 400, 1600)
TABLE = Path(__file__).parents[1] / "dragsim" / "figures" / "estimators.csv"
POINT = 0.5


def line(rng, n):
    """x is uniform on (0, 1), y = 2x + ε/2, and N = 10·n."""
    x = rng.random(11 * n)
    return x[:n], 2 * x[:n] + rng.normal(size=n) / 2, x[n:]


def local(rng, n):
    """The `uniform` design of `finite_curves` at ρ = 0.5 and b = 2, with N = 10·n."""
    x = np.sqrt(3) * rng.uniform(-1, 1, 11 * n)
    curve = np.sqrt(0.5 / (44 / 35)) * (x[:n] ** 2 - 1)  # E[x²(x² − 1)²] = 44/35
    return x[:n], 2 / np.sqrt(n) * x[:n] + curve + np.sqrt(0.5) * rng.normal(size=n), x[n:]


@numba.njit
def slope(x, y):
    return np.sum(x * y) / np.sum(x * x)


@numba.njit
def hard_rule(x, y):
    return slope(x, y) * (abs(slope(x, y)) > 1.96 / np.sqrt(len(x)))


@numba.njit
def aic_average(x, y):
    """The slope times its Akaike weight against the model y = 0."""
    b = slope(x, y)
    gain = len(x) * np.log(np.sum(y * y) / np.sum((y - b * x) ** 2)) - 2
    return b / (1 + np.exp(-gain / 2))


@numba.njit
def mean(x, y):
    return y.mean()


@numba.njit
def median(x, y):
    return np.median(y)


@numba.njit
def tail_quantile(x, y):
    return np.quantile(y, 0.95)


@numba.njit
def correlation(x, y):
    return np.mean((x - x.mean()) * (y - y.mean())) / (x.std() * y.std())


@numba.njit
def best_cut(x, y):
    """How many of some sorted rows a least-squares split puts on its left; 0 if there is none."""
    centre = y.mean()
    left, best, cut = 0.0, 0.0, 0
    for k in range(1, len(x)):
        left += y[k - 1] - centre
        gain = left**2 / (k * (len(x) - k))
        if gain > best and x[k - 1] < x[k]:
            best, cut = gain, k
    return cut


@numba.njit
def stump_split(x, y):
    order = np.argsort(x)
    cut = best_cut(x[order], y[order])
    return (x[order[cut - 1]] + x[order[cut]]) / 2


@numba.njit
def leaf_mean(x, y, depth):
    order = np.argsort(x)
    x, y = x[order], y[order]
    for _ in range(depth):
        cut = best_cut(x, y)
        if cut:
            is_left = (x[cut - 1] + x[cut]) / 2 >= POINT
            x, y = (x[:cut], y[:cut]) if is_left else (x[cut:], y[cut:])
    return y.mean()


@numba.njit
def stump_prediction(x, y):
    return leaf_mean(x, y, 1)


@numba.njit
def tree_prediction(x, y):
    return leaf_mean(x, y, 4)


@numba.njit
def neighbours(x, y):
    """The mean of y over the √n rows that are nearest to the point."""
    k = int(np.sqrt(len(x)))
    return y[np.argpartition(np.abs(x - POINT), k)[:k]].mean()


X = (np.arange(20_000) + 0.5) / 20_000


def quantile_of_y(share):
    """Return the quantile on the line, and Var E[ψ | x]/Var ψ, where ψ is that of [y ≤ q]."""
    levels = np.linspace(0.5, 3, 501)
    shares = [stats.norm.cdf(q, 2 * X, 0.5).mean() for q in levels]
    q = np.interp(share, shares, levels)
    return q, stats.norm.cdf(q, 2 * X, 0.5).var() / (share * (1 - share))


def correlation_on_the_line():
    """Return r, and Var E[ψ | x]/Var ψ for ψ = uv − r·(u² + v²)/2, with v = r·u + s·ε."""
    r2, s2, var_u2 = 4 / 7, 3 / 7, 4 / 5
    explained = r2 * s2**2 / 4 * var_u2
    return np.sqrt(r2), explained / (explained + s2**3 + r2 * s2**2 / 2)


def of_local(n):
    return 2 / np.sqrt(n)


# The design, the estimator, its truth, and Var E[ψ | x]/Var ψ where there is a ψ.
CASES = {
    "hard rule": (local, hard_rule, of_local, 0.5),
    "AIC average": (local, aic_average, of_local, 0.5),
    "mean": (line, mean, 1, 4 / 7),
    "median": (line, median, *quantile_of_y(0.5)),
    "95% quantile": (line, tail_quantile, *quantile_of_y(0.95)),
    "correlation": (line, correlation, *correlation_on_the_line()),
    "stump's split": (line, stump_split, 0.5, np.nan),
    "stump's prediction": (line, stump_prediction, 2 * POINT, np.nan),
    "tree's prediction": (line, tree_prediction, 2 * POINT, np.nan),
    "nearest neighbours": (line, neighbours, 2 * POINT, np.nan),
}


def finding():
    rows = []
    for name, (draw, estimator, truth, explained) in CASES.items():
        methods = methods_for(estimator, METHODS)
        study = dragsim.simulate(draw, methods, truth, grid={"n": SIZES}, reps=1000, rng=0)
        for n in SIZES:
            cell = study.at(n=n)
            assert not any(cell[one].failures for one in methods)
            row = {"n": n, "explained": explained, "base mse": cell["base"].mse}
            ratios = {one: cell.ratio(one, "base") for one in list(methods)[1:]}
            for key, one in (ratios | {"over bagging": cell.ratio("dragging", "bagging")}).items():
                row |= {key: one.value, f"{key} se": one.se}
            rows.append({"estimator": name} | {key: f"{one:.4g}" for key, one in row.items()})
            print(*rows[-1].values(), flush=True)
    with TABLE.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, rows[0], lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def newton_weights(x, unlabeled):
    z = np.concatenate([x, x, unlabeled])
    phi = np.vander((z - z.mean()) / z.std(), 4)
    is_reference = np.arange(len(z)) >= len(x)
    theta = np.zeros(4)
    for _ in range(50):
        p = 1 / (1 + np.exp(-phi @ theta - np.log(len(z) / len(x) - 1)))
        step = np.linalg.solve((phi.T * (p * (1 - p))) @ phi, phi.T @ (is_reference - p))
        theta += step
        if np.abs(step).max() < 1e-6:
            break
    weights = np.exp(phi[: len(x)] @ theta)
    return weights / weights.sum()


def dot_slope(x, y):
    return x @ y / (x @ x)


def plain_loop(reps, *, at_once):
    rng = np.random.default_rng(0)
    for _ in range(reps):
        x, y, unlabeled = line(rng, 400)
        for p in (None, newton_weights(x, unlabeled)):
            if at_once:
                bags = rng.choice(400, (100, 400), p=p)
            else:
                bags = (rng.choice(400, 400, p=p) for _ in range(100))
            np.mean([dot_slope(x[rows], y[rows]) for rows in bags])


def speed():
    reps = size(200, 2)

    def ours(estimator):
        methods = methods_for(estimator, ["bagging", "dragging"])
        return dragsim.simulate(line, methods, 2, grid={"n": [400]}, reps=reps, rng=0, workers=1)

    python, compiled, plain, at_once = best_times(
        lambda: ours(dot_slope),
        lambda: ours(slope),
        lambda: plain_loop(reps, at_once=False),
        lambda: plain_loop(reps, at_once=True),
    )
    for what, seconds, least in (("a Python slope", python, 2), ("a Numba slope", compiled, 3.5)):
        detail = f"{1000 * seconds / reps:.2f} ms; {at_once / seconds:.1f} against one rng.choice"
        report(f"{what}, against a plain loop", plain / seconds, at_least=least, detail=detail)
    x, _, unlabeled = line(np.random.default_rng(0), 400)
    ratio = LogLinearRatio(3, reference="pooled")
    fit, newton = best_times(
        lambda: [ratio.fit(x[:, None], X_unlabeled=unlabeled[:, None]) for _ in range(reps)],
        lambda: [newton_weights(x, unlabeled) for _ in range(reps)],
    )
    print(f"LogLinearRatio.fit: {1000 * fit / reps:.2f} ms, {fit / newton:.1f} times bare Newton")


def memory():
    rng = np.random.default_rng(0)
    data = line(rng, 400)
    peaks = []
    for bags in (1000, 1000, size(100_000, 10)):
        tracemalloc.start()
        methods_for(dot_slope, "dragging", bags=bags)["dragging"](data, rng=rng)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    report("memory with 100,000 bags over 1,000", peaks[2] / peaks[1], at_most=1.1)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", default=["speed", "memory"])
    for section in parser.parse_args().sections:
        globals()[section]()
