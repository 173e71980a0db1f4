"""Test-set blending, from reported scores alone."""

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from dragsim.arrays import Floats
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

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
        Each model's predictions of the hidden targets.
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

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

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
        raise InputValueError(
            "rmse",
            f"rmse must hold one score for each of the {Z.shape[1]} columns of predictions, "
            f"not shape {scores.shape}",
        )
    for score in scores:
        checks.real("rmse", score, at_least=0)
    zero = checks.real("zero_rmse", zero_rmse, at_least=0)
    alpha = checks.real("alpha", alpha, at_least=0)
    slack = _ROUNDING if alpha else 1e-9

    gram = Z.T @ Z / len(Z)
    sizes = np.sqrt(np.diag(gram))  # √mean(zₜ²)
    _check_triangles(scores, sizes, zero, slack)
    products = (zero**2 + sizes**2 - scores**2) / 2  # Zᵀy/m
    system = gram + alpha * np.eye(len(gram))
    weights = np.linalg.lstsq(system, products)[0]

    unsolved = np.abs(system @ weights - products).max() > 1e-7 * (sizes.max() + zero) ** 2
    explains_more_than_all = weights @ products > zero**2 * (1 + max(slack, 1e-6))
    if unsolved or explains_more_than_all:
        raise InputValueError(
            "rmse",
            "rmse holds scores that no targets could give all at once. If they were rounded, "
            "raise alpha; otherwise check their order.",
        )
    return np.asarray(weights)


def _check_triangles(scores: Floats, sizes: Floats, zero: float, slack: float) -> None:
    """Refuse a score that breaks the triangle of the targets, a model's predictions and 0."""
    for t, (score, size) in enumerate(zip(scores, sizes, strict=True)):
        least = abs(size - zero)
        most = size + zero
        if max(least - score, score - most) > slack * most:
            raise InputValueError(
                "rmse",
                f"rmse {score:g} of model {t} is impossible: no targets give it, with these "
                f"predictions and zero_rmse, outside {least:g} to {most:g}",
            )
