"""What `simulate` costs beyond the user's own code, and whether its errors are right."""

import functools
import multiprocessing
import os
import signal
import subprocess
import sys
import tempfile
import time

import numpy as np
import psutil
from scipy import stats
from timing import best_times, interrupt_delay, peak_memory, report, size

from dragsim import simulate
from dragsim.simulation.results.metrics import BUILT_IN as METRICS

MILLION = """
import dragsim
methods = {"first": lambda x: x[0], "mean": lambda x: x.mean(), "max": lambda x: x.max()}
print(dragsim.simulate(lambda rng: rng.normal(size=3), methods, 0, reps=10**6, rng=0, workers=1))
"""


TEN_MILLION = """
import dragsim
method = lambda x: {"estimate": x.mean(axis=1), "se": x.std(axis=1, ddof=1) / 20**0.5}
draw = lambda rng, size: rng.normal(size=(size, 20))
print(dragsim.simulate(draw, method, 0, reps=10**7, batch=2000, rng=0, workers=1))
"""
COMPILED = """
import dragsim, numba
@numba.njit
def endless(x):
    while x < 99:
        x = (x + 1) % 7
    return x
dragsim.simulate(lambda rng: rng.random(), endless, 0, workers=2)
"""


def draw(rng):
    return rng.normal(size=5)


def bare_loop(draw, methods, reps):
    rng = np.random.default_rng(0)
    return [[method(data) for method in methods] for data in (draw(rng) for _ in range(reps))]


def overhead():
    reps = size(50_000, 10)
    cases = {
        "one method": [lambda x: x[0]],
        "three methods": [lambda x: x[0], lambda x: x[1], lambda x: x[2]],
        "three methods with errors": [lambda x: {"estimate": x[0], "se": 1.0}] * 3,
    }
    for name, functions in cases.items():
        methods = dict(zip("abc", functions, strict=False))
        ours, bare = best_times(
            lambda methods=methods: simulate(draw, methods, 0, reps=reps, rng=0, workers=1),
            lambda functions=functions: bare_loop(draw, functions, reps),
        )
        report(f"{name}: µs for each replication", 1e6 * (ours - bare) / reps, at_most=25)


def busy(x, steps):
    return x[0] + 0 * sum(k * k for k in range(steps))


