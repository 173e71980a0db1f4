"""Fit a linear or logistic model to weighted rows, test its terms, and refit those that stay."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import ndtr, stdtrit

from dragsim.arrays import Floats, Indices, Mask
from dragsim.estimators.models import glm
from dragsim.estimators.models.families import LINEAR, Family
from dragsim.theory.selection.problem import inverse
from dragsim.theory.selection.rules import Selector

_RIDGE = 1.0  # on standardised columns, where the classes are separated
_MOST_COPIES = 7  # a bootstrap sample has more of one row in 100,000
_LEAST_VARIANCE = 1e-16  # times H⁻¹, so that an exact fit can be tested too


@dataclass(frozen=True)
class FullFit:
    """A fit of all the terms that its rows determine. The last column is the intercept."""

    columns: Indices
    coef: Floats  # of those columns
    hessian: Floats
    ridge: float  # not 0 if the rows are separated


@dataclass(frozen=True)
class Selected:
    """For each of some fits: every term's coefficient, whether it was kept, and what was amiss."""

    coef: Floats
    kept: Mask
    lacks_a_term: Mask
    is_separated: Mask


class LabeledSample:
    """Labelled rows, whose own sandwich errors every fit to them is tested against.

    The columns of X are centred and standardised, and a linear model's y is too. Weights count as
    copies of a row. With `allows_for_few_rows`, a term that few rows support must pass a stricter
    test than eq. 5 gives.
    """

    def __init__(
        self,
        family: Family,
        X: Floats,
        y: Floats,
        weights: Floats,
        rule: str,
        c: float,
        keep: Collection[int],
        *,
        allows_for_few_rows: bool = False,
    ) -> None:
        self._family = family
        self._design = np.column_stack([X, np.ones(len(X))])
        self._y = y
        self._rule = rule
        self._c = c
        self._keep = [*keep, X.shape[1]]
        self.full = self._full_fit(weights, np.arange(X.shape[1] + 1))

        # V = H⁻¹·(Σ w·e²·x·xᵀ)·H⁻¹, which is V₁/n of eq. 5.
        design = self._design[:, self.full.columns]
        levers = design @ inverse(self.full.hessian)
        squares = family.residual(design @ self.full.coef, y) ** 2
        widening = np.ones(design.shape[1])
        if allows_for_few_rows:
            squares, widening = self._for_few_rows(design, levers, squares, weights)
        self._variance = (levers.T * (weights * squares)) @ levers * np.outer(widening, widening)
        self._variance += _LEAST_VARIANCE * inverse(self.full.hessian)

    def _for_few_rows(
        self, design: Floats, levers: Floats, squares: Floats, weights: Floats
    ) -> tuple[Floats, Floats]:
        """Return the squared residuals of HC2, and each term's factor t/c on its standard error.

        A row of leverage h hides the share h of its variance σ². t has the tail of the normal c, at
        Bell and McCaffrey's degrees of freedom in their lower bound (Σ a)²/Σ(a²/(1 − h)), where a
        is a row's part in the term's variance. For an indicator of m rows, that is m − 1.
        """
        slopes = self._family.slope(design @ self.full.coef)
        h = np.minimum(weights, 1) * slopes * np.sum(levers * design, axis=1)
        left = np.maximum(1 - h, 1e-8)
        squares = squares / left if self._family == LINEAR else squares + h * slopes  # σ² = μ′
        a = levers**2 * slopes[:, None]
        df = (weights @ a) ** 2 / ((weights / left) @ a**2)
        c = np.clip(self._c, 1e-3, 8)
        return squares, -stdtrit(np.maximum(df, 1), ndtr(-c)) / c

    def _selector(self, columns: tuple[int, ...]) -> Selector:
        among = np.isin(self.full.columns, columns)
        keep = np.flatnonzero(np.isin(columns, self._keep)).tolist()
        return Selector(self._rule, self._c, self._variance[np.ix_(among, among)], keep)

    def _full_fit(self, weights: Floats, columns: Indices, start: Floats | None = None) -> FullFit:
        """Leave out the terms that these rows do not determine. Meet separation with a ridge."""
        design = self._design if len(columns) == self._design.shape[1] else self._design[:, columns]
        y = self._y
        gram = (design.T * weights) @ design
        if not _has_full_rank(gram):
            present = [*glm.independent_columns(design[weights > 0, :-1]), len(columns) - 1]
            columns = columns[present]
            design = design[:, present]
            gram = gram[np.ix_(present, present)]
            start = None
        if self._family == LINEAR:
            return FullFit(columns, np.linalg.solve(gram, (weights * y) @ design), gram, 0.0)
        design, y, weights = (one[weights > 0] for one in (design, y, weights))
        ridge = 0.0
        coef = glm.maximum_likelihood(self._family, design, y, weights=weights, start=start)
        if coef is None:
            ridge = _RIDGE
            coef = glm.maximum_likelihood(self._family, design, y, weights=weights, ridge=ridge)
            assert coef is not None
        hessian = (design.T * (weights * self._family.slope(design @ coef))) @ design
        return FullFit(columns, coef, hessian + ridge * np.eye(len(coef)), ridge)

    def _full_fits(self, weights: Floats) -> list[FullFit]:
        """Return `_full_fit` for each row of weights. Least squares solves most at once."""
        columns = self.full.columns
        fits: dict[int, FullFit] = {}
        if self._family == LINEAR:
            design = self._design[:, columns]
            grams = np.array([(design.T * one) @ design for one in weights])
            usual = np.flatnonzero(_has_full_rank(grams)).tolist()
            coefs = np.linalg.solve(grams[usual], ((weights * self._y) @ design)[usual, :, None])
            fits = {
                k: FullFit(columns, coef[:, 0], grams[k], 0.0)
                for k, coef in zip(usual, coefs, strict=True)
            }
        return [
            fits.get(k) or self._full_fit(one, columns, self.full.coef)
            for k, one in enumerate(weights)
        ]

    def selected(self, weights: Floats) -> Selected:
        """Fit under each row of weights, such as a bag's counts, and apply the rule."""
        fits = self._full_fits(weights)
        found = self.unselected(fits)
        alike = defaultdict(list)  # nearly all fits have the same terms
        for k, fit in enumerate(fits):
            alike[tuple(fit.columns.tolist())].append(k)
        for columns, which in alike.items():
            coefs = np.array([fits[k].coef for k in which])
            hessians = np.array([fits[k].hessian for k in which])
            cells = np.ix_(which, columns)
            found.coef[cells], found.kept[cells] = self._selector(columns).for_own_losses(
                coefs, hessians
            )

        # The rule refits by the loss's quadratic approximation, which for least squares is exact.
        if self._family != LINEAR and self._rule != "soft":
            for coef, kept, own in zip(found.coef, found.kept, weights, strict=True):
                refit = self._full_fit(own, np.flatnonzero(kept), coef[kept])
                coef[refit.columns] = refit.coef
        return found

    def unselected(self, fits: list[FullFit]) -> Selected:
        """Return full fits among all terms, with 0 for those that they lack."""
        coef = np.zeros((len(fits), self._design.shape[1]))
        kept = np.zeros(coef.shape, dtype=bool)
        for k, fit in enumerate(fits):
            coef[k, fit.columns] = fit.coef
            kept[k, fit.columns] = True
        return Selected(
            coef, kept, np.asarray(~kept.all(axis=1)), np.array([fit.ridge > 0 for fit in fits])
        )


