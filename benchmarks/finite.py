"""Speed, scaling and accuracy of the finite-sample simulation."""

import math
import tempfile
import warnings

import numpy as np
from scipy import stats
from scipy.special import expit
from sklearn.ensemble import BaggingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from timing import best_times, interrupt_delay, peak_memory, report, size

import dragsim

RHO, C, LABELED, UNLABELED, BAGS = 0.8, 1.96, 400, 4000, size(200, 2)
B = np.linspace(0, 5, 101)
FEW = size({}, {"reps": 10})
IS_UNLABELED = np.arange(LABELED + UNLABELED) >= LABELED


def draw(rng):
    pool = rng.uniform(-math.sqrt(3), math.sqrt(3), LABELED + UNLABELED)
    x = pool[:LABELED]
    y = math.sqrt((1 - RHO) * 35 / 44) * (x**2 - 1) + math.sqrt(RHO) * rng.standard_normal(LABELED)
    return x, y, np.vander(pool, 4)


def errors_over_b(fits):
    shifted = [B[:, None] + math.sqrt(LABELED) * np.ravel(fit) for fit in fits]
    return [(z * (np.abs(z) > C)).mean(axis=1) - B for z in shifted]


def numpy_replication(rng):
    x, y, basis = draw(rng)
    theta, step = np.zeros(4), 1.0
    while np.abs(step).max() > 1e-6:
        p = expit(basis @ theta + math.log(UNLABELED / LABELED))
        step = np.linalg.solve((basis.T * (p * (1 - p))) @ basis, basis.T @ (IS_UNLABELED - p))
        theta += step
    w, xy, xx = np.exp(basis[:LABELED] @ theta), x * y, x * x
    bags = [rng.choice(LABELED, (BAGS, LABELED), p=p) for p in (None, w / w.sum())]
    refits = [xy[rows].sum(axis=1) / xx[rows].sum(axis=1) for rows in bags]
    return errors_over_b([xy.sum() / xx.sum(), w @ xy / (w @ xx), *refits])


def sklearn_replication(rng):
    x, y, basis = draw(rng)
    odds = LogisticRegression(C=np.inf, solver="newton-cholesky").fit(basis[:, :3], IS_UNLABELED)
    fits = []
    for w in (None, np.exp(odds.decision_function(basis[:LABELED, :3]))):
        line = LinearRegression(fit_intercept=False).fit(x[:, None], y, sample_weight=w)
        bagging = BaggingRegressor(line, BAGS, max_samples=LABELED, random_state=0)
        bagging.fit(x[:, None], y, sample_weight=w)
        fits += [line.coef_, [member.coef_ for member in bagging.estimators_]]
    return errors_over_b(fits)


def ours(**options):
    options = {"reps": 4000, "rng": 0, "workers": 2} | options | FEW
    return lambda: dragsim.finite_curves(**options)


def speed():
    rng = np.random.default_rng(0)
    default, plain, assembled = best_times(
        ours(reps=20_000),
        lambda: [numpy_replication(rng) for _ in range(size(200, 1))],
        lambda: sklearn_replication(rng),
        repeats=5,
    )
    rate = 20_000 / default
    report("speed over NumPy", rate * plain / 200, at_least=50, detail=f"{rate:.0f} a second")
    report("speed over scikit-learn", rate * assembled)
    fast, *others = best_times(*(ours(rule=rule) for rule in ("hard", "soft", "scad")), repeats=3)
    for rule, other in zip(("soft", "scad"), others, strict=True):
        report(f"time of {rule} over hard", other / fast, at_most=1.5)
    for name, options in {
        "subagging": {"replace": False, "bag_fraction": 0.5},
        "dragging-refit": {"methods": "dragging-refit"},
    }.items():
        report(f"time with {name}", best_times(ours(**options), repeats=1)[0] / fast)
    for name, value in {"n": 4000, "unlabeled": 40_000, "bags": 2000, "reps": 40_000}.items():
        report(f"time at ten times {name}", best_times(ours(**{name: value}), repeats=1)[0] / fast)
    with tempfile.TemporaryDirectory() as folder:
        command = ("-m", "dragsim", "finite", "--no-figure", "--quiet")
        small, large = (peak_memory(*command, "--reps", r, cwd=folder) for r in ("2e4", "2e5"))
        report("peak memory at ten times reps", large / small, detail=f"{large:.0f} MB")
        largest = ("--n", "1e6", "--unlabeled", "5e6", "--bags", "1000", "--reps", "100")
        subagging = ("--no-replace", "--bag-fraction", "0.5", "--method", "dragging-refit")
        for sizes in (("--reps", "1e7"), largest, (*largest, *subagging)):
            delay = interrupt_delay(*command, *sizes, cwd=folder)
            report(f"seconds from Ctrl-C to exit, {' '.join(sizes)}", delay, at_most=1)


def accuracy():
    result = dragsim.finite_curves(n=1600, unlabeled=16_000, rng=0, **FEW)
    shares = [
        abs(result.observed[m].mse - result.theory[m].mse) / (0.02 + 4 * result.observed[m].mse_se)
        for m in result.theory
    ]
    report("MSE gap over 0.02 + 4 s.e.", np.max(shares), at_most=1, detail=str(result.mse_gap))
    print("among bags:", result.bag_variance)
    skewed = dragsim.Design(x=stats.expon(), h=np.sin, noise=stats.t(6), name="skewed")
    small = {"n": 30, "unlabeled": 300, "rng": 0} | FEW
    print(dragsim.finite_curves(0.5, b=[-2, 2], design=skewed, **small).to_text(metric="mse"))
    refit = {"methods": ["bagging", "dragging-refit"], "test_se": "own", "bags": 50}
    print(dragsim.finite_curves(0.8, b=[0, 2], **refit, **small).to_text(metric="mse"))
    for design, reference, sizes in [
        ("uniform", "unlabeled", [200, 400, 1600]),
        ("uniform", "pooled", [200, 400, 1600]),
        ("gaussian", "unlabeled", [4000]),
    ]:
        options = {"design": design, "reference": reference, "unlabeled": sizes}
        for run in dragsim.sweep_finite(
            0.3, b=0, reps=size(12_000, 10), bags=1, rng=0, **options
        ).runs:
            v2, where = run.v2, f"{design} {reference} N={run.unlabeled}"
            print(f"{where}: {v2.value:.3f}±{v2.se:.3f} ({v2.theory:.3f})")


if __name__ == "__main__":
    warnings.simplefilter("ignore", dragsim.DragsimWarning)
    speed()
    accuracy()
