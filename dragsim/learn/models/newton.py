"""Newton's method for a generalised linear model, which knows when there is no solution.

scikit-learn's solvers stop on a small gradient, which separable samples also reach. Here the
test is a short Newton step, which they never do.
"""

import numpy as np
from scipy import linalg

from dragsim.arrays import Floats
from dragsim.learn.models.families import Family

_MAX_STEPS = 100
_SETTLED = 1e-6  # a step this short leaves an error near its square


def maximum_likelihood(
    family: Family, design: Floats, y: Floats, *, offset: float = 0.0, ridge: float = 0.0
) -> Floats | None:
    """Return the β that minimises the family's loss plus ridge·‖β‖²/2, or None if none does."""

    def loss(beta: Floats) -> float:
        return family.loss(design @ beta + offset, y) + ridge * float(beta @ beta) / 2

    beta = np.zeros(design.shape[1])
    for _ in range(_MAX_STEPS):
        eta = design @ beta + offset
        score = design.T @ family.residual(eta, y) - ridge * beta
        hessian = (design.T * family.slope(eta)) @ design + ridge * np.eye(beta.size)
        try:
            factor = linalg.cholesky(hessian)
        except linalg.LinAlgError:
            return None
        if np.diag(factor).min() ** 2 < 1e-14 * np.diag(hessian).max():
            return None
        step = linalg.cho_solve((factor, False), score)

        move = np.abs(design @ step).max()
        if move > 1:  # a step that moves no η by more than 1 always lowers the loss
            current = loss(beta)
            while move > 1 and loss(beta + step) >= current:
                step /= 2
                move /= 2
        beta = beta + step
        if move < _SETTLED:
            return np.asarray(beta)
    return None
