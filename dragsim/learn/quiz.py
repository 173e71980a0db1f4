"""Test-set blending, from reported scores alone."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from dragsim.runtime import checks
from dragsim.runtime.checks import Floats

_ROUNDING = 0.01  # the relative error that a rounded score may have, when there is a penalty


def quiz_blend(
    predictions: ArrayLike, rmse: ArrayLike, zero_rmse: float, *, alpha: float = 0.0
) -> Floats:
    """Find least-squares blending weights without seeing the targets.

    With Z the m × T predictions, each model's RMSE rₜ and the RMSE r₀ of predicting 0,

        zₜᵀy/m = (r₀² + mean(zₜ²) − rₜ²)/2,

    which is all that the normal equations (ZᵀZ/m + αI)·w = Zᵀy/m need of y. The weights are
    fitted to the test set, so the blend's score there is optimistic.

    Parameters
    ----------
    predictions : array of shape (rows, models)
    rmse : array of shape (models,)
        Each model's reported root mean squared error on those rows.
    zero_rmse : float
        The reported RMSE of predicting 0 everywhere.
    alpha : float
        A ridge penalty on the mean squared error. For scores that were rounded to within ε, try
        α = ε·r₀·√T.

    Returns
    -------
    ndarray of shape (models,)

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import quiz_blend
    >>> Z = np.array([[1.0, 0.0], [0.0, 1.0], [1.0, 1.0]])
    >>> y = Z @ [2, 3]  # hidden from us
    >>> rmse = np.sqrt(np.mean((Z - y[:, None]) ** 2, axis=0))
    >>> quiz_blend(Z, rmse, np.sqrt(np.mean(y**2))).round(6)
    array([2., 3.])
    """
    Z = check_array(predictions, dtype=np.float64, input_name="predictions")
    scores = np.atleast_1d(np.asarray(rmse, dtype=np.float64))
    if scores.shape != Z.shape[1:]:
        raise ValueError(
            f"rmse must hold one score for each of the {Z.shape[1]} columns of predictions, "
            f"not shape {scores.shape}"
        )
    for score in scores:
        checks.real("rmse", score, at_least=0)
    zero = checks.real("zero_rmse", zero_rmse, at_least=0)
    alpha = checks.real("alpha", alpha, at_least=0)

    gram = Z.T @ Z / len(Z)
    sizes, slack = np.sqrt(np.diag(gram)), _ROUNDING if alpha else 1e-9
    # The targets, a model's predictions and 0 are the corners of a triangle.
    excess = np.maximum(abs(sizes - zero) - scores, scores - sizes - zero)
    if (wrong := np.flatnonzero(excess > slack * (sizes + zero))).size:
        t = wrong[0]
        raise ValueError(
            f"rmse {scores[t]:g} of model {t} is impossible: no targets give it, with these "
            f"predictions and zero_rmse, outside {abs(sizes[t] - zero):g} to {sizes[t] + zero:g}"
        )
    products, system = (zero**2 + sizes**2 - scores**2) / 2, gram + alpha * np.eye(len(gram))
    weights = np.linalg.lstsq(system, products)[0]
    unsolved = np.abs(system @ weights - products).max() > 1e-7 * (sizes.max() + zero) ** 2
    if unsolved or weights @ products > zero**2 * (1 + max(slack, 1e-6)):
        raise ValueError(
            "rmse holds scores that no targets could give all at once. If they were rounded, "
            "raise alpha; otherwise check their order."
        )
    return np.asarray(weights)
