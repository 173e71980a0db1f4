"""What `simulate` costs beyond the user's own code, and whether its errors are right."""

import functools
import multiprocessing
import os
import signal
import sys
import tempfile
import time

import numpy as np
import psutil
from timing import best_times, interrupt_delay, peak_memory, report

from dragsim import simulate
from dragsim.simulation.results.performance import METRICS

MILLION = """
import dragsim
methods = {"first": lambda x: x[0], "mean": lambda x: x.mean(), "max": lambda x: x.max()}
print(dragsim.simulate(lambda rng: rng.normal(size=3), methods, 0, reps=10**6, rng=0, workers=1))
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
    reps = 50_000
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
    reps = 25_000
    method = functools.partial(busy, steps=steps)

    def two_bare_loops():
        with multiprocessing.Pool(2) as pool:
            pool.starmap(bare_loop, [(draw, [method], reps // 2)] * 2)

    ours, bare, ceiling = best_times(
        lambda: simulate(draw, method, 0, reps=reps, rng=0, workers=2),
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
                simulate(logged, methods, 0, reps=1000, rng=0, workers=1, store=store)
                calls.append(int(os.environ["CALLS"]))
        report(f"{count} methods: the check's share of the work", calls[1] / calls[0], at_most=0.03)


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


def honesty(seeds=1000):
    """Compare each reported error with the spread of its figure over many seeds."""
    methods = {"a": lambda x: {"estimate": x[0], "se": 0.3 + abs(x[1])}, "b": lambda x: 0.8 * x[0]}
    for name in ("normal", "exponential"):

        def study(rng, law=name):
            result = simulate(
                lambda rng: getattr(rng, law)(1, size=2), methods, 1, reps=500, rng=rng, workers=1
            )
            one, difference = result["a"], result.difference("a", "b")
            values = [difference.value, *(getattr(one, key) for key in METRICS)]
            return values, [difference.se, *(getattr(one, f"{key}_se") for key in METRICS)]

        both = {"figures": lambda found: {"estimate": found[0], "se": found[1]}}
        over_seeds = simulate(study, both, np.zeros(8), reps=seeds, rng=0)["figures"]
        ratios = over_seeds.model_se / np.sqrt(over_seeds.variance)
        detail = ", ".join(
            f"{key} {r:.2f}" for key, r in zip(("difference", *METRICS), ratios, strict=True)
        )
        report(
            f"{name}: largest gap of reported and real error",
            np.abs(ratios - 1).max(),
            at_most=0.1,
            detail=detail,
        )


def memory():
    megabytes = peak_memory("-c", MILLION)
    report("MB for a million replications of three methods", megabytes, at_most=500)


if __name__ == "__main__":
    every = (short_job, overhead, cost_of_the_check, stopping, two_workers, memory, honesty)
    for job in [globals()[name] for name in sys.argv[1:]] or every:
        job()
