"""How accurate `sandwich` is, what it refuses, and how fast it is.

Run it from this folder, with any of these sections or none for all:
python sandwich.py [accuracy] [errors] [refusals] [checks] [speed] [memory]
"""

import sys
import time
import tracemalloc
from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed
from scipy import special, stats
from scipy.signal import lfilter
from timing import report, size

import dragsim

SEEDS = size(20, 2)
ROWS = size(1_000_000, 100_000)


class Known(NamedTuple):
    score: Any
    draw: Any
    start: Any
    theta: Any
    V1: Any  # the diagonals
    V2: Any = None
    outcome: Any = None
    estimator: Any = None
    jumps: bool = False


def expit(eta):
    return special.expit(eta)  # which cannot be pickled under a name of this script


def rows(law, *parameters):
    return lambda rng, n: getattr(rng, law)(*parameters, size=n)


def given(x_of, outcome):
    def draw(rng, n):
        x = x_of(rng, n)
        return x, outcome(rng, x)

    return {"draw": draw, "outcome": outcome}


def noise(rng, x):
    return rng.normal(size=len(x))


def quantile(tau):
    return lambda theta, data: (data[1] < theta) - tau


def regression(residual):
    def score(theta, data):
        x, y = data
        r = residual(y, theta[0] + theta[1] * x)
        return r, r * x

    return score


def glm(mean, slope):
    """Return the estimator, by Newton's method."""

    def fit(data):
        x, y = data
        design, theta = np.array([np.ones(len(x)), x]), np.zeros(2)
        for _ in range(30):
            mu = mean(theta @ design)
            step = np.linalg.solve(design * slope(mu) @ design.T, design @ (y - mu))
            theta += step
            if np.abs(step).max() < 1e-6:
                break
        return theta

    return fit


def instrumented(rng, n):
    z, v, e = rng.normal(size=(3, n))
    x = 0.5 * z + v
    return x, 2 * x + 0.6 * v + 0.8 * e, z


def two_stages(theta, data):
    x, y, z = data
    r = y - theta[0] - theta[1] * x
    return r, r * z


def moments_and_sd(theta, x):
    return x - theta[0], (x - theta[0]) ** 2 - theta[1], np.sqrt(theta[1]) - theta[2]


def median_and_mean(theta, x):
    return (x < theta[0]) - 0.5, x - theta[1], theta[1] - theta[0] - theta[2]


LINE = given(rows("random"), lambda rng, x: 2 * x + noise(rng, x) / 2)
NORMAL = rows("normal")
LOGISTIC = regression(lambda y, eta: y - expit(eta))
POISSON = regression(lambda y, eta: y - np.exp(eta))
# With the mean exp(x/2), A = e^(1/8)·[[1, 1/2], [1/2, 5/4]], and V₁ is its inverse.
OF_POISSON = np.exp(-1 / 8) * np.array([5 / 4, 1])
KNOWN = {
    "mean": Known(
        lambda theta, data: data[1] - theta,
        start=0,
        theta=1,
        V1=7 / 12,
        V2=1 / 4,
        **LINE,
        estimator=lambda data: data[1].mean(),
    ),
    "median": Known(
        quantile(0.5),
        start=0,
        theta=1,
        V1=1.09761,
        V2=0.60085,
        jumps=True,
        **LINE,
        estimator=lambda data: np.median(data[1]),
    ),
    "95% quantile": Known(
        quantile(0.95),
        start=0,
        theta=2.24644,
        V1=1.96386,
        V2=1.70472,
        jumps=True,
        **LINE,
        estimator=lambda data: np.quantile(data[1], 0.95),
    ),
    "Huber": Known(
        lambda theta, data: np.clip(data[1] - theta, -1.345, 1.345),
        start=1,
        theta=0,
        V1=1.05263,
        V2=1.05263,
        **given(rows("random"), noise),
    ),
    "a line through a parabola": Known(
        regression(np.subtract),
        start=[0, 0],
        theta=[1, 1],
        V1=[3, 11],
        V2=[1, 1],
        **given(NORMAL, lambda rng, x: x + x**2 + noise(rng, x)),
        estimator=glm(np.array, np.ones_like),
    ),
    "median regression": Known(
        regression(lambda y, eta: (y < eta) - 0.5),
        start=[0, 0],
        theta=[0, 1],
        V1=[np.pi / 2] * 2,
        V2=[np.pi / 2] * 2,
        jumps=True,
        **given(NORMAL, lambda rng, x: x + noise(rng, x)),
    ),
    "logistic": Known(
        LOGISTIC,
        start=[0, 0],
        theta=[-0.44260, 0.83449],
        V1=[5.35145, 10.96165],
        V2=[3.44019, 4.00224],
        **given(NORMAL, lambda rng, x: 1.0 * (rng.random(len(x)) < special.ndtr(x**2 + x - 1))),
        estimator=glm(expit, lambda mu: mu * (1 - mu)),
    ),
    "Poisson": Known(
        POISSON,
        start=[0, 0],
        theta=[0, 0.5],
        V1=OF_POISSON,
        V2=OF_POISSON,
        **given(NORMAL, lambda rng, x: rng.poisson(np.exp(x / 2))),
        estimator=glm(np.exp, np.array),
    ),
    "an instrument": Known(
        two_stages,
        instrumented,
        [0, 0],
        [0, 2],
        [1, 4],
        estimator=lambda d: np.linalg.solve(
            [[1, d[0].mean()], [d[2].mean(), d[2] @ d[0] / len(d[0])]],
            [d[1].mean(), d[2] @ d[1] / len(d[0])],
        ),
    ),
    "mean, variance and sd": Known(
        moments_and_sd,
        rows("exponential"),
        [0, 2, 2],
        [1, 1, 1],
        [1, 8, 2],
        estimator=lambda x: [x.mean(), x.var(), x.std()],
    ),
    "mean less median": Known(
        median_and_mean,
        NORMAL,
        [1, 1, 1],
        [0, 0, 0],
        [np.pi / 2, 1, np.pi / 2 - 1],
        jumps=True,
        estimator=lambda x: [np.median(x), x.mean(), x.mean() - np.median(x)],
    ),
    "Laplace median": Known(
        lambda theta, x: (x < theta) - 0.5, rows("laplace"), 3, 0, 1, jumps=True
    ),
    "the logit of 2%": Known(
        lambda theta, y: y - expit(theta),
        lambda rng, n: rng.random(n) < 0.02,
        0,
        np.log(2 / 98),
        1 / 0.0196,
    ),
}


