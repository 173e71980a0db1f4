"""The coefficients of a generalised linear model. A mean is the model with no terms."""

from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.learn.inference.estimates.correction import (
    Correction,
    Influences,
    best_correction,
    no_correction,
)
from dragsim.learn.inference.estimates.estimate import Estimate, Interval, t_interval
from dragsim.learn.inference.predictor.blend import Predictions
from dragsim.learn.models.families import LINEAR, LOGISTIC, POISSON, Family
from dragsim.learn.models.newton import maximum_likelihood

HANDFUL = 8  # labelled rows; from fewer, neither λ nor the variance after it can be trusted
_HANDFUL_FOR_NUMBERS = 3  # a skewed column always leans on its largest values
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Design:
    """The terms' values in the labelled and the unlabelled rows. The intercept is last."""

    names: list[str]
    labeled: Floats
    unlabeled: Floats


@dataclass(frozen=True)
class Found:
    """Estimates, and the names of those that are plain or absent for want of labelled rows."""

    estimates: list[Estimate]
    thin: list[str]
    absent: list[str]
    separated_rows: int = 0


class _Basis:
    """Orthonormal coordinates for the space that the labelled rows span."""

    def __init__(self, rows: Floats) -> None:
        self._unit = np.linalg.norm(rows, axis=0)
        self._unit[self._unit == 0] = 1
        _, sizes, directions = np.linalg.svd(rows / self._unit, full_matrices=False)
        kept = sizes > _ROUNDING * sizes[0]
        self._directions = directions[kept].T
        self.estimable: Mask = np.sum(self._directions**2, axis=1) > 1 - _ROUNDING
        # design @ to_units has orthogonal columns of unit scale, and β = to_units @ their β.
        self.to_units = self._directions / sizes[kept] / self._unit[:, None] * np.sqrt(len(rows))

    def spans(self, rows: Floats) -> Mask:
        """Tell which rows are in it. One of a category that has no label is not."""
        if self.estimable.all():
            return np.ones(len(rows), bool)
        rows = rows / self._unit
        outside = rows - rows @ self._directions @ self._directions.T
        return np.asarray(np.linalg.norm(outside, axis=1) < 1e-6 * np.linalg.norm(rows, axis=1))


@dataclass(frozen=True)
class _Fit:
    """β in the user's units, and what its rows' influences are made of."""

    coef: Floats
    levers: Floats  # H⁻¹·x, for each row
    slopes: Floats  # μ′
    residuals: Floats  # (y − μ)/(1 − leverage), as in HC3

    @property
    def influences(self) -> Floats:
        return self.levers * self.residuals[:, None]

    def rows_behind(self) -> Floats:
        """Return the effective number of rows on which each coefficient rests."""
        squares = self.levers**2 * self.slopes[:, None]
        squares /= squares.sum(axis=0)
        return np.asarray(1 / np.sum(squares**2, axis=0))


def _fit(family: Family, design: Floats, y: Floats, basis: _Basis) -> _Fit | None:
    """Solve eq. 4, Σ x·(y − μ) = 0, or return None if it has no solution."""
    Z = design @ basis.to_units
    if family is LINEAR:
        beta = np.linalg.solve(Z.T @ Z, Z.T @ y)
    elif (solution := maximum_likelihood(family, Z, y)) is None:
        return None
    else:
        beta = solution
    eta = Z @ beta
    slopes = family.slope(eta)
    levers = Z @ np.linalg.inv((Z.T * slopes) @ Z)
    room = 1 - slopes * np.einsum("ij,ij->i", levers, Z)
    residuals = family.residual(eta, y) / np.maximum(room, _ROUNDING)
    alone = room < 1e-7  # such a row is fitted exactly, so the others must tell its noise
    residuals[alone] = np.sqrt(np.mean(residuals[~alone] ** 2))
    del Z
    return _Fit(basis.to_units @ beta, levers @ basis.to_units.T, slopes, residuals)


