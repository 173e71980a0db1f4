"""Ridge regression whose penalty is chosen by leaving out each row or fold, in closed form."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats, Indices

_PENALTIES = np.geomspace(1e-5, 30, 27)  # times the largest eigenvalue
_LEAST_ROOM = 1e-7


@dataclass(frozen=True)
class Ridge:
    """A fit on the features Z·`rotation`, which are orthogonal.

    Attributes
    ----------
    loss : float
        The mean squared leave-one-out error.
    shifts : ndarray
        Row i is what leaving row i out takes from `coef`.
    """

    rotation: Floats
    coef: Floats
    loss: float
    shifts: Floats

    def held_out(self, features: Floats) -> Floats:
        """Return zᵢᵀ(coef − shiftᵢ): each row's value by the fit that has not seen its target."""
        rotated = features @ self.rotation
        return np.asarray(rotated @ self.coef - np.einsum("ij,ij->i", rotated, self.shifts))


def leave_one_out_ridge(Z: Floats, y: Floats, free: Floats) -> Ridge:
    """Regress y on the features Z, beside the orthonormal columns `free`, which have no penalty.

    Z is used up, to spare memory.
    """
    # Taking the free columns out of both sides leaves a plain ridge regression (Frisch and Waugh).
    Z -= free @ (free.T @ Z)
    y = y - free @ (free.T @ y)

    # With ZᵀZ = Q·diag(s)·Qᵀ, the coefficients of Z·Q are (Z·Q)ᵀy/(s + λ), for every λ at once.
    eigenvalues, rotation = np.linalg.eigh(Z.T @ Z)
    Z = Z @ rotation
    penalties = _PENALTIES * (eigenvalues[-1] + 1e-12)
    inverse = 1 / (np.maximum(eigenvalues, 0)[:, None] + penalties)
    coefs = inverse * (y @ Z)[:, None]

    # A row's leave-one-out error is its residual over 1 − h, where h is its leverage. A row that
    # has a coefficient to itself is fitted exactly, and tells nothing.
    room = 1 - np.sum(free**2, axis=1)[:, None] - Z**2 @ inverse
    residuals = np.where(room > _LEAST_ROOM, y[:, None] - Z @ coefs, 0)
    errors = residuals / np.maximum(room, _LEAST_ROOM)
    losses = np.mean(errors**2, axis=0)
    best = int(np.argmin(losses))

    # Leaving row i out lowers the coefficients by (ZᵀZ + λI)⁻¹·zᵢ times its leave-one-out error.
    Z *= inverse[:, best] * errors[:, best, None]
    return Ridge(rotation, coefs[:, best], loss=float(losses[best]) + 1e-300, shifts=Z)


def leave_fold_out_ridge(Z: Floats, y: Floats, folds: Sequence[Indices]) -> Floats:
    """Regress y on centred features Z and a free intercept, without each fold's rows in turn.

    Return each of those fits as a row, the intercept last, at the penalty that predicts best.
    """
    eigenvalues, rotation = np.linalg.eigh(Z.T @ Z)
    Z = np.column_stack([Z @ rotation, np.ones(len(y))])

    # The columns are orthogonal, so ZᵀZ + λI is a diagonal A. There is a row here for each λ.
    penalties = _PENALTIES[1::3, None] * (eigenvalues[-1] + 1e-12)
    A = np.column_stack([np.maximum(eigenvalues, 0) + penalties, np.full(len(penalties), len(y))])
    coefs = (y @ Z) / A
    fits = []
    losses = np.zeros(len(A))
    for rows in folds:
        # Leaving out the rows F, with residuals r, lowers the coefficients by (A − FᵀF)⁻¹·Fᵀr.
        # That is also A⁻¹·Fᵀ·(I − F·A⁻¹·Fᵀ)⁻¹·r, a smaller system if F has few rows.
        F = Z[rows]
        r = y[rows] - coefs @ F.T
        if len(F) < F.shape[1]:
            systems = (np.eye(len(F)) - (F / a) @ F.T for a in A)
            shifts = np.array(list(map(np.linalg.solve, systems, r))) @ F / A
        else:
            own = F.T @ F
            shifts = np.array(list(map(np.linalg.solve, (np.diag(a) - own for a in A), r @ F)))
        fits.append(coefs - shifts)
        losses += np.sum((y[rows] - fits[-1] @ F.T) ** 2, axis=1)
    best = np.array(fits)[:, np.argmin(losses)]
    return np.column_stack([best[:, :-1] @ rotation.T, best[:, -1]])
