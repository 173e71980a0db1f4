"""What one method's values do as n grows, in one setting and for one component."""

import functools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr, stdtr

from dragsim.arrays import Floats, frozen
from dragsim.simulation.asymptotics.claims import Ladder, MethodClaim, column
from dragsim.simulation.asymptotics.gaps import Distance, law_check
from dragsim.simulation.asymptotics.laws import (
    ClaimedLaw,
    Places,
    Values,
    nearest_normal,
    normal_law,
    rounding_of,
)
from dragsim.simulation.asymptotics.rates import LARGEST, Sizes, bias_outgrows_spread, rate_check
from dragsim.simulation.asymptotics.scalings import Label, Scaling
from dragsim.simulation.asymptotics.verdicts import (
    AGREES,
    DISAGREES,
    LEAST_ESTIMATES,
    Check,
    is_within_chance,
    shares,
    sizes_in_words,
)
from dragsim.simulation.results.scenario import Scenario

TEST_LEVELS = (0.10, 0.05, 0.01)
_EXACT = 1e-13  # of the estimate; a smaller error is 0
_DOMINANT = 0.15  # the share of the MSE from one replication that suggests there is none
_ROUNDING_OF_A_LEVEL = 1e-5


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
class LawComparison:
    """Values at each n, the law that they were held against, and what came of it."""

    what: str  # as a figure writes it
    against: str
    values: Sequence[Values]
    laws: Sequence[ClaimedLaw | None]
    check: Check


@dataclass(frozen=True, eq=False)
class Behaviour:
    """An entry of `Asymptotics`, which describes its attributes."""

    comparisons: Mapping[str, LawComparison]  # the one that matters most comes first
    values: Sequence[Values]  # the scaled errors, or a test's statistics
    failed: Floats  # the share of the replications at each n that gave none
    remarks: tuple[str, ...]  # on the rate, the bias and what limits them
    places: Sequence[Places] = ()  # of the values in the claimed limit
    tail: str = ""  # of a test
    # A test has none of the others.
    rate: float = np.nan
    rate_se: float = np.nan
    spread_rate: float = np.nan
    spread_rate_se: float = np.nan
    sizes: Sizes | None = None
    scaling: Scaling | None = None
    scaled: Scaled | None = None
    coverage: Floats | None = None
    coverage_se: Floats | None = None
    claimed_rate: Check | None = None
    bootstrap: Check | None = None

    def _check(self, name: str) -> Check | None:
        return self.comparisons[name].check if name in self.comparisons else None

    @property
    def claimed_limit(self) -> Check | None:
        """The check of the claimed law."""
        return self._check("claimed_limit")

    @property
    def studentised(self) -> Check | None:
        """The check of the errors over the method's own standard errors."""
        return self._check("studentised")

    @property
    def normal(self) -> Check | None:
        """The check that some normal law is the limit."""
        return self._check("normal")

    @property
    def errors(self) -> list[Floats]:
        """The scaled errors at each n, without those that failed."""
        return [one.known for one in self.values]

    @property
    def sentences(self) -> tuple[str, ...]:
        """All that was found, in words."""
        of_laws = (one.check for one in self.comparisons.values())
        checks = (self.claimed_rate, *of_laws, self.bootstrap)
        return (*self.remarks, *(one.sentence for one in checks if one))


def errors_of(scenario: Scenario, method: str, label: Label) -> Values:
    """Return θ̂ − θ."""
    replicates = scenario.replicates(method)
    errors = column(replicates.errors, scenario, label)
    estimates = column(replicates["estimate"], scenario, label)
    is_exact = np.abs(errors) <= _EXACT * np.abs(estimates)
    return Values(np.where(is_exact, 0.0, errors), rounding_of(estimates))


