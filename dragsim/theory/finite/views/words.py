"""A finite-sample run's settings and verdicts, in words."""

import itertools
import math
from collections.abc import Sequence

import numpy as np

from dragsim.report.difference import CLEAR
from dragsim.report.display import METRICS
from dragsim.report.view import Record
from dragsim.report.words import counted, decimals_for, listed, with_error
from dragsim.theory.finite.experiment import BagPlan
from dragsim.theory.finite.result import FiniteResult
from dragsim.theory.limit.montecarlo.agreement import LEAST_DRAWS
from dragsim.theory.limit.views import words
from dragsim.traits import TRAITS

_OUTCOMES = {"wins": -1, "loses": 1, "undecided": 0}


def run_settings(run: FiniteResult) -> Record:
    """Return the settings that a finite-sample run has beyond those of the limit."""
    names = ("n", "unlabeled", "reps", "design", "degree", "reference", "threshold", "seed")
    return {name: getattr(run, name) for name in names}


def label(run: FiniteResult, method: str) -> str:
    """Return a method's name as it is printed."""
    return run.observed.setting.traits[method].label


def where(run: FiniteResult) -> str:
    """Describe what a sweep varies."""
    return f"{words.swept_part(run.observed.setting)}, n = {run.n:,}, N = {run.unlabeled:,}"


def design(run: FiniteResult) -> str:
    """Describe the data and the test."""
    fixed = words.fixed_part(run.observed.setting)
    return f"{run.design} design, {fixed}, {run.threshold} threshold"


def procedure(runs: Sequence[FiniteResult]) -> str:
    """Describe all that some runs share."""
    run = runs[0]
    size = f"{run.reps:,} replications"
    if len({one.reps for one in runs}) > 1:
        size = f"replications up to a standard error of {run.target_se:g}"
    return f"{design(run)}, degree {run.degree}, {run.reference} reference; {size}, seed {run.seed}"


def compared_pairs(run: FiniteResult) -> list[tuple[str, str]]:
    """Pair each method with the one that it should improve on, dragging first; or else all."""
    names = run.observed.methods
    traits = run.observed.setting.traits
    pairs = [(name, str(one.extends)) for name, one in traits.items() if one.extends in names]
    pairs = pairs or list(itertools.combinations(names, 2))
    return sorted(pairs, key=lambda pair: pair[0] != "dragging")


def outcomes(run: FiniteResult, method: str, over: str) -> dict[str, list[tuple[float, float]]]:
    """Return the stretches of the grid on which a method wins, loses, or is undecided."""
    b, first = np.unique(run.observed.b, return_index=True)
    gap = run.difference(method, over)
    rounding = 1e-12 * run.observed[method].mse
    clear = (np.abs(gap.value) > CLEAR * gap.se + rounding) & (run.reps >= LEAST_DRAWS)
    signs = np.where(clear, np.sign(gap.value), 0)[first]
    starts = np.flatnonzero(np.diff(signs, prepend=2))
    ends = np.append(starts[1:], b.size) - 1
    return {
        name: [
            (float(b[i]), float(b[j]))
            for i, j in zip(starts, ends, strict=True)
            if signs[i] == sign
        ]
        for name, sign in _OUTCOMES.items()
    }


def outcome_line(run: FiniteResult, method: str, over: str) -> str:
    """Say where one method's MSE is below another's, above it, or too close to tell."""
    found = {name: ends for name, ends in outcomes(run, method, over).items() if ends}
    verbs = {"wins": "wins", "loses": "loses", "undecided": "cannot be told apart"}
    parts = []
    for name, stretches in found.items():
        places = [f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in stretches]
        place = f"b = {listed(places, 6)}"
        if len(found) == 1 and run.observed.b.size > 1:
            place = "any b" if name == "undecided" else "every b"
        parts.append(f"{verbs[name]} at {place}")
    ours = label(run, method)
    if method in TRAITS:  # a user's name keeps its letters
        ours = ours[0].upper() + ours[1:]
    return f"{ours} against {label(run, over)}: {'; '.join(parts)}."


