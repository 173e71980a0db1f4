"""Step 2 of docs/method.md: fit a model three times, and find each unit's influence on the fits.

β̂ is the fit to the labelled targets, γ̂ to those rows' predictions, and γ̂′ to all rows'
predictions. A mean is the model with no terms.
"""

from dataclasses import dataclass

import numpy as np

from dragsim.arrays import Floats, Mask
from dragsim.estimators.models import glm
from dragsim.estimators.models.families import LINEAR, LOGISTIC, POISSON, Family
from dragsim.inference.estimates import allowances
from dragsim.inference.estimates.allowances import HANDFUL
from dragsim.inference.estimates.correction import Control, Plain
from dragsim.inference.estimates.estimate import Caution
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampling import Sampling
from dragsim.inference.terms.terms import ModelRows

_HANDFUL_FOR_NUMBERS = 3  # a skewed column always leans on its largest values
_SKEWED_ESTIMATE = 0.2  # the skewness of an estimate at which a t interval starts to fall short


@dataclass(frozen=True)
class ThreeFits:
    """β̂, what its error is made of, and the same for γ̂ − γ̂′ if those fits exist."""

    coef: Floats
    plain: Plain
    control: Control | None
    estimable: Mask
    cautions: dict[Caution, Mask]  # the coefficients that each applies to; at most one does
    separated_rows: int

    @property
    def has_no_interval(self) -> Mask:
        """The coefficients whose error the labelled rows do not show."""
        return self.cautions[Caution.CONSTANT] | self.cautions[Caution.ONE_CLUSTER]

    @property
    def may_be_corrected(self) -> Mask:
        """The coefficients that rest on enough labelled rows to tell their λ."""
        return self.estimable & ~self.cautions[Caution.THIN] & ~self.has_no_interval


@dataclass(frozen=True)
class _PlainFit:
    """β̂, from the labelled rows that no infinite coefficient fits exactly."""

    fit: glm.Fit
    basis: glm.Basis
    rows: Floats
    y: Floats
    sampling: Sampling

    def errors(self) -> Plain:
        """Return the units' influences on β̂."""
        u = self.sampling.totals(self.fit.influences)
        seen = self.sampling.seen
        df = min(len(self.rows) - self.basis.to_units.shape[1], seen.sum() - 1)
        unseen = np.zeros(u.shape[1])
        if u.shape[1] == 1:
            unseen[0] = allowances.unseen_by_design(self.y, np.sum(u**2), self.sampling)
        most_df = np.minimum(max(df, 1), self.sampling.df_over_strata(u))
        return Plain(u, seen, most_df, unseen)


def three_fits(family: Family, design: ModelRows, outcome: Outcome) -> ThreeFits | None:
    """Return the fits, or None if the terms separate all the labelled rows."""
    # A Poisson model is fitted in units of the mean, where Newton's method starts near its end.
    unit = outcome.sampling.weights @ outcome.y if family == POISSON and outcome.y.any() else 1.0
    y = outcome.y / unit
    m = np.concatenate([outcome.predicted.held_out, outcome.predicted.others]) / unit

    plain = _plain_fit(family, design.labeled, y, outcome.sampling)
    if plain is None:
        return None
    coef = plain.fit.coef.copy()
    coef[-1] += np.log(unit)  # log(unit·μ) = log(unit) + η
    errors = plain.errors()
    separated_rows = len(y) - len(plain.rows)
    can_correct = outcome.sampling.may_correct and not separated_rows
    control = _control(family, design, m, plain) if can_correct else None
    cautions = _cautions(plain, errors, y)
    return ThreeFits(coef, errors, control, plain.basis.estimable, cautions, separated_rows)


def _fit_to_labeled(
    family: Family, X: Floats, y: Floats, basis: glm.Basis, sampling: Sampling
) -> glm.Fit | None:
    clusters = sampling.clusters_of(sampling.labeled_rows)
    return glm.fit(family, X, y, basis, sampling.weights, clusters)


