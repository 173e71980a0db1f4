"""Check eq. 11: for nearly every sample, the law of its resamples is near that of the errors."""

import contextlib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from dragsim.arrays import Floats
from dragsim.methods import rule_name
from dragsim.report.words import percent
from dragsim.resampling.parts import samples_of
from dragsim.resampling.scheme import Resampling
from dragsim.runtime.isolation import quiet
from dragsim.simulation.asymptotics.claims import Ladder, column
from dragsim.simulation.asymptotics.gaps import DEGREE, Distance, law_check, legendre_terms
from dragsim.simulation.asymptotics.laws import ClaimedLaw, Values, rounding_of
from dragsim.simulation.asymptotics.resampled import (
    FAILED,
    FAILURE,
    SHARE,
    ResampledMethod,
    resample_count,
)
from dragsim.simulation.asymptotics.scalings import Label, Rate
from dragsim.simulation.asymptotics.verdicts import (
    AGREES,
    LEAST_ESTIMATES,
    UNDETERMINED,
    Check,
    shares,
)
from dragsim.simulation.results.scenario import Scenario
from dragsim.simulation.running.arguments import UserFunction, later_parameters
from dragsim.simulation.running.outputs import RESAMPLES
from dragsim.simulation.running.replications import Replicator
from dragsim.simulation.wrapper import OwnScheme

_LEAST_DATA_SETS = 200
_MOST_FAILED = 0.01  # of the resamples, for an agreement


class DrawFailedError(Exception):
    """The run itself will report it, with the means to repeat it."""


