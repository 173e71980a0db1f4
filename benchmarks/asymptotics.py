"""How often `asymptotics` is right about estimators whose rates and limits are known.

Run it from this folder:  python asymptotics.py [SECTION ...] [--seeds COUNT]
"""

import argparse
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from scipy import stats
from timing import best_times, report, size

import dragsim

PHI = stats.norm.pdf(0)
REPS = size(2000, 100)


@dataclass
class Known:
    """`rows` and `estimator` work on a batch. A false claim is a rate and a limit."""

    rows: Any
    estimator: Any
    truth: Any
    rate: Any
    limit: Any = None
    false: tuple = ()
    is_discrete: bool = False


def sample(law, *parameters):
    return lambda rng, size, n: getattr(rng, law)(*parameters, size=(size, n))


def mean(x):
    return x.mean(axis=1)


def line(rng, size, n):
    x = rng.random((size, n))
    return x, 2 * x + rng.normal(size=(size, n)) / 2


def split(data):
    """Where a least-squares stump splits."""
    order = np.argsort(data[0], axis=1)
    x, y = (np.take_along_axis(one, order, axis=1) for one in data)
    n = x.shape[1]
    left = np.arange(1, n)
    sums = np.cumsum(y - y.mean(axis=1, keepdims=True), axis=1)[:, :-1]
    best = np.argmax(sums**2 / (left * (n - left)), axis=1)
    return (x[np.arange(len(x)), best] + x[np.arange(len(x)), best + 1]) / 2


def density(x, n):
    return PHI * np.exp(-((x * n**0.2) ** 2) / 2).mean(axis=1) * n**0.2


def hard(x, n):
    return mean(x) * (np.abs(mean(x)) > 1.96 / np.sqrt(n))


def correlation(data):
    x, y = (one - one.mean(axis=1, keepdims=True) for one in data)
    return mean(x * y) / np.sqrt(mean(x * x) * mean(y * y))


def correlated(rng, size, n):
    x, noise = rng.normal(size=(2, size, n))
    return x, 0.6 * x + 0.8 * noise


class Shifted:
    """The law of the hard rule's error at b = 2."""

    def cdf(self, x):
        return dragsim.distribution("base", 2.0).cdf(x + 2)


normal = sample("normal")
N = stats.norm
KERNEL_SD = np.sqrt(PHI / (2 * np.sqrt(np.pi)))
LOGNORMAL = stats.lognorm(1.5)
KNOWN = {
    "exponential mean": Known(sample("exponential"), mean, 1, 1 / 2, N(), (1 / 2, N(0, 1.25**0.5))),
    "log-normal mean": Known(
        sample("lognormal", 0, 1.5), mean, LOGNORMAL.mean(), 1 / 2, N(0, LOGNORMAL.std())
    ),
    "median": Known(
        normal, lambda x: np.median(x, axis=1), 0, 1 / 2, N(0, np.sqrt(np.pi / 2)), (1 / 2, N())
    ),
    "uniform maximum": Known(
        sample("random"), lambda x: x.max(axis=1), 1, 1, stats.weibull_max(1), (1, N(-1))
    ),
    "squared mean": Known(normal, lambda x: mean(x) ** 2, 0, 1, stats.chi2(1), (1, stats.expon())),
    "stump's split": Known(line, split, 1 / 2, 1 / 3, None, (1 / 2, None)),
    "kernel density": Known(
        normal, density, PHI, 2 / 5, N(-PHI / 2, KERNEL_SD), (2 / 5, N(0, KERNEL_SD))
    ),
    "Pareto mean": Known(sample("pareto", 1.5), mean, 2, 1 / 3, None, (1 / 2, None)),
    "Cauchy mean": Known(sample("standard_cauchy"), mean, 0, 0, stats.cauchy()),
    "mean + 0.05": Known(normal, lambda x: mean(x) + 0.05, 0, None, None, (1 / 2, N())),
    "hard rule": Known(
        lambda rng, size, n: rng.normal(2 / np.sqrt(n), size=(size, n)),
        hard,
        lambda n: 2 / np.sqrt(n),
        1 / 2,
        Shifted(),
        (1 / 2, N()),
        is_discrete=True,
    ),
    "mean + 20/n": Known(normal, lambda x, n: mean(x) + 20 / n, 0, 1 / 2, N()),
    "gamma mean": Known(
        lambda rng, size, n: rng.gamma(0.002 * n, 1 / n, (size, 1)),
        mean,
        0.002,
        1 / 2,
        N(0, 0.002**0.5),
    ),
    "variance": Known(normal, lambda x: x.var(axis=1), 1, 1 / 2, N(0, 2**0.5), (1 / 2, N())),
    "correlation": Known(correlated, correlation, 0.6, 1 / 2, N(0, 0.64), (1 / 2, N(0, 0.8))),
    "midrange": Known(
        sample("random"),
        lambda x: (x.min(axis=1) + x.max(axis=1)) / 2,
        0.5,
        1,
        stats.laplace(0, 0.5),
        (1, N(0, 0.5**0.5)),
    ),
    "absolute mean": Known(
        normal, lambda x: np.abs(mean(x)), 0, 1 / 2, stats.halfnorm(), (1 / 2, N())
    ),
    "Weibull minimum": Known(
        sample("weibull", 3), lambda x: x.min(axis=1), 0, 1 / 3, stats.weibull_min(3), (1 / 2, None)
    ),
    "share of 5%": Known(
        lambda rng, size, n: rng.binomial(n, 0.05, (size, 1)) / n,
        mean,
        0.05,
        1 / 2,
        N(0, 0.0475**0.5),
        is_discrete=True,
    ),
}


