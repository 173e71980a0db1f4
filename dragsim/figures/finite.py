"""Figures of the finite-sample experiment."""

import numpy as np

from dragsim.figures.limit import pack, unpack
from dragsim.figures.recipe import Numbers, Recipe
from dragsim.report.chart import DARK, Axis, Chart, Crossline, Look, Mark, Panel, Series, guide
from dragsim.report.display import Display
from dragsim.runtime.isolation import quiet
from dragsim.theory.finite.designs import DESIGNS
from dragsim.theory.finite.effective_rho import REFERENCES, effective_rho
from dragsim.theory.finite.run import finite_curves, sweep_finite
from dragsim.theory.finite.views.gaps import Gaps, gaps_panel, largest_gaps
from dragsim.theory.finite.views.words import run_settings
from dragsim.theory.limit.views import panels, words
from dragsim.traits import FOUR, TRAITS

_RHO = 0.3  # a large gain, so that the ways of missing it show
_TOLERANCE = 1e-6  # Newton's last step can differ between processors


def _observed() -> Numbers:
    result = finite_curves(rng=0)
    return {
        "theory": pack(result.theory),
        "observed": pack(result.observed),
        **run_settings(result),
    }


def _observed_chart(numbers: Numbers) -> Chart:
    theory = unpack(numbers["theory"])
    observed = unpack(numbers["observed"])
    where = (
        f"{words.whole_setting(observed.setting)}, n = {numbers['n']}, "
        f"N = {numbers['unlabeled']:,}, effective ρ = {theory.rho:.2f}"
    )
    title = (
        f"The real procedure: {numbers['design']} design, {numbers['threshold']} threshold.  "
        f"Lines: closed forms.  Points: {numbers['reps']:,} replications."
    )
    return panels.chart_of([panels.Row(theory, observed, where)], title, Display())


def _gaps() -> Numbers:
    sizes = [25, 50, 100, 200, 400, 800, 1600]
    reps = 10_000
    bags = 25
    gaps: Numbers = {}
    for design in DESIGNS:
        runs = sweep_finite(
            _RHO, b=np.arange(21) / 4, n=sizes, reps=reps, bags=bags, design=design, rng=0
        ).runs
        found = largest_gaps(runs)
        gaps[design] = {**found.by_method, "noise": found.noise}
    return {"rho": _RHO, "n": sizes, "reps": reps, "bags": bags, "gaps": gaps}


def _gaps_chart(numbers: Numbers) -> Chart:
    by_design = [
        gaps_panel(
            numbers["n"],
            Gaps({name: gaps[name] for name in FOUR}, gaps["noise"]),
            TRAITS,
            f"{design} design",
        )
        for design, gaps in numbers["gaps"].items()
    ]
    title = (
        f"Distance from the closed forms.  ρ = {numbers['rho']}, c = 1.96 (oracle), N = 10 n, "
        f"{numbers['bags']} bags, {numbers['reps']:,} replications."
    )
    return Chart(by_design, 2, (7.5, 3.4), title)


def _references() -> Numbers:
    n = 400
    reps = 12_000
    sizes = [200, 400, 800, 1600, 4000]
    dense = np.geomspace(180, 4400, 60).round().astype(int)
    found: Numbers = {}
    for reference in REFERENCES:
        with quiet():  # N ≤ n is the point
            runs = sweep_finite(
                _RHO, b=0, n=n, unlabeled=sizes, reps=reps, bags=1, reference=reference, rng=0
            ).runs
        found[reference] = {
            "theory": [effective_rho(1 - _RHO, n, size, reference) for size in dense],
            "v2": [run.v2.value for run in runs],
            "se": [run.v2.se for run in runs],
        }
    ratios = {"simulated_at": np.divide(sizes, n), "theory_at": dense / n}
    return {"rho": _RHO, "n": n, "reps": reps, **ratios, "references": found}


def _references_chart(numbers: Numbers) -> Chart:
    at = numbers["simulated_at"]
    looks = {
        "unlabeled": Look("#882255", "unlabelled reference", "-", "o"),
        "pooled": Look(DARK, "pooled reference", "--", "s"),
    }
    marks: list[Mark] = []
    for reference, found in numbers["references"].items():
        look = looks[reference]
        marks.append(Series(numbers["theory_at"], found["theory"], look.as_line()))
        marks.append(Series(at, found["v2"], look.as_points(is_hollow=True), found["se"]))
    marks += [Crossline(1, guide("no gain")), Crossline(numbers["rho"], guide("ρ of eq. 7", ":"))]
    x = Axis("N / n", is_log=True, ticks={ratio: f"{ratio:g}" for ratio in at})
    title = (
        f"Uniform design, ρ = {numbers['rho']}, n = {numbers['n']}.\n"
        f"Lines: theory.  Points: {numbers['reps']:,} replications, ± 2 s.e."
    )
    return Chart([Panel(marks, x, Axis("effective ρ", limits=(0, None)))], 1, (4.8, 3.9), title)


RECIPES = (
    Recipe("finite", _observed, _observed_chart, _TOLERANCE),
    Recipe("convergence", _gaps, _gaps_chart, _TOLERANCE),
    Recipe("effective_rho", _references, _references_chart, _TOLERANCE),
)
