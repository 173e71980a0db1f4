"""The distance of a run's MSE from the closed forms, drawn against n."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from dragsim.methods import METHODS
from dragsim.theory.finite.result import FiniteResult

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def largest_gaps(runs: Sequence[FiniteResult]) -> dict[str, list[float]]:
    """Return each method's largest gap over b in each run, and as "noise" twice the largest s.e."""
    gaps = {
        name: [float(np.abs(run.observed[name].mse - run.theory[name].mse).max()) for run in runs]
        for name in runs[0].observed
    }
    return gaps | {"noise": [2 * run.largest_se for run in runs]}


def draw_gaps(ax: "Axes", n: Sequence[int], gaps: Mapping[str, Sequence[float]]) -> None:
    """Draw what `largest_gaps` found, above the band that chance explains."""
    for name in filter(METHODS.__contains__, gaps):
        ax.plot(n, gaps[name], marker=METHODS[name].marker, **METHODS[name].line())
    ax.set_xscale("log")
    if min(map(min, gaps.values())) > 0:
        ax.set_yscale("log")
    ax.fill_between(n, 0, gaps["noise"], color="0.9", label="within 2 s.e.")
    ax.set_xlabel("n")
    ax.set_xticks(n, map(str, n))
    ax.set_xticks([], minor=True)