def of_an_estimator(ladder: Ladder, method: str, label: Label, claim: MethodClaim) -> Behaviour:
    """Analyse a method's errors."""
    n = ladder.n
    scaling = claim.rates[label].scaling(n)
    errors = [errors_of(one, method, label) for one in ladder.scenarios]
    known = [one.known for one in errors]
    scaled = [one.times(factor) for one, factor in zip(errors, scaling.factors, strict=True)]
    sizes = Sizes.of(n, known)
    spreads = Sizes.of(n, [one - np.median(one) if len(one) else one for one in known])
    is_biased = bias_outgrows_spread(n, known)
    coverage = ladder.figure(method, label, "coverage")

    what = f"error × {scaling.formula}"
    comparisons = {}
    places: list[Places] = []
    if all(laws := [one.margins[label] for one in claim.limits]):
        places = [law.places(one) for law, one in zip(laws, scaled, strict=True) if law]
        check = _with_coverage(_check_of("The claimed limit", n, places), ladder, places)
        comparisons["claimed_limit"] = LawComparison(what, "claimed limit", scaled, laws, check)
    if any("se" in one.outputs[method].values for one in ladder.scenarios):
        comparisons["studentised"] = _studentised(ladder, method, label, errors, coverage)
    comparisons["normal"] = _normal(n, scaled, what, is_biased)

    failed = _failed(errors)
    (slope, se), (spread_slope, spread_se) = sizes.slope(), spreads.slope()
    has_intervals = not np.isnan(coverage[0]).all()
    return Behaviour(
        comparisons,
        scaled,
        failed,
        (*_on_the_rate(sizes, spreads, is_biased), *_on_failures(n, failed), *_on_tails(n, known)),
        places,
        rate=0.0 - slope,
        rate_se=se,
        spread_rate=0.0 - spread_slope,
        spread_rate_se=spread_se,
        sizes=sizes,
        scaling=scaling,
        scaled=_moments(ladder, method, label, scaling.factors),
        coverage=frozen(coverage[0]) if has_intervals else None,
        coverage_se=frozen(coverage[1]) if has_intervals else None,
        claimed_rate=rate_check(sizes, spreads, scaling) if scaling.is_claimed else None,
    )


def of_a_test(ladder: Ladder, method: str, label: Label, claim: MethodClaim) -> Behaviour:
    """Analyse a method's statistics, or its p-values."""
    n = ladder.n
    columns = [column(one.replicates(method)[claim.key], one, label) for one in ladder.scenarios]
    values = [Values(one, rounding_of(one)) for one in columns]
    failed = _failed(values)
    laws = [one.margins[label] for one in claim.limits]
    if not all(laws):  # a dict by component may leave this one out
        return Behaviour({}, values, failed, tuple(_on_failures(n, failed)))
    places = [law.places(one) for law, one in zip(laws, values, strict=True) if law]
    is_p = claim.key == "p_value"
    check = _check_of("The claimed law of the p-value" if is_p else "The claimed limit", n, places)
    rates = {
        level: shares([rejects(one, claim.tail, level) for one in places]) for level in TEST_LEVELS
    }
    rejection = {level: share for level, (share, _) in rates.items()}
    sentence = check.sentence
    if not np.isnan(last := rejection[0.05][-1]):
        where = "in both tails" if claim.tail == "both" else f"in the {claim.tail} tail"
        sentence += f" At the largest n, a test at 5%, {where}, rejects {last:.1%}."
    check = replace(
        check,
        sentence=sentence,
        rejection=rejection,
        rejection_se={level: se for level, (_, se) in rates.items()},
    )
    comparison = LawComparison(
        "p-value" if is_p else "statistic", "claimed limit", values, laws, check
    )
    remarks = tuple(_on_failures(n, failed))
    return Behaviour({"claimed_limit": comparison}, values, failed, remarks, places, claim.tail)


def rejects(places: Places, tail: str, level: float) -> Floats:
    """Return 1 where a value is beyond the claim's critical one, and otherwise 0."""
    return places.where_known(places.p_values(tail) <= level * (1 + _ROUNDING_OF_A_LEVEL))


def _check_of(subject: str, n: Floats, places: Sequence[Places]) -> Check:
    rng = np.random.default_rng(0)  # only for ties
    return law_check(subject, n, [one.distance(rng) for one in places])


def _with_coverage(check: Check, ladder: Ladder, places: Sequence[Places]) -> Check:
    level = ladder.scenarios[0].level
    coverage, se = shares([one.covered(level) for one in places])
    covers = f" At the largest n, its {100 * level:g}% interval covers {coverage[-1]:.1%}."
    sentence = check.sentence + ("" if np.isnan(coverage[-1]) else covers)
    return replace(check, sentence=sentence, coverage=coverage, coverage_se=se)


