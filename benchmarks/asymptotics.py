"""How often `asymptotics` is right about estimators whose rates and limits are known.

Run it from this folder:  python asymptotics.py [verdicts] [speed] [--seeds COUNT]
"""

import argparse
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import stats
from timing import best_times, report

import dragsim

PHI = stats.norm.pdf(0)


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
        rng=seed,
        workers=1,
    )
    return found["true"], found["false"]


def verdicts(seeds):
    true, false = Counter(), Counter()
    ratios = []
    print("estimator: rate; error over spread | normal | true rate | true limit | false claim")
    for name, known in KNOWN.items():
        runs = [claims(known, seed) for seed in range(seeds)]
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
        at_most=5,
        detail=f"{false}",
    )
    detail = f"from {min(ratios):.2f} to {max(ratios):.2f}"
    report(
        "rate_se over the real spread: largest gap",
        np.abs(np.array(ratios) - 1).max(),
        at_most=1 / 3,
        detail=detail,
    )


def speed(_seeds):
    def draw(rng, n):
        return rng.normal(size=n)

    options = {"reps": 2000, "rng": 0, "workers": 1}
    claim = {"rate": 1 / 2, "limit": N(0, np.sqrt(np.pi / 2))}
    ours, alone = best_times(
        lambda: str(dragsim.asymptotics(draw, np.median, 0, **claim, **options)),
        lambda: dragsim.simulate(draw, np.median, 0, grid={"n": [100, 400, 1600, 6400]}, **options),
        repeats=9,
    )
    report(
        "what the analysis adds to the simulation",
        ours / alone - 1,
        at_most=0.1,
        detail=f"{alone:.2f} s",
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", default=["verdicts", "speed"])
    parser.add_argument("--seeds", type=int, default=40)
    arguments = parser.parse_args()
    for section in arguments.sections:
        globals()[section](arguments.seeds)