def two_workers():
    start = time.perf_counter()
    busy([0], 10**6)
    steps = int(1200 / (time.perf_counter() - start))  # about 1.2 ms
    reps = size(25_000, 10)
    method = functools.partial(busy, steps=steps)

    def two_bare_loops():
        with multiprocessing.Pool(2) as pool:
            pool.starmap(bare_loop, [(draw, [method], reps // 2)] * 2)

    ours, bare, ceiling = best_times(
        lambda: simulate(draw, method, 0, reps=reps, rng=0, workers=size(2, 1)),
        lambda: bare_loop(draw, [method], reps),
        two_bare_loops,
        repeats=2,
    )
    detail = f"{1e3 * bare / reps:.2f} ms each; two bare loops reach {bare / ceiling:.2f}"
    report("two workers over a bare loop", bare / ours, at_least=1.7, detail=detail)


def logged(data, k=0):
    """Count a call where no digest looks."""
    os.environ["CALLS"] = str(int(os.environ["CALLS"]) + 1)
    return data.normal(size=5) if isinstance(data, np.random.Generator) else data[k]


def cost_of_the_check():
    """Count the calls that a store's check repeats."""
    for count in (1, 5):
        methods = {f"x{k}": functools.partial(logged, k=k) for k in range(count)}
        calls = []
        with tempfile.TemporaryDirectory() as store:
            for _ in range(2):
                os.environ["CALLS"] = "0"
                simulate(logged, methods, 0, reps=size(1000, 10), rng=0, workers=1, store=store)
                calls.append(int(os.environ["CALLS"]))
        report(f"{count} methods: the check's share of the work", calls[1] / calls[0], at_most=0.03)


OF_ARRAYS = """
import sys, tempfile, time
import dragsim, numpy as np
if sys.argv[1] == "no hook":
    sys.addaudithook = lambda hook: None
draw = lambda rng, beta: beta + rng.normal(size=(50, 3))
methods = {"mean": lambda x: x.mean(axis=0), "first": lambda x: x[0]}
reps, times = int(sys.argv[2]), []
for _ in range(5):
    with tempfile.TemporaryDirectory() as store:
        start = time.process_time()
        options = {"grid": {"beta": [np.arange(3.0)]}, "rng": 0, "workers": 1}
        dragsim.simulate(draw, methods, lambda beta: beta, reps=reps, store=store, **options)
        times.append(time.process_time() - start)
print(min(times))
"""


def recording_files():
    """A hook stays for good, so each run has a process of its own."""

    def seconds(mode):
        command = [sys.executable, "-c", OF_ARRAYS, mode, size("20000", "10")]
        return float(subprocess.check_output(command))

    ours, without = np.min(
        [[seconds("hook"), seconds("no hook")] for _ in range(size(3, 1))], axis=0
    )
    report(
        "a study of arrays with a store, over one that records no files",
        ours / without,
        at_most=1.03,
    )


def short_job():
    start = time.perf_counter()
    simulate(draw, np.mean, 0, reps=5000)
    detail = f"in {time.perf_counter() - start:.2f} s"
    report(
        "processes that a short job starts",
        len(psutil.Process().children()),
        at_most=0,
        detail=detail,
    )


def stopping():
    seconds = interrupt_delay("-c", COMPILED, after=8, status=-signal.SIGINT)
    report("seconds from Ctrl-C to the end, with workers in compiled code", seconds, at_most=2)


def mean_and_error(x):
    return {"estimate": x.mean(axis=-1), "se": x.std(axis=-1, ddof=1) / np.sqrt(20)}


def batches():
    """Each time includes the printed summary."""

    def printed(draw, reps, **options):
        return str(
            simulate(draw, mean_and_error, 0, reps=size(reps, 10), rng=0, workers=1, **options)
        )

    single, batched = best_times(
        lambda: printed(lambda rng: rng.normal(size=20), 20_000),
        lambda: printed(lambda rng, size: rng.normal(size=(size, 20)), 10**6, batch=2000),
    )
    detail = f"{1e6 * single / 20_000:.1f} µs against {batched:.2f} µs"
    report("batches over single replications", 50 * single / batched, at_least=25, detail=detail)


def power():
    def p_values(x, axis=-1):
        return stats.ttest_1samp(x, 0, axis=axis).pvalue

    def rvs(rng, size):
        return rng.normal(0.5, size=(size, 20))

    for reps in size([10_000, 100_000], [10]):
        options = {"reps": reps, "batch": 10_000, "rng": 0, "workers": 1}
        normal = functools.partial(np.random.default_rng(0).normal, 0.5)
        ours, theirs = best_times(
            lambda options=options: str(
                simulate(rvs, lambda x: {"p_value": p_values(x)}, **options)
            ),
            functools.partial(stats.power, p_values, normal, 20, n_resamples=reps, vectorized=True),
            repeats=15,
        )
        name = f"a t-test's power at {reps:,} replications, over scipy.stats.power"
        report(name, ours / theirs, at_most=1.2, detail=f"{1e3 * theirs:.0f} ms")


def honesty():
    """Compare each reported error with the spread of its figure over many seeds."""

    def interval(x):
        return {"estimate": x.mean(axis=1), "se": x.std(axis=1, ddof=1) / np.sqrt(10)}

    methods = {"a": interval, "b": lambda x: interval(x[:, :7])}
    metrics = {"own": lambda estimate, truth: np.abs(estimate - truth)}
    names = [*METRICS, "own"]
    compared = {
        "difference": ["mse", "median_bias", "own"],
        "ratio": ["mse", "median_error", "rmse"],
    }
    labels = [*names, *(f"{how} of {name}" for how in compared for name in compared[how])]
    for name in ("normal", "exponential"):

        def study(rng, law=name):
            def draw(rng, size):
                return getattr(rng, law)(1, size=(size, 10))

            options = {"metrics": metrics, "reps": 500, "batch": 500, "rng": rng, "workers": 1}
            result = simulate(draw, methods, 1, **options)
            figures = list(map(result["a"].metric, names))
            for how, chosen in compared.items():
                figures += [getattr(result, how)("a", "b", metric=one) for one in chosen]
            return {"estimate": [one.value for one in figures], "se": [one.se for one in figures]}

        over_seeds = simulate(study, dict, np.zeros(len(labels)), reps=size(1000, 3), rng=0)["dict"]
        ratios = 1 + over_seeds.se_error
        detail = ", ".join(
            f"{key} {r:.2f}" for key, r in zip(labels, ratios, strict=True) if r == r
        )
        gap = np.nanmax(np.abs(ratios - 1))
        report(f"{name}: largest gap of reported and real error", gap, at_most=0.15, detail=detail)


def memory():
    megabytes = peak_memory("-c", MILLION)
    report("MB for a million replications of three methods", megabytes, at_most=500)
    report("MB for ten million, in batches", peak_memory("-c", TEN_MILLION), at_most=1000)


if __name__ == "__main__":
    every = (
        short_job,
        overhead,
        cost_of_the_check,
        recording_files,
        stopping,
        two_workers,
        batches,
        power,
        memory,
        honesty,
    )
    for job in [globals()[name] for name in sys.argv[1:]] or every:
        job()