def claims(known, seed):
    """Return the analyses under the true claim and the false one, from one set of estimates."""

    def estimates(rng, size, n):
        rows = known.rows(rng, size, n)
        takes_n = (
            "n" in known.estimator.__code__.co_varnames[: known.estimator.__code__.co_argcount]
        )
        return known.estimator(rows, n) if takes_n else known.estimator(rows)

    rate, limit = known.false or (None, None)
    found = dragsim.asymptotics(
        estimates,
        {"true": np.array, "false": np.array},
        known.truth,
        rate={"true": known.rate, "false": rate},
        limit={"true": known.limit, "false": limit},
        batch=100,
        reps=REPS,
        rng=seed,
        workers=1,
    )
    return found["true"], found["false"]


def verdicts(seeds):
    true, false = Counter(), Counter()
    ratios = []
    print("estimator: rate; error over spread | normal | true rate | true limit | false claim")
    for name, known in KNOWN.items():
        runs = Parallel(-1)(delayed(claims)(known, seed) for seed in range(seeds))
        rates = np.array([(one.rate, one.rate_se) for one, _ in runs])
        spread = np.nan if known.is_discrete else rates[:, 0].std(ddof=1)
        ratio = np.sqrt(np.mean(rates[:, 1] ** 2)) / spread
        ratios += [] if known.is_discrete else [ratio]
        columns = [
            Counter(check.verdict for one, _ in runs if (check := getattr(one, key)))
            for key in ("normal", "claimed_rate", "claimed_limit")
        ]
        columns.append(
            Counter(
                check.verdict for _, one in runs if (check := one.claimed_limit or one.claimed_rate)
            )
        )
        true += columns[1] + columns[2]
        false += columns[3]
        cells = (
            ", ".join(f"{count} {word[0]}" for word, count in sorted(one.items()))
            for one in columns
        )
        print(f"{name}: {rates[:, 0].mean():.3f}; {ratio:.2f} | {' | '.join(cells)}", flush=True)
    report(
        "% of true claims that disagree",
        100 * true["disagrees"] / true.total(),
        at_most=1,
        detail=f"{true}",
    )
    report(
        "% of false claims that agree",
        100 * false["agrees"] / false.total(),
        at_most=2,
        detail=f"{false}",
    )
    report("% of true claims that agree", 100 * true["agrees"] / true.total(), at_least=70)
    detail = f"from {min(ratios):.2f} to {max(ratios):.2f}"
    report(
        "rate_se over the real spread: largest gap",
        np.abs(np.array(ratios) - 1).max(),
        at_most=1 / 3,
        detail=detail,
    )