def _plain_fit(family: Family, X: Floats, y: Floats, sampling: Sampling) -> _PlainFit | None:
    """Solve eq. 4. Separated rows say nothing about the finite coefficients, and are left out."""
    basis = glm.Basis(X)
    fit = _fit_to_labeled(family, X, y, basis, sampling)
    if fit is None:
        others = ~glm.separated_rows(family, X, y)
        X, y = X[others], y[others]
        sampling = sampling.only(np.append(others, np.ones(len(sampling.rows) - len(others), bool)))
        if len(X) > X.shape[1]:
            basis = glm.Basis(X)
            fit = _fit_to_labeled(family, X, y, basis, sampling)
    return None if fit is None else _PlainFit(fit, basis, X, y, sampling)


def _cautions(plain: _PlainFit, errors: Plain, y: Floats) -> dict[Caution, Mask]:
    """Tell the coefficients that each caution applies to. At most one applies."""
    one_cluster = plain.fit.needs_one_cluster
    rounding = glm.ROUNDING * np.ptp(y) + 1e-13 * np.abs(y).max()
    constant = np.sqrt(errors.variance) <= rounding * np.linalg.norm(plain.fit.levers, axis=0)
    constant &= ~one_cluster
    thin = _rests_on_a_handful(plain, y) & ~constant & ~one_cluster
    skewed = _is_skewed(errors.u[errors.seen]) & ~thin & ~constant & ~one_cluster
    return {
        Caution.ONE_CLUSTER: one_cluster,
        Caution.CONSTANT: constant,
        Caution.THIN: thin,
        Caution.SKEWED: skewed,
    }


def _rests_on_a_handful(plain: _PlainFit, y: Floats) -> Mask:
    """Tell the coefficients that a few units decide, which all are if a class has only a few."""
    is_indicator = np.isin(plain.rows, (0, 1)).all(axis=0)
    least = np.where(is_indicator, HANDFUL, _HANDFUL_FOR_NUMBERS)
    has_rare_class = np.isin(y, (0, 1)).all() and min(y.sum(), (1 - y).sum()) < HANDFUL
    units = plain.sampling.units[plain.sampling.labeled_rows]
    behind = plain.fit.units_behind(plain.sampling.weights, units)
    return np.asarray((behind < least - 1e-6) | has_rare_class)


def _is_skewed(u: Floats) -> Mask:
    """Tell the estimates that a few units pull to one side. Their skewness is Σu³/(Σu²)^1.5."""
    standard = u / (np.linalg.norm(u, axis=0) + 1e-300)
    skewness = np.abs(np.sum(standard**3, axis=0))
    by_chance = 1.5 / np.sqrt(len(u))  # the units' own skewness must be above 1.5
    return np.asarray(skewness > max(_SKEWED_ESTIMATE, by_chance))


def _control(family: Family, design: ModelRows, m: Floats, plain: _PlainFit) -> Control | None:
    """Fit the model twice to the predictions m. Return γ̂ − γ̂′ and its errors, if there are any."""
    n = len(plain.y)
    m = in_range(family, m, n)
    rows = np.vstack([design.labeled, design.unlabeled])
    spanned = plain.basis.spans(rows)
    sampling = plain.sampling
    if not spanned.all():
        rows, sampling = rows[spanned], sampling.only(spanned)
    clusters = sampling.clusters_of(sampling.rows)
    ours = _fit_to_labeled(family, design.labeled, m[:n], plain.basis, sampling)  # γ̂
    pooled = glm.fit(family, rows, m[spanned], plain.basis, sampling.pooled_weights, clusters)  # γ̂′
    if ours is None or pooled is None:
        return None
    noise = ours.coef - pooled.coef
    on_pooled_fit = pooled.influences
    del rows, pooled

    on_labeled_fit = sampling.totals(ours.influences)
    residuals = plain.y - family.mean(design.labeled @ plain.fit.coef)
    return Control(
        noise=noise,
        on_labeled_fit=on_labeled_fit,
        d=on_labeled_fit - sampling.pooled_totals(on_pooled_fit),
        shortfall=allowances.shortfall(ours.influences, on_pooled_fit, sampling),
        unseen=allowances.unseen_by_predictions(
            plain.y, m[:n], residuals, plain.fit.levers, sampling
        ),
        row_products=sampling.by_cluster(plain.fit.influences * ours.influences),
    )


def in_range(family: Family, predicted: Floats, n: int) -> Floats:
    """Keep predictions where the family's mean can be, so that a fit to them exists."""
    if family == LINEAR:
        return predicted
    return np.clip(predicted, 0.5 / n, 1 - 0.5 / n if family == LOGISTIC else None)