def untestable(X: Floats, y: Floats) -> Indices:
    """Return the columns that a row of leverage 1 bears on. It is fitted exactly, noise and all.

    A few copies, as in a bag, count as that row. More are rows that are alike.
    """
    rows, copies = np.unique(np.column_stack([X, y]), axis=0, return_counts=True)
    columns = glm.independent_columns(rows[:, :-1])
    design = np.column_stack([rows[:, columns], np.ones(len(rows))])
    levers = np.linalg.pinv(design).T
    alone = (np.sum(levers * design, axis=1) > 1 - 1e-8) & (copies <= _MOST_COPIES)
    if len(design) == design.shape[1] and alone.all():  # the others were left out for want of rows
        return np.flatnonzero(np.ptp(X, axis=0))
    return np.asarray(columns[np.any(np.abs(levers[alone, :-1]) > 1e-8, axis=0)])


def _has_full_rank(gram: Floats) -> Any:
    """Tell it of Σ w·x·xᵀ, or of a stack of them. The last entry is the intercept's, Σ w."""
    return np.linalg.eigvalsh(gram)[..., 0] >= 1e-9 * gram[..., -1, -1]


def standardised(values: Floats, weights: Floats | None = None) -> tuple[Floats, Floats, Floats]:
    """Return (values − mean)/sd, the mean and the sd. A constant column becomes 0."""
    mean = np.average(values, axis=0, weights=weights)
    sd = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    varies = sd > 1e-14 * np.abs(mean)
    sd = np.where(varies, sd, 1.0)
    return (values - mean) / sd * varies, mean, sd
