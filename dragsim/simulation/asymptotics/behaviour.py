"""What one method's errors do as n grows, in one setting and for one component."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.simulation.asymptotics import laws
from dragsim.simulation.asymptotics.claims import Scaling
from dragsim.simulation.asymptotics.rates import LARGEST, Sizes, rate_check
from dragsim.simulation.asymptotics.verdicts import (
    LEAST_ESTIMATES,
    Check,
    by_chance,
    is_within_chance,
    sizes_in_words,
)
from dragsim.simulation.results.scenario import Scenario

_ROUNDING = 1e-13  # of the truth; a smaller error is 0
_DOMINANT = 0.15  # the share of the MSE from one replication that suggests there is none


@dataclass(frozen=True, eq=False)
class Scaled:
    """The moments of the scaled errors, and their Monte Carlo errors, as arrays over n."""

    bias: Floats
    bias_se: Floats
    variance: Floats
    variance_se: Floats
    mse: Floats
    mse_se: Floats


@dataclass(frozen=True, eq=False)
class Behaviour:
    """An entry of `Asymptotics`, which describes its attributes."""

    rate: float
    rate_se: float
    spread_rate: float
    spread_rate_se: float
    scaled: Scaled
    normal: Check
    claimed_rate: Check | None
    claimed_limit: Check | None
    bootstrap: Check | None
    remarks: tuple[str, ...]  # on the rate, the bias and what limits them
    sizes: Sizes
    scaling: Scaling
    errors: list[Floats]  # scaled, at each n
    law: laws.ClaimedLaw | None
    failed: Floats  # the share of the replications at each n that gave no estimate

    @property
    def sentences(self) -> tuple[str, ...]:
        """All that was found, in words."""
        checks = (self.claimed_rate, self.claimed_limit, self.normal, self.bootstrap)
        return (*self.remarks, *(one.sentence for one in checks if one))


def behaviour(
    ladder: Sequence[Scenario],
    method: str,
    component: int | str,
    scaling: Scaling,
    law: laws.ClaimedLaw | None,
    resampled: str | None,
) -> Behaviour:
    """Analyse a method over the scenarios of rising n. `resampled` names its bootstrap's method."""
    n = np.array([one.setting["n"] for one in ladder], dtype=float)
    errors = [_errors(one, method, component) for one in ladder]
    failed = frozen([1 - len(own) / len(one.ids) for own, one in zip(errors, ladder, strict=True)])
    sizes = Sizes.of(n, errors)
    spreads = Sizes.of(n, [one - np.median(one) if len(one) else one for one in errors])
    scaled = [factor * one for factor, one in zip(scaling.factors, errors, strict=True)]
    rng = np.random.default_rng(0)  # only for ties

    normal = laws.law_check("A normal limit", n, list(map(laws.distance_from_normal, scaled)))
    claimed_rate = rate_check(sizes, scaling.factors, scaling.text) if scaling.is_claimed else None
    claimed_limit = None if law is None else _limit_check(n, scaled, law, ladder[0].level, rng)
    bootstrap = None
    if resampled is not None:  # eq. 11: θ̂* − θ̂ should have the law of θ̂ − θ
        changes = [_changes(one, method, resampled, component) for one in ladder]
        distances = [
            laws.distance_of_samples(*pair, rng) for pair in zip(errors, changes, strict=True)
        ]
        bootstrap = laws.law_check("The bootstrap of independent rows", n, distances)

    (slope, se), (spread_slope, spread_se) = sizes.slope(), spreads.slope()
    return Behaviour(
        rate=0.0 - slope,
        rate_se=se,
        spread_rate=0.0 - spread_slope,
        spread_rate_se=spread_se,
        scaled=_moments(ladder, method, component, scaling.factors),
        normal=normal,
        claimed_rate=claimed_rate,
        claimed_limit=claimed_limit,
        bootstrap=bootstrap,
        remarks=(*_on_the_rate(sizes, spreads), *_on_the_estimates(ladder, errors, failed)),
        sizes=sizes,
        scaling=scaling,
        errors=scaled,
        law=law,
        failed=failed,
    )


def _column(values: Floats | None, scenario: Scenario, component: int | str) -> Floats:
    if values is None:
        return np.full(len(scenario.ids), np.nan)
    return values.reshape(len(values), -1)[:, scenario.truth.components.positions[component]]