def worked_out(name, seed, rows=ROWS):
    one = KNOWN[name]
    return dragsim.sandwich(
        one.score, one.draw, one.start, outcome=one.outcome, rows=rows, rng=seed
    )


def diagonals(name, seed, rows):
    found = worked_out(name, seed, rows)
    keys = ["V1", "V2"] if found.V2 is not None else ["V1"]
    both = (
        [np.atleast_2d(getattr(found, key + end)).diagonal() for key in keys] for end in ("", "_se")
    )
    return [*map(np.concatenate, both), np.atleast_1d(found.theta), np.atleast_1d(found.theta_se)]


def over_seeds(name, seeds, rows):
    """Return the four `diagonals`, each with a row for each seed."""
    runs = Parallel(size(-1, 1))(delayed(diagonals)(name, seed, rows) for seed in range(seeds))
    return map(np.array, zip(*runs, strict=True))


def errors_over_spread(values, errors):
    return np.sqrt(np.mean(errors**2, axis=0)) / values.std(axis=0, ddof=1)


def accuracy():
    for name, known in list(KNOWN.items())[: size(None, 1)]:
        values, errors, thetas, theta_errors = over_seeds(name, SEEDS, ROWS)
        truth = np.ravel([known.V1] if known.V2 is None else [known.V1, known.V2])
        rms = np.sqrt(np.mean((values / truth - 1) ** 2, axis=0))
        ratios = errors_over_spread(values, errors)
        z = np.sqrt(np.mean(((thetas - known.theta) / theta_errors) ** 2))
        detail = f"errors over spread {ratios.round(2)}; θ off by {z:.2f} errors"
        report(f"{name}: error, %", 100 * rms.max(), at_most=2 if known.jumps else 1, detail=detail)


def errors():
    """Twenty seeds tell a spread only to a sixth, so this takes more of them, on fewer rows."""
    for name in list(KNOWN)[: size(None, 1)]:
        values, errors, *_ = over_seeds(name, size(100, 2), 100_000)
        ratios = errors_over_spread(values, errors)
        report(f"{name}: errors off by", np.abs(ratios - 1).max(), at_most=1 / 3)


def location(theta, x):
    return x - theta


def middle(theta, x):
    return (x < theta) - 0.5


