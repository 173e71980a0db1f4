"""Speed and memory of the two engines and of `dragsim curves`."""

import math
import tempfile

import numpy as np
from scipy.integrate import quad
from scipy.special import ndtr
from timing import best_times, interrupt_delay, peak_memory, report, run_python

import dragsim

RHO, C, DRAWS = 0.8, 1.96, 1_000_000
B = np.linspace(0, 5, 101)
ROOT_2PI = math.sqrt(2 * math.pi)


def smooth(z, cdf, exp):
    density = (exp(-0.5 * (C - z) ** 2) - exp(-0.5 * (C + z) ** 2)) / ROOT_2PI
    return z * (cdf(z - C) + cdf(-z - C)) + density


def numpy_monte_carlo():
    normals = np.random.default_rng(0).standard_normal(DRAWS)
    rows = []
    for b in B:
        for sd in (1, math.sqrt(RHO)):
            z = b + sd * normals
            for errors in (z * (np.abs(z) > C) - b, smooth(z, ndtr, np.exp) - b):
                deviations = (errors - errors.mean()) ** 2
                rows.append([(part.mean(), part.std()) for part in (errors, deviations, errors**2)])
    return rows


def quadrature():
    def cdf(t):
        return 0.5 * math.erfc(-t / math.sqrt(2))

    def moment(predict, b, sd, power):
        def integrand(z):
            return (predict(z) - b) ** power * math.exp(-0.5 * ((z - b) / sd) ** 2)

        limits = {"points": [-C, C], "epsabs": 1e-12, "epsrel": 1e-12}
        return quad(integrand, b - 10 * sd, b + 10 * sd, **limits)[0] / (sd * ROOT_2PI)

    predictors = (lambda z: z * (abs(z) > C), lambda z: smooth(z, cdf, math.exp))
    return [
        [[moment(predict, b, sd, power) for b in B] for power in (1, 2)]
        for sd in (1, math.sqrt(RHO))
        for predict in predictors
    ]


def main():
    exact = dragsim.exact_curves()
    np.testing.assert_allclose(
        [[exact[m].bias, exact[m].mse] for m in exact], quadrature(), atol=1e-11
    )

    (plain,) = best_times(numpy_monte_carlo, repeats=1)
    ours, normals = best_times(
        lambda: dragsim.mc_curves(rng=0, workers=2),
        lambda: np.random.default_rng(0).standard_normal(DRAWS),
    )
    report("Monte Carlo, speed over NumPy", plain / ours, at_least=30, detail=f"{ours:.3f} s")
    report("Monte Carlo, time over drawing the normals", ours / normals)

    plain, ours = best_times(quadrature, lambda: [dragsim.exact_curves() for _ in range(20)])
    ours /= 20
    report("exact, speed over quad", plain / ours, at_least=100, detail=f"{1e3 * ours:.2f} ms")

    with tempfile.TemporaryDirectory() as folder:
        command = ("-m", "dragsim", "curves", "--quiet")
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
    main()