@dataclass(frozen=True)
class Bootstrap:
    """The methods that resample a study's data sets, and what they do in words."""

    methods: Mapping[str, ResampledMethod]  # by the names of those that they wrap
    scheme: Resampling | OwnScheme
    resizes: bool
    words: str

    @classmethod
    def of(
        cls,
        scheme: Resampling | OwnScheme,
        methods: Mapping[str, UserFunction],
        study: Replicator,
        sizes: int,
        level: float,
    ) -> "Bootstrap":
        """Find the samples from the first data sets. The study's settings have `sizes` in turn."""

        def first(position: int) -> Any:
            with contextlib.suppress(Exception, SystemExit), quiet():
                return study.repeat(study.settings[position], 0)
            raise DrawFailedError

        count = resample_count(scheme, level)
        samples = None
        if isinstance(scheme, Resampling):
            ends = ((first(k), first(k + sizes - 1)) for k in range(0, len(study.settings), sizes))
            samples = samples_of(ends, scheme.samples, is_batch=bool(study.batch))
        wrapped = {
            name: ResampledMethod(
                one.function,
                later_parameters(one.function, 1),
                scheme,
                samples,
                count,
                level,
                study.batch,
            )
            for name, one in methods.items()
        }
        if samples is None:
            name = rule_name(scheme)
            how = "by your own function" + ("" if name == "own" else f", {name}")
            return cls(wrapped, scheme, resizes=False, words=f"{count:,} resamples, {how}")
        draws = [next(iter(wrapped.values())).draws(first(k)) for k in range(sizes)]
        where = f"At n = {study.settings[sizes - 1]['n']:,}, each draws"
        words = ", ".join(
            filter(None, [f"{count:,} resamples of a data set. {where} {draws[-1]}", str(samples)])
        )
        return cls(wrapped, scheme, any(one.share != 1 for one in draws), words)

    @staticmethod
    def data_sets(reps: int) -> int:
        """Return how many of them are resampled: a quarter, and at least 200."""
        return min(reps, max(reps // 4, _LEAST_DATA_SETS))


class _AtOneSize(NamedTuple):
    distance: Distance
    basic: Floats  # 1 where that interval covers
    percentile: Floats
    failed: float


def bootstrap_check(
    resampled: Ladder,
    method: str,
    label: Label,
    errors: Sequence[Values],
    rate: Rate,
    replace_rows: bool,
) -> Check:
    """Hold each data set's resamples against the `errors` of all replications, at each n."""
    rng = np.random.default_rng(0)  # only for ties
    found = [
        _at_one_size(scenario, method, label, own, rate, replace_rows, rng)
        for scenario, own in zip(resampled.scenarios, errors, strict=True)
    ]
    distances = [one.distance for one in found]
    check = law_check("The bootstrap", resampled.n, distances, over_two_sizes=False)
    basic, basic_se = shares([one.basic for one in found])
    percentile, percentile_se = shares([one.percentile for one in found])

    verdict, sentence = check.verdict, check.sentence
    failed = found[-1].failed
    if failed > _MOST_FAILED and verdict == AGREES:
        verdict = UNDETERMINED
        sentence = (
            "The bootstrap is undetermined: its gap is within chance, but leaves out failures."
        )
    if verdict != AGREES and distances[-1].varying > distances[-1].gap ** 2 / 2 > 0:
        sentence += " Most of the gap is there because its law varies from sample to sample."
    if most := max(one.failed for one in found):
        sentence += (
            f" Of the resamples, {percent(failed)} failed at that n, and at most {percent(most)}"
            f"{_cause(resampled, method)}."
        )
    if not np.isnan(basic[-1]):
        sentence += (
            f" At the largest n, the basic {100 * resampled.scenarios[0].level:g}% interval "
            f"covers {basic[-1]:.0%}, and the percentile interval {percentile[-1]:.0%}."
        )
    return replace(
        check,
        verdict=verdict,
        sentence=sentence,
        coverage=basic,
        coverage_se=basic_se,
        percentile_coverage=percentile,
        percentile_coverage_se=percentile_se,
    )


def _at_one_size(
    scenario: Scenario,
    method: str,
    label: Label,
    errors: Values,
    rate: Rate,
    replace_rows: bool,
    rng: np.random.Generator,
) -> _AtOneSize:
    outputs = scenario.replicates(method)
    estimate, low, high = (
        column(outputs[key], scenario, label) for key in ("estimate", "low", "high")
    )
    has_estimate = ~np.isnan(estimate)
    resamples, share, failed = outputs[RESAMPLES], outputs[SHARE], outputs[FAILED]
    if resamples is None or share is None or failed is None or not has_estimate.any():
        return _AtOneSize(Distance(), low, low, float(has_estimate.any()))
    position = scenario.truth.components.positions[label]
    resamples = resamples.reshape(*resamples.shape[:2], -1)[:, :, position]

    # Δ/a(n), where Δ = a(m)·(θ̂* − θ̂), and without replacement that over √(1 − m/n).
    n = scenario.setting["n"]
    share = np.where(has_estimate, share, share[has_estimate][0])
    m, which = np.unique(np.maximum(np.round(n * share), 1), return_inverse=True)
    factor = rate.at(m)[which] / rate.at(np.array([n]))
    factor /= 1 if replace_rows else np.sqrt(1 - share)
    rounding = (1 + 2 * factor) * rounding_of(estimate)
    changes = Values(factor[:, None] * (resamples - estimate[:, None]), rounding[:, None])

    error = column(outputs.errors, scenario, label)
    least, _ = Values(factor * (low - estimate), rounding).ends()
    _, greatest = Values(factor * (high - estimate), rounding).ends()
    basic, percentile = (
        np.where(np.isnan(least + error), np.nan, (least <= one) & (one <= greatest))
        for one in (error, -error)
    )
    is_lost = np.isnan(resamples[has_estimate]).mean()  # also where only this component is
    distance = Distance()
    if len(errors.known) >= LEAST_ESTIMATES:
        u = ClaimedLaw(draws=np.sort(errors.known)).places(changes).uniform(rng)
        distance = _given_the_sample(u, len(errors.known))
    return _AtOneSize(distance, basic, percentile, max(failed[has_estimate].mean(), is_lost))


def _given_the_sample(u: Floats, R: int) -> Distance:
    """Return both parts of the squared gap, from u = F(Δ) with a row for each data set."""
    u = u[np.sum(~np.isnan(u), axis=1) > 1]
    D, B = len(u), np.sum(~np.isnan(u), axis=1)
    if D < LEAST_ESTIMATES:
        return Distance()
    terms = legendre_terms(u)
    means = np.nansum(terms, axis=2) / B
    between = means.var(axis=1, ddof=1).sum()

    # A data set's mean has this covariance by chance, if every sample's law is the same.
    centred = np.nan_to_num(terms - means[:, :, None]) / np.sqrt(B * (B - 1))[:, None]
    within = np.tensordot(centred, centred, axes=([1, 2], [1, 2])) / D
    varying_se = np.sqrt(2 * np.sum(within**2) / (D - 1) * B.mean() / (B.mean() - 1))
    chance = 1 / R + between / DEGREE / D
    return Distance(means.mean(axis=1), chance, 0.0, between - np.trace(within), varying_se)


def _cause(resampled: Ladder, method: str) -> str:
    texts = (text for one in resampled.scenarios for text in one.outputs[method].warnings.values())
    causes = Counter(text.partition(FAILURE)[2] for text in texts if FAILURE in text)
    return f", mostly with {causes.most_common(1)[0][0][:100].rstrip('.')}" if causes else ""