NO_SANDWICH = {
    "no root": (lambda theta, x: x**2 + theta**2 + 1, NORMAL, 1),
    "separated classes": (LOGISTIC, given(NORMAL, lambda rng, x: 1.0 * (x > 0))["draw"], [0, 0]),
    "collinear": (lambda t, x: (x - t[0] - t[1], x**2 - 1 - t[0] - t[1]), NORMAL, [1, 1]),
    "no instrument": (two_stages, lambda rng, n: tuple(rng.normal(size=(3, n))), [0, 0]),
    "a cube root": (lambda theta, x: x - theta**3, NORMAL, 1),
    "an absolute value": (lambda theta, x: x - abs(theta), NORMAL, 1),
    "median of Poisson(4)": (middle, rows("poisson", 4), 0),
    "median of Poisson(4,000)": (middle, rows("poisson", 4000), 0),
    "median of Poisson(10⁶)": (middle, rows("poisson", 10**6), 0),
    "median in a gap": (middle, lambda rng, n: rng.choice([-2, 1], n) + rng.random(n), 0.3),
    "median at a density of 0": (middle, lambda rng, n: np.cbrt(rng.uniform(-1, 1, n)), 0.3),
    "AR(1) at 0.03": (location, lambda rng, n: lfilter([1], [1, -0.03], rng.normal(size=n)), 0),
    "each row twice, far apart": (location, lambda rng, n: np.tile(rng.normal(size=n // 2), 2), 0),
    "centred rows": (location, lambda rng, n: stats.zscore(rng.normal(size=n)), 1),
    "a mean inside the score": (lambda theta, x: (x - x.mean()) ** 3 - theta, NORMAL, 0),
    "a local alternative": (location, lambda rng, n: rng.normal(3 / np.sqrt(n), size=n), 0),
    "Cauchy mean": (location, rows("standard_cauchy"), 0),
    "t(2) mean": (location, rows("standard_t", 2), 0),
}
HARD_BUT_VALID = {
    "t(3) mean": (location, rows("standard_t", 3), 0),
    "log-normal mean": (location, rows("lognormal", 0, 1.5), 0),
    "a share of 1e-4": (location, lambda rng, n: 1.0 * (rng.random(n) < 1e-4), 0),
    "a logit of 1e-3": (lambda theta, y: y - expit(theta), lambda rng, n: rng.random(n) < 1e-3, 0),
    "Cauchy median": (middle, rows("standard_cauchy"), 50),
    "99.5% quantile": (lambda theta, x: (x < theta) - 0.995, rows("exponential"), 0),
}


def is_refused(model, seed):
    try:
        dragsim.sandwich(*model, rows=100_000, rng=seed)
    except dragsim.InputError as error:
        return str(error).removeprefix("there is no sandwich: ")[:22]
    return ""


def refusals():
    for title, models, is_right in (
        ("misses", NO_SANDWICH, bool),
        ("false alarms", HARD_BUT_VALID, lambda text: not text),
    ):
        wrong = 0
        for name, model in list(models.items())[size(0, -1) :]:
            found = Parallel(size(-1, 1))(
                delayed(is_refused)(model, seed) for seed in range(size(10, 1))
            )
            wrong += sum(not is_right(one) for one in found)
            print(f"{name}: {dict(Counter(found))}", flush=True)
        report(title, wrong, detail=f"of {len(found) * len(models)}")


def verdicts(name, seed):
    theory, known = worked_out(name, seed), KNOWN[name]
    options = {"rate": 1 / 2, "limit": theory.limit, "reps": size(2000, 30), "workers": 1}
    found = dragsim.asymptotics(
        known.draw, {"m": known.estimator}, theory.theta, **options, rng=seed
    )
    rows = found.to_pandas().query("n == 6400")
    return Counter([*rows["claimed_limit"], *rows["claimed_rate"], *rows.get("joint", [])[:1]])


def checks():
    total = Counter()
    for name in [name for name, one in KNOWN.items() if one.estimator][: size(None, 1)]:
        found = sum(
            Parallel(size(-1, 1))(delayed(verdicts)(name, seed) for seed in range(SEEDS)), Counter()
        )
        print(f"{name}: {dict(found)}", flush=True)
        total += found
    report(
        "% of checks that disagree",
        100 * total["disagrees"] / total.total(),
        at_most=1,
        detail=f"{total}",
    )


def speed():
    """A simulation's error falls like 1/√reps, which gives the time that it would need."""
    for name in ("logistic", "Poisson"):
        known = KNOWN[name]._replace(outcome=None)
        start = time.perf_counter()
        theory = dragsim.sandwich(known.score, known.draw, known.start, rows=ROWS, rng=0)
        ours, start = time.perf_counter() - start, time.perf_counter()
        options = {"grid": {"n": [1600]}, "reps": size(3000, 30), "rng": 0, "workers": 1}
        study = dragsim.simulate(known.draw, {"m": known.estimator}, known.theta, **options)["m"]
        theirs = time.perf_counter() - start
        times = (study.variance_se / study.variance / np.diag(theory.V1_se / theory.V1)) ** 2
        report(
            f"{name}: faster than simulate",
            times.min() * theirs / ours,
            at_least=30,
            detail=f"{ours:.1f} s",
        )


def memory():
    peaks = []
    for rows in (100_000, 100_000, size(1_000_000, 200_000)):
        tracemalloc.start()
        worked_out("logistic", 0, rows)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    report("memory at ten times the rows", peaks[2] / peaks[1], at_most=1.2)


if __name__ == "__main__":
    for section in sys.argv[1:] or ["accuracy", "errors", "refusals", "checks", "speed", "memory"]:
        globals()[section]()
