"""Speed and memory of the two engines and of `dragsim curves`. Arguments choose the parts."""

import math
import sys
import tempfile
from functools import partial

import numpy as np
from scipy import stats
from scipy.integrate import quad
from timing import best_times, interrupt_delay, peak_memory, report, run_python, size

import dragsim

RHO, C, A = 0.8, 1.96, 3.7
B = np.linspace(0, 5, size(101, 2))
ROOT_2PI = math.sqrt(2 * math.pi)
# For z > c: where each piece starts and ends, its intercept and its slope.
PIECES = {
    "hard": [(C, math.inf, 0, 1)],
    "soft": [(C, math.inf, -C, 1)],
    "scad": [
        (C, 2 * C, -C, 1),
        (2 * C, A * C, -A * C / (A - 2), (A - 1) / (A - 2)),
        (A * C, math.inf, 0, 1),
    ],
}


def quadrature(rule):
    """Integrate each predictor's closed form, which is quad's quickest way to the curves."""
    pieces = PIECES[rule]
    knots = [sign * start for start, *_ in pieces for sign in (-1, 1)]

    def thresholded(z):
        for start, end, intercept, slope in pieces:
            if start < abs(z) <= end:
                return math.copysign(intercept + slope * abs(z), z)
        return 0.0

    def upper_half(z):
        total = 0.0
        for start, end, intercept, slope in pieces:
            chance = 0.5 * math.erfc((start - z) / math.sqrt(2))
            density = math.exp(-0.5 * (start - z) ** 2)
            if end < math.inf:
                chance -= 0.5 * math.erfc((end - z) / math.sqrt(2))
                density -= math.exp(-0.5 * (end - z) ** 2)
            total += (intercept + slope * z) * chance + slope * density / ROOT_2PI
        return total

    def moment(predict, b, sd, power):
        def integrand(z):
            return (predict(z) - b) ** power * math.exp(-0.5 * ((z - b) / sd) ** 2)

        limits = {"points": knots, "epsabs": 1e-12, "epsrel": 1e-12}
        return quad(integrand, b - 10 * sd, b + 10 * sd, **limits)[0] / (sd * ROOT_2PI)

    return [
        [[moment(predict, b, sd, power) for b in B] for power in (1, 2)]
        for sd in (1, math.sqrt(RHO))
        for predict in (thresholded, lambda z: upper_half(z) - upper_half(-z))
    ]


def exact():
    own = dragsim.Rule(lambda z, c: z * (np.abs(z) > c), name="a user's hard")
    for rule, twin, target in [*((name, name, 150) for name in PIECES), (own, "hard", 10)]:
        curves = dragsim.exact_curves(b=B, rule=rule)
        found = [[curves[name].bias, curves[name].mse] for name in curves]
        np.testing.assert_allclose(found, quadrature(twin), atol=1e-11)
        plain, ours = best_times(
            partial(quadrature, twin),
            lambda rule=rule: [dragsim.exact_curves(rule=rule) for _ in range(size(20, 1))],
        )
        name = f"exact, {getattr(rule, 'name', rule)} rule, speed over quad"
        report(name, 20 * plain / ours, at_least=target, detail=f"{50 * ours:.2f} ms")

    for options in ({}, {"rule": "scad"}, {"criterion": "bayes", "prior": stats.norm(0, 2)})[
        : size(3, 1)
    ]:
        rule = options.get("rule", "hard")
        tuning, curves = best_times(
            partial(dragsim.tune, **options),
            lambda rule=rule: [dragsim.exact_curves(rule=rule) for _ in range(size(100, 1))],
        )
        name = f"tune, {rule}, {options.get('criterion', 'regret')}, time over exact_curves"
        report(name, 100 * tuning / curves, at_most=300, detail=f"{tuning:.2f} s")


def monte_carlo():
    for draws, points, target in [(10**6, 101, 2.5), (10**7, 101, 1), (10**7, 1001, 3)][
        : size(3, 1)
    ]:
        run = partial(dragsim.mc_curves, b=np.linspace(0, 5, points), draws=draws, rng=0, workers=2)
        normals, hard, *others = best_times(
            partial(np.random.default_rng(0).standard_normal, draws),
            *(partial(run, rule=rule) for rule in PIECES),
            repeats=15,
        )
        name = f"Monte Carlo, {draws:.0e} draws, {points} values, time over drawing the normals"
        report(name, hard / normals, at_most=target, detail=f"{1e3 * hard:.0f} ms")
        for rule, other in zip(("soft", "scad"), others, strict=True):
            report(f"  {rule} over hard", other / hard, at_most=1.5)


def ten_methods():
    ten = [
        *("base", "bagging", "dr-ssl", "dragging"),
        dragsim.Method("lasso", rule="soft", c=1),
        dragsim.Method("scad", rule="scad"),
        dragsim.Method("own error", like="dr-ssl", test_se="own"),
        dragsim.Method("bagged lasso", like="bagging", rule="soft", c=1),
        dragsim.Method("strict", like="dragging", c=3),
        dragsim.Method("lenient", like="dragging", c=1),
    ]
    for name, run in {
        "exact": dragsim.exact_curves,
        "Monte Carlo": partial(dragsim.mc_curves, rng=0),
        "finite": partial(dragsim.finite_curves, reps=size(2000, 10), rng=0),
    }.items():
        four, more = best_times(run, partial(run, methods=ten), repeats=15)
        report(f"{name}, ten methods over four", more / four, at_most=3)


def command():
    with tempfile.TemporaryDirectory() as folder:
        command = ("-m", "dragsim", "curves", "--quiet", *size((), ("--help",)))
        ours, bare, used = best_times(
            lambda: run_python(*command, cwd=folder),
            lambda: run_python("-c", "import numpy, scipy, matplotlib, numba, typer"),
            lambda: run_python("-c", "import scipy.special, matplotlib.figure, numba, typer"),
            repeats=9,
        )
        report("command, time over five imports", ours / bare, at_most=3, detail=f"{ours:.2f} s")
        report("command, time over importing the submodules that it uses", ours / used)
        small, large = (peak_memory(*command, "--draws", n, cwd=folder) for n in ("1e6", "1e8"))
        report(
            "peak memory, 1e8 over 1e6 draws", large / small, at_most=1.2, detail=f"{large:.0f} MB"
        )
        for extra in ((), ("--bags", "1000")):
            delay = interrupt_delay(*command, "--draws", "1e10", *extra, cwd=folder)
            report(f"seconds from Ctrl-C to exit {' '.join(extra)}".strip(), delay, at_most=1)


if __name__ == "__main__":
    for part in sys.argv[1:] or ["exact", "monte_carlo", "ten_methods", "command"]:
        globals()[part]()
