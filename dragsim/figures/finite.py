"""Figures of the finite-sample experiment."""

from typing import TYPE_CHECKING

import numpy as np

from dragsim.figures.limit import pack, unpack
from dragsim.figures.recipe import Numbers, Recipe
from dragsim.report import style
from dragsim.report.display import Display
from dragsim.runtime.isolation import quiet
from dragsim.theory.finite.designs import DESIGNS
from dragsim.theory.finite.effective_rho import REFERENCES, effective_rho
from dragsim.theory.finite.run import finite_curves, sweep_finite
from dragsim.theory.finite.views.gaps import Gaps, draw_gaps, largest_gaps
from dragsim.theory.finite.views.words import run_settings
from dragsim.theory.limit.views import panels, words
from dragsim.traits import FOUR, TRAITS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_RHO = 0.3  # a large gain, so that the ways of missing it show
_TOLERANCE = 1e-6  # Newton's last step can differ between processors


def _observed() -> Numbers:
    result = finite_curves(rng=0)
    return {
        "theory": pack(result.theory),
        "observed": pack(result.observed),
        **run_settings(result),
    }


def _draw_observed(numbers: Numbers, figure: "Figure") -> None:
    theory = unpack(numbers["theory"])
    observed = unpack(numbers["observed"])
    where = (
        f"{words.whole_setting(observed.setting)}, n = {numbers['n']}, "
        f"N = {numbers['unlabeled']:,}, effective ρ = {theory.rho:.2f}"
    )
    row = panels.Row(theory, observed, where)
    panels.draw_row(list(figure.subplots(1, 3)), row, Display())
    title = (
        f"The real procedure: {numbers['design']} design, {numbers['threshold']} threshold.  "
        f"Lines: closed forms.  Points: {numbers['reps']:,} replications."
    )
    panels.decorate(figure, title, row, Display())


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


def _draw_gaps(numbers: Numbers, figure: "Figure") -> None:
    n = numbers["n"]
    axes = figure.subplots(1, 2, sharey=True)
    for ax, (design, gaps) in zip(axes, numbers["gaps"].items(), strict=True):
        draw_gaps(ax, n, Gaps({name: gaps[name] for name in FOUR}, gaps["noise"]), TRAITS)
        ax.set_title(f"{design} design")
    axes[0].set_ylabel("largest gap in MSE over b")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    figure.suptitle(
        f"Distance from the closed forms.  ρ = {numbers['rho']}, c = 1.96 (oracle), N = 10 n, "
        f"{numbers['bags']} bags, {numbers['reps']:,} replications."
    )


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


def _draw_references(numbers: Numbers, figure: "Figure") -> None:
    ax = figure.subplots()
    at = numbers["simulated_at"]
    looks = {"unlabeled": ("#882255", "-", "o"), "pooled": (style.DARK, "--", "s")}
    for reference, found in numbers["references"].items():
        colour, line, marker = looks[reference]
        ax.semilogx(numbers["theory_at"], found["theory"], line, color=colour, label=reference)
        bars = 2 * np.array(found["se"])
        ax.errorbar(at, found["v2"], bars, fmt=marker, color=colour, markerfacecolor="white")
    for level, label in ((1, "no gain"), (numbers["rho"], "ρ of eq. 7")):
        ax.axhline(level, color="0.6", linewidth=0.7)
        ax.text(
            1, level, label, transform=ax.get_yaxis_transform(), ha="right", va="top", color="0.3"
        )
    ax.set(xlabel="N / n", ylabel="effective ρ", ylim=(0, None))
    ax.set_xticks(at, [f"{ratio:g}" for ratio in at])
    ax.set_xticks([], minor=True)
    ax.legend(title="reference", loc="upper right")
    ax.set_title(
        f"Uniform design, ρ = {numbers['rho']}, n = {numbers['n']}.\n"
        f"Lines: theory.  Points: {numbers['reps']:,} replications, ± 2 s.e."
    )


RECIPES = (
    Recipe("finite", _observed, _draw_observed, panels.layout(1).size, _TOLERANCE),
    Recipe("convergence", _gaps, _draw_gaps, (7.5, 3.4), _TOLERANCE),
    Recipe("effective_rho", _references, _draw_references, (4.8, 3.6), _TOLERANCE),
)
