"""The ambiguity decomposition of a uniform blend's squared error."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_array

from dragsim.arrays import Floats
from dragsim.estimators.models import inputs
from dragsim.report.result import Result
from dragsim.runtime.errors import InputValueError


@dataclass(frozen=True, eq=False, repr=False)
class Ambiguity(Result):
    """The terms of `ambiguity`: average_error = ambiguity + ensemble_error.

    Attributes
    ----------
    average_error, ambiguity, ensemble_error : float
    average_error_se, ambiguity_se, ensemble_error_se : float
        Their standard errors over the rows.

    Examples
    --------
    >>> from dragsim.learn import ambiguity
    >>> ambiguity([[0, 2], [0, 2]], [1, 1])
    <Ambiguity: Squared error of 2 members on 2 rows>
    """

    view_name = "dragsim.estimators.blending.views:AmbiguityView"

    average_error: float
    ambiguity: float
    ensemble_error: float
    average_error_se: float
    ambiguity_se: float
    ensemble_error_se: float
    rows: int
    members: int


def ambiguity(predictions: ArrayLike, y: ArrayLike) -> Ambiguity:
    """Split the members' mean squared error into their disagreement and their mean's error.

    With G the mean of the gₜ, at every row and exactly,

        mean of (gₜ − y)² = mean of (gₜ − G)² + (G − y)².

    So a uniform blend beats its average member by the ambiguity. This holds for squared error,
    also of ±1 votes, and not for the error rate.

    Parameters
    ----------
    predictions : array of shape (rows, members)
        Numbers, such as an ensemble's ``predict_members(X)``.
    y : array of shape (rows,)
        The targets.

    Returns
    -------
    Ambiguity

    References
    ----------
    Lin, H.-T. Machine Learning Techniques, lecture 7: Blending and Bagging. National Taiwan
    University.

    Examples
    --------
    >>> from dragsim.learn import ambiguity
    >>> parts = ambiguity([[0, 2], [1, 2]], [1, 1])
    >>> parts.average_error, parts.ambiguity, parts.ensemble_error
    (0.75, 0.625, 0.125)
    """
    g = check_array(predictions, dtype=np.float64, input_name="predictions")
    if np.shape(y)[:1] != g.shape[:1]:
        message = f"predictions must be rows × members: it is {g.shape}, and y is {np.shape(y)}"
        raise InputValueError("predictions", message)
    errors = g - inputs.targets(y, len(g), classes=False)[:, None]
    average = np.mean(errors**2, axis=1)  # mean of (gₜ − y)²
    spread = g.var(axis=1)  # mean of (gₜ − G)²
    ensemble = errors.mean(axis=1) ** 2  # (G − y)²
    return Ambiguity(
        average_error=float(average.mean()),
        ambiguity=float(spread.mean()),
        ensemble_error=float(ensemble.mean()),
        average_error_se=_se_of_mean(average),
        ambiguity_se=_se_of_mean(spread),
        ensemble_error_se=_se_of_mean(ensemble),
        rows=g.shape[0],
        members=g.shape[1],
    )


def _se_of_mean(values: Floats) -> float:
    return float(values.std() / np.sqrt(values.size - 1)) if values.size > 1 else math.nan