def pairing_line(run: FiniteResult) -> str:
    """Say what counts as a win, and which standard errors decide it."""
    line = f"A win is an MSE that is lower by more than {CLEAR}"
    if run.difference(*compared_pairs(run)[0]).paired:
        return f"{line} paired s.e., on this grid."
    return (
        f"{line} s.e., on this grid. The store's units of format 1 lack the sums for paired "
        "errors, so these are conservative: the sum of both methods' own. A new store gives "
        "sharper ones."
    )


def agreement_line(run: FiniteResult) -> str:
    """Give the largest gap from the theory as the table has it, and what the run could miss."""
    gaps = run.agreement
    if math.isinf(gaps.limit):
        return f"{run.reps} replications are too few to compare with the theory."
    widest = gaps.widest
    size = with_error(widest.gap, widest.se, max(3, decimals_for(widest.se) - 1))
    place = f"{METRICS[widest.metric]} of {label(run, widest.method)} at b = {widest.b:g}"
    largest = f"{widest.size:.1f} s.e. ({place}: {size})"
    chance = f"chance allows {gaps.limit:.1f}"
    missed = f"A gap in MSE of up to {gaps.could_miss:.2g} could have been missed."
    if not gaps.within_error:
        gap = run.mse_gap
        return (
            f"The gaps from the theory exceed Monte Carlo error: up to {largest}, where {chance}. "
            f"The largest in MSE is {with_error(gap.value, gap.se)} "
            f"({label(run, gap.method)}, b = {gap.b:g})."
        )
    if widest.size > gaps.limit:
        return (
            f"The largest gap from the theory is {largest}, where {chance}. But a standard error "
            "is too small when few replications cross the threshold: allowing for two more "
            f"crossings leaves {gaps.largest:.1f}. More `reps` would settle it. {missed}"
        )
    return f"The gaps from the theory are within Monte Carlo error: at most {largest}. {missed}"


def mishap_lines(run: FiniteResult) -> list[str]:
    """Say how often the procedure could not do as it should."""
    setting = run.observed.setting
    lines = []
    if run.failures:
        lines.append(
            f"Eq. 2 had no solution in {run.failures:,} of {run.reps:,} replications. They used "
            "uniform weights, and are included."
        )
    if run.bag_failures:
        refitted = [name for name, one in setting.traits.items() if one.refits_weights]
        bags = run.reps * sum(
            plan.bags for plan in {BagPlan.of(setting.of(name), run.n) for name in refitted}
        )
        lines.append(
            f"Eq. 2 had no solution in {run.bag_failures:,} of dragging-refit's {bags:,} bags. "
            "They used uniform weights."
        )
    dragged = [setting.of(name) for name, one in setting.traits.items() if one.draws_by_weights]
    if run.capped and not all(one.replace for one in dragged):
        lines.append(
            f"In {counted(run.capped, 'replication')}, some weight asked for a chance above 1 of "
            "being in a bag, so dragging got only part of its correction."
        )
    return lines


def target_lines(run: FiniteResult) -> list[str]:
    """Say how many replications the target took, if there was one."""
    if run.target_se is None:
        return []
    verb = "reached" if run.largest_se <= run.target_se else "had not reached"
    return [
        f"The MSEs' standard errors {verb} {run.target_se:g} after {run.reps:,} replications: the "
        f"largest is {run.largest_se:.3g}."
    ]


def skew_lines(run: FiniteResult) -> list[str]:
    """Warn that a grid of one sign tells nothing of the other, for a skewed design."""
    b = run.observed.b
    if run.is_symmetric or b.min() < 0 < b.max() or not b.any():
        return []
    lacking = "negative" if b.max() > 0 else "positive"
    return [
        "This design is skewed, so at finite n the curves are not symmetric in b, and another "
        f"method may win at {lacking} b: add such values to `b`."
    ]