# Studentised errors, tests and joint limits. Each study gives a check for each of its methods,
# whose claim is false if its name begins with "false".


def studentised(**run):
    def with_se(factor):
        return lambda x, n: {"estimate": mean(x), "se": factor * x.std(axis=1, ddof=1) / np.sqrt(n)}

    methods = {"t statistic": with_se(1), "false: an s.e. 12% too small": with_se(0.88)}
    found = dragsim.asymptotics(sample("exponential"), methods, 1, **run)
    return {name: found[name].studentised for name in found}


def sandwich_errors(**run):
    def draw(rng, size, n):
        x = rng.normal(size=(size, n))
        return x, np.sqrt(1 + x**2) * rng.normal(size=(size, n))

    def slope(data, *, robust):
        x, y = data
        b = mean(x * y) / mean(x * x)
        squares = (y - b[:, None] * x) ** 2
        variance = mean(squares * x * x) / mean(x * x) if robust else mean(squares)
        return {"estimate": b, "se": np.sqrt(variance / np.sum(x * x, axis=1))}

    methods = {
        "White's s.e.": lambda data: slope(data, robust=True),
        "false: the classical s.e.": lambda data: slope(data, robust=False),
    }
    found = dragsim.asymptotics(draw, methods, 0, **run)
    return {name: found[name].studentised for name in found}


class HalfChiSquared:
    def cdf(self, x):
        return (x >= 0) * (1 + stats.chi2.cdf(x, 1)) / 2


def tests(**run):
    def ratio(mean, n):
        return 2 * n * (mean - 1 - np.log(mean))

    def on_the_boundary(mean, n):
        return ratio(mean, n) * (mean > 1)

    claims = {
        "Wilks": (ratio, stats.chi2(1)),
        "false: 1.166·χ²": (lambda mean, n: 1.166 * ratio(mean, n), stats.chi2(1)),
        "Wilks on a boundary": (on_the_boundary, HalfChiSquared()),
        "false: χ² on a boundary": (on_the_boundary, stats.chi2(1)),
        "a p-value": (lambda mean, n: {"p_value": stats.chi2.sf(ratio(mean, n), 1)}, None),
        "false: a p-value of χ²₂": (
            lambda mean, n: {"p_value": stats.chi2.sf(ratio(mean, n), 2)},
            None,
        ),
    }
    found = dragsim.asymptotics(
        lambda rng, size, n: rng.gamma(n, 1 / n, size),
        {name: method for name, (method, _) in claims.items()},
        None,
        limit={name: limit for name, (_, limit) in claims.items()},
        **run,
    )
    return {name: found[name].claimed_limit for name in found}


def pearson(**run):
    found = dragsim.asymptotics(
        lambda rng, size, n: rng.multinomial(n, np.full(5, 0.2), size),
        {"Pearson's χ²": lambda counts, n: np.sum((counts - n / 5) ** 2, axis=1) / (n / 5)},
        None,
        limit=stats.chi2(4),
        **run,
    )
    return {name: found[name].claimed_limit for name in found}


def joint(**run):
    def two_means(rng, size, n):
        """Of exponentials that share a part, with the correlation 0.7."""
        shared, *own = rng.gamma(n * np.array([[0.7], [0.3], [0.3]]), 1 / n, (3, size))
        return (shared + own).T

    def with_correlation(r):
        return stats.multivariate_normal([0, 0], [[1, r], [r, 1]])

    limits = {
        "two means": with_correlation(0.7),
        "the same, by draws": with_correlation(0.7).rvs(5000, random_state=run["rng"]),
        "false: a correlation of 0.5": with_correlation(0.5),
    }
    found = dragsim.asymptotics(
        two_means, dict.fromkeys(limits, np.array), [1, 1], rate=1 / 2, limit=limits, **run
    )
    return found.joint


