"""The working model against numerical derivatives and refits."""

import numpy as np
import pytest
from scipy.optimize import approx_fprime

from dragsim.estimators.models import glm
from dragsim.estimators.models.families import LINEAR, LOGISTIC
from dragsim.estimators.models.working import WorkingModel


@pytest.fixture(params=[LINEAR, LOGISTIC], ids=lambda family: family.name)
def fitted(request, data):
    y = data.y if request.param is LINEAR else (data.y > 1).astype(float)
    return WorkingModel.fit(request.param, data.X, y, np.arange(3)), y


def test_the_score_and_the_tangent_give_the_losss_derivatives(data, fitted):
    model, y = fitted
    design = model.design(data.X)

    def gradient(beta):
        return -design.T @ model.family.residual(design @ beta, y)

    away = model.coef + 0.3
    numerical = approx_fprime(away, lambda beta: model.family.loss(design @ beta, y))
    np.testing.assert_allclose(gradient(away), numerical, rtol=1e-4)
    np.testing.assert_allclose(gradient(model.coef), 0, atol=1e-9)  # eq. 4
    hessian = design.T @ model.tangent(data.X)
    np.testing.assert_allclose(hessian, approx_fprime(model.coef, gradient), atol=1e-4)


def test_a_rows_influence_is_what_one_more_copy_of_it_does(data, fitted):
    model, y = fitted
    copies = 200  # of all rows, so that one more is a small change
    rows = np.append(np.tile(np.arange(80), copies), 7)
    refit = WorkingModel.fit(model.family, data.X[rows], y[rows], model.columns)
    change = copies * (refit.coef - model.coef)
    design = model.design(data.X)
    fit = glm.fit(model.family, design, y, glm.Basis(design))
    leverage = fit.slopes[7] * fit.levers[7] @ design[7]
    np.testing.assert_allclose(fit.influences[7] * (1 - leverage), change, rtol=0.01, atol=1e-5)


@pytest.mark.parametrize(
    ("y", "separated", "kind"),
    [
        ([0, 0, 0, 1, 1, 1], [1, 1, 1, 1, 1, 1], "complete"),
        ([0, 0, 1, 0, 1, 1], [1, 1, 0, 0, 1, 1], "partial"),
    ],
)
def test_the_working_model_and_infer_judge_separation_alike(y, separated, kind):
    x = np.array([-2, -1, 0, 1e-3 * (kind == "complete"), 1, 2])[:, None]
    y = np.array(y, dtype=float)
    assert glm.separated_rows(LOGISTIC, np.c_[x, x**0], y).tolist() == separated
    assert WorkingModel.fit(LOGISTIC, x, y, np.arange(1)).separation == kind