def _separated(family: Family, design: Floats, y: Floats) -> Mask:
    """Return the rows that an infinite coefficient fits exactly."""
    Z = design @ _Basis(design).to_units
    nearly_free = maximum_likelihood(family, Z, y, ridge=1e-8)
    if nearly_free is None:
        return np.ones(len(y), bool)
    return family.slope(Z @ nearly_free) < 1e-6


def coefficients(
    family: Family, design: Design, y: Floats, predicted: Predictions, level: float, labeled: int
) -> Found:
    """Estimate every coefficient that the labelled rows determine. `labeled` counts them all."""
    # A Poisson model is fitted in units of the mean, where Newton's method starts near its end.
    unit = y.mean() if family is POISSON and y.any() else 1.0
    y = y / unit
    X = design.labeled
    basis = _Basis(X)
    plain = _fit(family, X, y, basis)
    separated = np.zeros(len(y), bool)
    if plain is None:
        # Those rows say nothing about the coefficients that stay finite.
        separated = _separated(family, X, y)
        X = X[~separated]
        if len(X) > X.shape[1]:
            basis = _Basis(X)
            plain = _fit(family, X, y[~separated], basis)
    if plain is None:
        return Found([], [], design.names, len(y))

    is_indicator = np.isin(X, (0, 1)).all(axis=0)
    least = np.where(is_indicator, HANDFUL, _HANDFUL_FOR_NUMBERS)
    thin = plain.rows_behind() < least - 1e-6
    if np.isin(y, (0, 1)).all():
        thin |= min(y.sum(), (1 - y).sum()) < HANDFUL

    most_df = max(len(X) - basis.to_units.shape[1], 1)
    before = no_correction(plain.influences, most_df)
    after = before
    noise = np.zeros(X.shape[1])
    is_exact = np.abs(plain.residuals).max() <= _ROUNDING * np.ptp(y)
    if not separated.any() and not is_exact:
        m = _in_range(family, np.concatenate([predicted.held_out, predicted.others]) / unit, len(y))
        if control := _control(family, design, m, basis):
            noise, influences = control
            after = best_correction(plain.influences, influences, basis.estimable & ~thin, most_df)

    beta = plain.coef.copy()
    beta[-1] += np.log(unit)

    def interval(j: int, one: Correction) -> Interval:
        estimate = beta[j] - one.weight[j] * noise[j]
        return t_interval(float(estimate), float(one.se[j]), float(one.df[j]), level)

    estimates = []
    for j in map(int, np.flatnonzero(basis.estimable)):
        alone = interval(j, before)
        best = interval(j, after) if after.weight[j] else alone
        name = design.names[j]
        estimates.append(
            Estimate(**vars(best), name=name, plain=alone, gain=after.gains[j], labeled=labeled)
        )
    names = np.array(design.names, dtype=object)
    return Found(
        estimates,
        thin=list(names[thin & basis.estimable]),
        absent=list(names[~basis.estimable]),
        separated_rows=int(separated.sum()),
    )


def _in_range(family: Family, predicted: Floats, n: int) -> Floats:
    """Keep predictions where the family's mean can be, so that a fit to them exists."""
    if family is LINEAR:
        return predicted
    return np.clip(predicted, 0.5 / n, 1 - 0.5 / n if family is LOGISTIC else None)


def _control(
    family: Family, design: Design, m: Floats, basis: _Basis
) -> tuple[Floats, Influences] | None:
    """Fit the model to the predictions m, twice. Return γ̂ − γ̂′, and the rows' influences."""
    n = len(design.labeled)
    rows = np.vstack([design.labeled, design.unlabeled])
    spanned = basis.spans(rows)
    if not spanned.all():
        rows = rows[spanned]
    ours = _fit(family, design.labeled, m[:n], basis)
    pooled = _fit(family, rows, m[spanned], basis)
    if ours is None or pooled is None:
        return None
    everywhere = pooled.influences
    rest = np.einsum("ij,ij->j", everywhere[n:], everywhere[n:])
    return ours.coef - pooled.coef, Influences(ours.influences, everywhere[:n], rest, n / len(rows))
