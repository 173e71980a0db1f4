"""The lecture's ways to weight members, learned from their held-out outputs.

Members' outputs come as rows × members × K, and targets as rows × K. A regression has K = 1. A
classification has a score for each class, less 1/K, so that a negative weight reverses a member.
"""

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize
from scipy.special import softmax
from sklearn.model_selection import KFold

from dragsim.arrays import Floats
from dragsim.data.frames import Rows, dense
from dragsim.estimators.models.scaling import Standardiser
from dragsim.runtime.errors import InputValueError

_GATE_PENALTIES = (1.0, 1e-2, 1e-4)
_GATE_FOLDS = 3


def member_errors(outputs: Floats, targets: Floats, *, classes: bool) -> Floats:
    """Return each member's error rate, or mean squared error."""
    if classes:
        wrong = outputs.argmax(axis=2) != targets.argmax(axis=1)[:, None]
        return np.asarray(wrong.mean(axis=0))
    return np.asarray(np.mean((outputs[:, :, 0] - targets) ** 2, axis=0))


def linear_weights(outputs: Floats, targets: Floats, *, positive: bool) -> Floats:
    """Minimise Σ (y − Σ αₜ·gₜ(x))², with or without α ≥ 0. Identical members share equally."""
    columns = outputs.transpose(0, 2, 1).reshape(-1, outputs.shape[1])  # a row for each score
    scale = np.abs(columns).max() or 1.0
    distinct, which, copies = np.unique(
        columns / scale, axis=1, return_inverse=True, return_counts=True
    )
    solve = optimize.nnls if positive else np.linalg.lstsq
    alpha = solve(distinct, targets.ravel() / scale)[0]
    return np.asarray((alpha / copies)[which.ravel()])


def checked_gates(values: ArrayLike, shape: tuple[int, int]) -> Floats:
    """Check the gates that a user's function returned."""
    gates = np.asarray(values, dtype=np.float64)
    if gates.shape != shape:
        message = f"gates must return rows × members, {shape}, not {gates.shape}"
        raise InputValueError("gates", message)
    bad = np.argwhere(~(np.isfinite(gates) & (gates >= 0)))
    if bad.size:
        row, member = bad[0]
        raise InputValueError(
            "gates",
            f"gates must be finite and not negative, but member {member} has {gates[row, member]} "
            f"at row {row}",
        )
    return gates


class LearnedGates:
    """Gates q(x) = softmax(a + B·x + C·x²) that minimise the blend's squared error.

    A ridge penalty, chosen by three folds of the held-out rows, draws them toward constants.
    """

    def __init__(self, X: Rows, outputs: Floats, targets: Floats) -> None:
        self._standardiser = Standardiser()
        self._standardiser.fit_transform(X, X)
        features = self._features(X)
        errors = outputs - targets[:, None]  # the gates sum to 1, so errors blend like outputs
        errors /= np.sqrt(np.mean(errors**2)) or 1.0
        self._coef = _fit_gates(features, errors, _best_penalty(features, errors))

    def _features(self, X: Rows) -> Floats:
        """Return 1, x and x²/2, the last up to 5 standard deviations."""
        values = dense(self._standardiser.transform(X))
        return np.column_stack([np.ones(len(values)), values, np.minimum(values**2, 25) / 2])

    def __call__(self, X: Rows) -> Floats:
        """Return the gates, as rows × members."""
        return np.asarray(softmax(self._features(X) @ self._coef, axis=1))


def _best_penalty(features: Floats, errors: Floats) -> float:
    if len(errors) < 2 * _GATE_FOLDS:
        return _GATE_PENALTIES[0]
    losses = np.zeros(len(_GATE_PENALTIES))
    for train, test in KFold(_GATE_FOLDS, shuffle=True, random_state=0).split(features):
        for index, penalty in enumerate(_GATE_PENALTIES):
            coef = _fit_gates(features[train], errors[train], penalty)
            losses[index] += _gate_loss(coef.ravel(), features[test], errors[test], 0)[0]
    return _GATE_PENALTIES[losses.argmin()]


def _gate_loss(
    flat: Floats, features: Floats, errors: Floats, penalty: float
) -> tuple[float, Floats]:
    """Return the blend's mean squared error plus the penalty, and its gradient."""
    coef = flat.reshape(features.shape[1], -1)
    gates = softmax(features @ coef, axis=1)
    blended = np.einsum("nt,ntk->nk", gates, errors)  # e = Σ qₜ·eₜ
    # The derivative of ‖e‖²/2 in member t's logit is qₜ·eᵀ(eₜ − e).
    pull = gates * np.einsum("nk,ntk->nt", blended, errors - blended[:, None])
    ridge = penalty * coef
    ridge[0] *= 1e-4  # the constants are all but free
    loss = np.sum(blended**2) / len(errors) + np.sum(ridge * coef)
    gradient = 2 * (features.T @ pull / len(errors) + ridge)
    return float(loss), gradient.ravel()


def _fit_gates(features: Floats, errors: Floats, penalty: float) -> Floats:
    start = np.zeros(features.shape[1] * errors.shape[1])
    found = optimize.minimize(_gate_loss, start, (features, errors, penalty), "L-BFGS-B", jac=True)
    return np.asarray(found.x.reshape(features.shape[1], -1))