def shares(**run):
    p = np.full(6, 1 / 6)
    singular = np.diag(p) - np.outer(p, p)
    limits = {
        "six shares": stats.multivariate_normal(cov=singular, allow_singular=True),
        "false: independent shares": stats.multivariate_normal(cov=np.diag(p - p**2)),
    }
    found = dragsim.asymptotics(
        lambda rng, size, n: rng.multinomial(n, p, size) / n,
        dict.fromkeys(limits, np.array),
        p,
        rate=1 / 2,
        limit=limits,
        **run,
    )
    return found.joint


def trend(**run):
    def fitted(rng, size, n):
        design = np.c_[np.ones(n), np.arange(1, n + 1)]
        return rng.uniform(-(3**0.5), 3**0.5, (size, n)) @ np.linalg.pinv(design).T

    limit = stats.multivariate_normal(cov=[[4, -6], [-6, 12]])
    methods = {"a line in time": np.array}
    return dragsim.asymptotics(
        fitted, methods, [0, 0], rate=[1 / 2, 3 / 2], limit=limit, **run
    ).joint


def further(seeds):
    totals = {False: Counter(), True: Counter()}
    for study in (studentised, sandwich_errors, tests, pearson, joint, shares, trend):
        options = {"batch": 100, "reps": REPS, "workers": 1}
        runs = Parallel(-1)(delayed(study)(rng=seed, **options) for seed in range(seeds))
        for name in runs[0]:
            found = Counter(run[name].verdict for run in runs)
            totals[name.startswith("false")] += found
            print(f"{name}: {dict(found)}", flush=True)
    true, false = totals[False], totals[True]
    share = 100 * true["disagrees"] / true.total()
    report("% of true claims that disagree", share, at_most=1, detail=f"{true}")
    share = 100 * false["agrees"] / false.total()
    report("% of false claims that agree", share, at_most=2, detail=f"{false}")


def edgeworth(seeds):
    def gap_rate(seed):
        found = dragsim.asymptotics(
            lambda rng, size, n: rng.gamma(n, 1 / n, size),
            np.array,
            1,
            n=[10, 40, 160, 640],
            rate=1 / 2,
            limit=N(),
            reps=100 * REPS,
            batch=10_000,
            rng=seed,
            workers=1,
        )
        return found["array"].claimed_limit.gap_rate

    rates = np.array([gap_rate(seed) for seed in range(seeds)])
    detail = f"from {rates.min():.3f} to {rates.max():.3f}"
    report(
        "a skewed mean's gap_rate, off 1/2 by",
        np.abs(rates - 0.5).max(),
        at_most=0.1,
        detail=detail,
    )


def speed(_seeds):
    def draw(rng, n):
        return rng.normal(size=n)

    options = {"reps": REPS, "rng": 0, "workers": 1}
    claim = {"rate": 1 / 2, "limit": N(0, np.sqrt(np.pi / 2))}
    ours, alone = best_times(
        lambda: str(dragsim.asymptotics(draw, np.median, 0, **claim, **options)),
        lambda: dragsim.simulate(draw, np.median, 0, grid={"n": [100, 400, 1600, 6400]}, **options),
        repeats=size(9, 1),
    )
    report(
        "what the analysis adds to the simulation",
        ours / alone - 1,
        at_most=0.1,
        detail=f"{alone:.2f} s",
    )
    start = time.perf_counter()
    dragsim.asymptotics(
        lambda rng, size, n: rng.normal(size=(size, 30)),
        np.array,
        np.zeros(30),
        rate=0,
        limit=stats.multivariate_normal(np.zeros(30)),
        batch=REPS,
        **options,
    )
    report("seconds for a joint claim on 30 components", time.perf_counter() - start, at_most=5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument(
        "sections", nargs="*", default=["verdicts", "further", "edgeworth", "speed"]
    )
    parser.add_argument("--seeds", type=int, default=size(20, 2))
    arguments = parser.parse_args()
    for section in arguments.sections:
        globals()[section](arguments.seeds)