def _studentised(
    ladder: Ladder, method: str, label: Label, errors: Sequence[Values], coverage: Floats
) -> LawComparison:
    """Hold (θ̂ − θ)/se against N(0, 1), or against t with each replication's own df."""
    values, laws, places = [], [], []
    for scenario, error in zip(ladder.scenarios, errors, strict=True):
        replicates = scenario.replicates(method)
        se, df = (column(replicates[key], scenario, label) for key in ("se", "df"))
        with np.errstate(all="ignore"):
            z = np.where((error.x == 0) & (se == 0), 0.0, error.x / se)
        has_df = ~np.isnan(df)
        u = ndtr(z)
        u[has_df] = stdtr(df[has_df], z[has_df])
        values.append(Values(z))
        places.append(Places(u, u))
        t = ClaimedLaw(functools.partial(stdtr, np.median(df[has_df]))) if has_df.any() else None
        laws.append(t or normal_law(0, 1))
    against = "Student's t" if has_df.any() else "N(0, 1)"
    check = _check_of(f"The studentised error, against {against},", ladder.n, places)
    sentence = check.sentence
    if not np.isnan(coverage[0, -1]):
        level = 100 * ladder.scenarios[0].level
        own = f"the method's own {level:g}% interval"
        sentence += f" At the largest n, {own} covers {coverage[0, -1]:.1%}."
    if lacking := np.mean(np.isnan(values[-1].x) & ~np.isnan(errors[-1].x)):
        sentence += f" That leaves out the {lacking:.1%} of the replications that gave no se."
    share, se = frozen(coverage)
    check = replace(check, sentence=sentence, coverage=share, coverage_se=se)
    return LawComparison("error / s.e.", against, values, laws, check)


def _normal(n: Floats, scaled: Sequence[Values], what: str, is_biased: bool) -> LawComparison:
    laws = [nearest_normal(one.known) for one in scaled]
    distances = [
        Distance.of(law.cdf(one.known)) if law else Distance()
        for law, one in zip(laws, scaled, strict=True)
    ]
    check = law_check("A normal limit", n, distances)
    if is_biased and check.verdict != DISAGREES:
        shape = ", although their shape is normal" if check.verdict == AGREES else ""
        sentence = f"A normal limit disagrees: the errors' bias outgrows their spread{shape}."
        check = replace(check, verdict=DISAGREES, sentence=sentence)
    return LawComparison(what, "nearest normal", scaled, laws, check)


def _failed(values: Sequence[Values]) -> Floats:
    return frozen([np.isnan(one.x).mean() for one in values])


def _moments(ladder: Ladder, method: str, label: Label, a: Floats) -> Scaled:
    bias, bias_se = frozen(a * ladder.figure(method, label, "bias"))
    variance, variance_se = frozen(a**2 * ladder.figure(method, label, "variance"))
    mse, mse_se = frozen(a**2 * ladder.figure(method, label, "mse"))
    return Scaled(bias, bias_se, variance, variance_se, mse, mse_se)


def _on_the_rate(sizes: Sizes, spreads: Sizes, is_biased: bool) -> list[str]:
    slope, se = sizes.slope()
    if np.isnan(slope):
        return [f"There is no rate: {sizes.why_no_slope()}."]
    over = f"Over {sizes_in_words(sizes.n[-LARGEST:])}"
    if is_within_chance(slope, se):
        words = [
            f"{over}, the errors do not measurably shrink: the rate is {-slope:z.3f} ± {se:.3f}."
        ]
    else:
        verb = "shrink" if slope < 0 else "grow"
        words = [f"{over}, the errors {verb} like n^{slope:.3f} (± {se:.3f})."]
    if np.isinf(spreads.log[-1]):
        words.append("They are nearly all bias, since most estimates are equal.")
    elif is_biased and not np.isnan(spread_slope := spreads.slope()[0]):
        words.append(f"A bias outgrows their spread, which goes like n^{spread_slope:.3f}.")
    if sizes.is_coarse:
        words.append("The errors take few values, so this rate is rougher than its error says.")
    return words


def _on_failures(n: Floats, failed: Floats) -> list[str]:
    if not failed.any():
        return []
    return [
        f"It gave no estimate in up to {failed.max():.1%} of the replications (at n = "
        f"{n[failed.argmax()]:,.0f}), and all of this describes the others."
    ]


def _on_tails(n: Floats, errors: Sequence[Floats]) -> list[str]:
    for size, own in list(zip(n, errors, strict=True))[::-1][:LARGEST]:
        squares = (own / (np.abs(own).max(initial=0) or 1)) ** 2
        is_common = np.count_nonzero(own) >= max(len(own) / 2, 10 * LEAST_ESTIMATES)
        if is_common and 1 / squares.sum() > _DOMINANT:
            return [
                f"One replication gives {1 / squares.sum():.0%} of the MSE at n = {size:,.0f}. The "
                "errors may have no variance, so do not rely on the scaled moments. The rate and "
                "the verdicts need none."
            ]
    return []
