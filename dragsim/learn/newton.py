"""Logistic regression that knows when it has no solution.

scikit-learn's solvers stop on a small gradient, which separable samples also reach. Here the
test is a short Newton step, which they never do.
"""

import numpy as np
from scipy import linalg
from scipy.special import expit

from dragsim.runtime.checks import Floats

_MAX_STEPS = 100


def logistic_fit(
    design: Floats, y: Floats, *, offset: float = 0.0, ridge: float = 0.0
) -> Floats | None:
    """Minimise the log loss plus ridge·‖θ‖²/2 for y in {0, 1}; None if they are separable."""
    sign, theta = 1 - 2.0 * y, np.zeros(design.shape[1])

    def loss(theta: Floats) -> float:
        return float(
            np.logaddexp(0, sign * (design @ theta + offset)).sum() + ridge * theta @ theta / 2
        )

    for _ in range(_MAX_STEPS):
        odds = sign * (design @ theta + offset)
        wrong = expit(odds)
        hessian = (design.T * (wrong * expit(-odds))) @ design + ridge * np.eye(theta.size)
        try:
            factor = linalg.cholesky(hessian)
        except linalg.LinAlgError:
            return None
        if np.diag(factor).min() ** 2 < 1e-14 * np.diag(hessian).max():
            return None
        step = linalg.cho_solve((factor, False), design.T @ (sign * wrong) + ridge * theta)
        move = np.abs(design @ step).max()
        if move > 1:  # a step that moves no log-odds by more than 1 always lowers the loss
            current = loss(theta)
            while move > 1 and loss(theta - step) >= current:
                step, move = step / 2, move / 2
        theta = theta - step
        if move < 1e-6:
            return np.asarray(theta)
    return None
