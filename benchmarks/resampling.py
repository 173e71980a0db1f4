"""How often the bootstrap's check is right, how good the bags' errors are, and how fast both run.

Run it from this folder:  python resampling.py [verdicts] [errors] [hard] [speed] [memory]
"""

import sys
import tracemalloc
from collections import Counter
from typing import Any, NamedTuple

import numba
import numpy as np
from any_estimator import SUBAGGING, hard_rule, line, local, mean, median, of_local, slope
from joblib import Parallel, delayed
from scipy import stats
from scipy.signal import lfilter
from timing import best_times, report, size

import dragsim
from dragsim import Resampling
from dragsim.learn import methods_for

SEEDS = size(20, 1)
LADDER = {"n": size([400, 1600, 6400], [20, 40, 80]), "reps": size(2000, 40), "workers": 1}


class Known(NamedTuple):
    kind: str  # "valid", "invalid", or "slow" for a valid one that the manual names as such
    draw: Any
    method: Any
    truth: float
    scheme: Any = True
    rate: float | None = None


def rows(law, *parameters):
    return lambda rng, n: getattr(rng, law)(*parameters, size=n)


def series(rng, n):
    return lfilter([1], [1, -0.5], rng.normal(size=n + 20))[20:]


def three_arms(rng, n):
    return rng.normal(size=n // 2), rng.exponential(size=n // 2), rng.normal(0, 2, n // 4)


def uneven_noise(rng, n):
    x = rng.normal(size=n)
    return x, x * rng.normal(size=n)


def through_0(data):
    return data[0] @ data[1] / (data[0] @ data[0])


def wild(rng, data):
    x, y = data
    return x, through_0(data) * x + (y - through_0(data) * x) * rng.choice([-1, 1], len(x))


def residual(rng, data):
    x, y = data
    return x, through_0(data) * x + rng.choice(y - through_0(data) * x, len(x))


def in_clusters(rng, n):
    return rng.normal(size=(n // 4, 1)) + rng.normal(size=(n // 4, 4))


FEWER = Resampling(size=np.sqrt)
KNOWN = {
    "exponential mean": Known("valid", rows("exponential"), np.mean, 1),
    "log-normal mean": Known("valid", rows("lognormal"), np.mean, np.exp(0.5)),
    "median": Known("valid", rows("normal"), np.median, 0),
    "t(1.8) mean": Known("invalid", rows("standard_t", 1.8), np.mean, 0),
    "t(1.5) mean": Known("invalid", rows("standard_t", 1.5), np.mean, 0),
    "maximum": Known("invalid", rows("random"), np.max, 1),
    "maximum, √n rows": Known("valid", rows("random"), np.max, 1, FEWER, 1),
    "AR(1) mean": Known("invalid", series, np.mean, 0),
    "AR(1) mean, blocks": Known(
        "valid", series, np.mean, 0, Resampling(block=lambda n: 2 * n ** (1 / 3))
    ),
    "t(1.5) mean, √n rows": Known("slow", rows("standard_t", 1.5), np.mean, 0, FEWER, 1 / 3),
    "three arms": Known("valid", three_arms, lambda arms: arms[0].mean() - arms[2].mean(), 0),
    "mean of half samples": Known(
        "valid", rows("normal"), np.mean, 0, Resampling(lambda n: n // 2, replace=False), 1 / 2
    ),
    "slope, wild": Known("valid", uneven_noise, through_0, 0, wild),
    "slope, residuals": Known("invalid", uneven_noise, through_0, 0, residual),
    "clusters": Known("valid", in_clusters, np.mean, 0),
    "clusters as rows": Known("invalid", lambda rng, n: in_clusters(rng, n).ravel(), np.mean, 0),
    "absolute mean at 0": Known("invalid", rows("normal"), lambda x: abs(x.mean()), 0),
    "share of 10%": Known("valid", rows("binomial", 1, 0.1), np.mean, 0.1),
}


def checked(name, seed):
    one = KNOWN[name]
    options = {"bootstrap": one.scheme, "rate": one.rate, "rng": seed}
    return dragsim.asymptotics(one.draw, {"m": one.method}, one.truth, **options, **LADDER)[
        "m"
    ].bootstrap


# One case of each kind.
FEW = dict({known.kind: (name, known) for name, known in KNOWN.items()}.values())


def verdicts():
    totals = {kind: Counter() for kind in ("valid", "invalid", "slow")}
    for name, known in size(KNOWN, FEW).items():
        runs = Parallel(size(-1, 1))(delayed(checked)(name, seed) for seed in range(SEEDS))
        found = Counter(one.verdict for one in runs)
        totals[known.kind] += found
        gaps = np.mean([one.gap for one in runs], axis=0).round(2)
        covers = np.mean([(one.coverage[-1], one.percentile_coverage[-1]) for one in runs], axis=0)
        print(
            f"{name} ({known.kind}): gaps {gaps}, covers {covers.round(2)}, {dict(found)}",
            flush=True,
        )
    for kind, wrong, most in (("valid", "disagrees", 1), ("invalid", "agrees", 5)):
        share = 100 * totals[kind][wrong] / totals[kind].total()
        report(
            f"% of runs with {kind} ones, where the check {wrong}",
            share,
            at_most=most,
            detail=f"{totals[kind]}",
        )


def unbounded(rng, n):
    x = rng.normal(size=11 * n)
    return x[:n], x[:n] + 0.7 * (x[:n] ** 2 - 1) + rng.normal(size=n) / 2, x[n:]


def errors():
    cases = {
        "mean": (line, mean, 1),
        "median": (line, median, 1),
        "slope": (local, slope, of_local),
        "slope on a normal x": (unbounded, slope, 1),
    }
    for name, (draw, estimator, truth) in cases.items():
        methods = methods_for(estimator, ["bagging", SUBAGGING, "dragging"], se=True)
        for n, reps in size({200: 3000, 1600: 1200}, {20: 3}).items():
            study = dragsim.simulate(draw, methods, truth, grid={"n": [n]}, reps=reps, rng=0)
            assert all(row["se"] >= 0 for row in study.replications())
            for method in study:
                one, label = study[method], f"{name}, n = {n}, {method}"
                report(
                    f"{label}: s.e. off by",
                    abs(one.se_error),
                    at_most=0.1,
                    detail=f"{one.se_error:+.3f}",
                )
                report(f"{label}: coverage", one.coverage, at_least=0.92)


def hard():
    """The bagged hard rule at b = 2, against the limit of the smoothed interval."""
    exact = dragsim.coverage(0.5, b=[2], interval="smoothed", methods="bagging")["bagging"]
    n = size(800, 20)
    methods = methods_for(hard_rule, "bagging", se=True)
    one = dragsim.simulate(local, methods, of_local, grid={"n": [n]}, reps=size(2000, 3), rng=0)[
        "bagging"
    ]
    for name, ours, se, theirs in (
        ("coverage", one.coverage, one.coverage_se, exact.coverage[0]),
        ("length", one.length * np.sqrt(n), one.length_se * np.sqrt(n), exact.length[0]),
    ):
        report(
            f"{name} over the exact one",
            ours / theirs,
            detail=f"{ours:.3f} ± {se:.3f}; {theirs:.3f}",
        )


@numba.njit(fastmath=True)
def compiled_mean(x):
    total = 0.0
    for value in x:
        total += value
    return total / len(x)


def speed():
    """SciPy gets the same work: 2,000 estimates at each n, and 39 resamples of 500 data sets."""
    sizes, reps = size([100, 400, 1600, 6400], [10, 20, 40]), size(2000, 40)

    def ours(method):
        options = {"n": sizes, "reps": reps, "bootstrap": True, "rng": 0, "workers": 1}
        return dragsim.asymptotics(rows("normal"), {"m": method}, 0, **options)

    def scipys():
        rng = np.random.default_rng(0)
        for n in sizes:
            for k in range(reps):
                x = rng.normal(size=n)
                x.mean()
                if k < reps // 4:
                    stats.bootstrap((x,), np.mean, n_resamples=39, method="basic", rng=rng)

    plain, compiled, theirs = best_times(
        lambda: ours(np.mean), lambda: ours(compiled_mean), scipys, repeats=size(3, 1)
    )
    report("np.mean, faster than SciPy", theirs / plain, at_least=1.5, detail=f"{plain:.2f} s")
    report("a Numba mean", theirs / compiled, at_least=4, detail=f"{compiled:.2f} s")


def memory():
    def peak(work):
        tracemalloc.start()
        work()
        found = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return found

    def check(resamples):
        options = {"n": [500, 1000, 2000], "reps": 30, "rng": 0, "workers": 1}
        scheme = Resampling(resamples=resamples)
        return lambda: dragsim.asymptotics(rows("normal"), np.mean, 0, bootstrap=scheme, **options)

    def drag(bags):
        data = line(np.random.default_rng(0), 400)
        return lambda: methods_for(mean, "dragging", bags=bags, se=True)["dragging"](data, rng=0)

    for what, work, few in (("resamples", check, 99), ("bags", drag, 1000)):
        work(few)()
        times = size(20, 2)
        report(
            f"memory at {times} times the {what}",
            peak(work(times * few)) / peak(work(few)),
            at_most=1.1,
        )


if __name__ == "__main__":
    for section in sys.argv[1:] or ["verdicts", "errors", "hard", "speed", "memory"]:
        globals()[section]()
