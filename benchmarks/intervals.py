"""Do the intervals of `infer` cover, and does the promised gain arrive, if m(x) is known?

The tests work these estimates out by hand, and make such draws for a share and a quantile.
"""

import numpy as np
from scipy.special import expit
from timing import report, size

from dragsim.estimators.models.families import LINEAR, LOGISTIC, POISSON
from dragsim.inference.answers.means import mean
from dragsim.inference.answers.models import coefficients
from dragsim.inference.predictor.blend import Predictions
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampling import Sampling
from dragsim.inference.terms.terms import ModelRows

DRAWS = size(800, 2)
TRUTHS = {"mean": 0, "linear": 1, "logistic": 1, "poisson": 0.3}
FAMILIES = {"linear": LINEAR, "logistic": LOGISTIC, "poisson": POISSON}


def draw(kind, rng):
    """Return the mean or the slope. N is small, so that its noise counts."""
    x, z = rng.normal(size=(2, 500))
    if kind == "logistic":
        m = expit(x) + 0.99 * np.sign(z) * np.minimum(expit(x), expit(-x))
        y = 1.0 * (rng.random(500) < m)
    elif kind == "poisson":
        m = np.exp(1 + 0.3 * x) * (1 + 0.9 * np.sign(z))
        y = 1.0 * rng.poisson(m)
    else:
        m = x + 2 * z
        y = m + 0.5 * rng.normal(size=500)
    outcome = Outcome(y[:200], Predictions(m[:200], m[200:]), Sampling.simple(200, 300))
    if kind == "mean":
        return mean("", outcome, 0.95, is_share=False).estimate
    design = ModelRows(["x", "one"], *np.split(np.c_[x, x**0], [200]))
    return coefficients(FAMILIES[kind], design, outcome, 0.95).estimates[0]


if __name__ == "__main__":
    for kind, truth in TRUTHS.items():
        rng = np.random.default_rng(0)
        found = [draw(kind, rng) for _ in range(DRAWS)]
        coverage = np.mean([one.low < truth < one.high for one in found])
        errors = np.array([[one.estimate, one.plain.estimate] for one in found]) - truth
        ours, plain = np.mean(errors**2, axis=0)
        promised = np.mean([one.rho_effective for one in found])
        report(f"{kind}: coverage", coverage, at_least=0.93)
        report(f"{kind}: coverage", coverage, at_most=0.975)
        report(f"{kind}: promised share of the variance", promised, at_most=0.85)
        report(f"{kind}: its gap to the delivered one", abs(ours / plain - promised), at_most=0.1)