def _errors(scenario: Scenario, method: str, component: int | str) -> Floats:
    """Return the errors of the replications that did not fail."""
    replicates = scenario.replicates(method)
    errors = _column(replicates.errors, scenario, component)
    estimates = _column(replicates["estimate"], scenario, component)
    return np.where(np.abs(errors) <= _ROUNDING * np.abs(estimates), 0.0, errors)[~np.isnan(errors)]


def _changes(scenario: Scenario, method: str, resampled: str, component: int | str) -> Floats:
    """Return a resample's estimate less its sample's."""
    before, after = (
        _column(scenario.replicates(name)["estimate"], scenario, component)
        for name in (method, resampled)
    )
    changes = np.where(np.abs(after - before) <= _ROUNDING * np.abs(before), 0.0, after - before)
    return np.asarray(changes[~np.isnan(changes)])


def _moments(ladder: Sequence[Scenario], method: str, component: int | str, a: Floats) -> Scaled:
    def over_n(metric: str) -> Floats:
        """Return the values, and below them their errors."""
        found = np.full((2, len(ladder)), np.nan)
        for k, scenario in enumerate(ladder):
            if (one := scenario.figure(method, metric)) is not None:
                part = scenario.truth.components.positions[component]
                found[:, k] = np.ravel(one.value)[part], np.ravel(one.se)[part]
        return found

    bias, bias_se = frozen(a * over_n("bias"))
    variance, variance_se = frozen(a**2 * over_n("variance"))
    mse, mse_se = frozen(a**2 * over_n("mse"))
    return Scaled(bias, bias_se, variance, variance_se, mse, mse_se)


def _limit_check(
    n: Floats, scaled: list[Floats], law: laws.ClaimedLaw, level: float, rng: np.random.Generator
) -> Check:
    distances, covers = zip(*(law.held_against(one, level, rng) for one in scaled), strict=True)
    check = laws.law_check("The claimed limit", n, list(distances))
    coverage = frozen(covers)
    se = frozen(np.sqrt(coverage * (1 - coverage) / np.maximum(list(map(len, scaled)), 1)))
    sentence = check.sentence
    if not np.isnan(coverage[-1]):
        sentence += (
            f" The claim's {100 * level:g}% interval covers {coverage[-1]:.1%} at n = {n[-1]:,.0f}."
        )
    return replace(check, sentence=sentence, coverage=coverage, coverage_se=se)


def _on_the_rate(sizes: Sizes, spreads: Sizes) -> list[str]:
    slope, se = sizes.slope()
    if np.isnan(slope):
        return [f"There is no rate: {sizes.why_no_slope()}."]
    over = f"Over {sizes_in_words(sizes.n[-LARGEST:])}"
    if is_within_chance(slope, se):
        words = [f"{over}, the errors do not shrink: the rate is {-slope:z.3f} ± {se:.3f}."]
    else:
        verb = "shrink" if slope < 0 else "grow"
        words = [f"{over}, the errors {verb} like n^{slope:.3f} (± {se:.3f})."]
    spread_slope, spread_se = spreads.slope()
    if slope - spread_slope > by_chance(np.hypot(se, spread_se)):
        words.append(f"A bias outgrows their spread, which goes like n^{spread_slope:.3f}.")
    elif np.isinf(spreads.log[-1]):
        words.append("They are nearly all bias, since most estimates are equal.")
    if sizes.is_coarse:
        words.append("The errors take few values, so this rate is rougher than its error says.")
    return words


def _on_the_estimates(ladder: Sequence[Scenario], errors: list[Floats], lost: Floats) -> list[str]:
    words = []
    if max(lost) > 0:
        n = ladder[int(np.argmax(lost))].setting["n"]
        words.append(
            f"It gave no estimate in up to {max(lost):.1%} of the replications (at n = {n:,}), and "
            "all of this describes the others."
        )
    for own, scenario in list(zip(errors, ladder, strict=True))[::-1][:LARGEST]:
        squares = (own / (np.abs(own).max(initial=0) or 1)) ** 2
        is_common = np.count_nonzero(own) >= max(len(own) / 2, 10 * LEAST_ESTIMATES)
        if is_common and 1 / squares.sum() > _DOMINANT:
            words.append(
                f"One replication gives {1 / squares.sum():.0%} of the MSE at n = "
                f"{scenario.setting['n']:,}. The errors may have no variance, so do not rely on "
                "the scaled moments. The rate and the verdicts need none."
            )
            break
    return words
