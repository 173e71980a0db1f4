"""The distance of a run's MSE from the closed forms, drawn against n."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from dragsim.report.chart import Axis, Look, Panel, Series, Shade, size_axis
from dragsim.theory.finite.result import FiniteResult
from dragsim.traits import Traits


class Gaps(NamedTuple):
    """For each run: each method's largest gap over b, and twice the largest standard error."""

    by_method: Mapping[str, Sequence[float]]
    noise: Sequence[float]


def largest_gaps(runs: Sequence[FiniteResult]) -> Gaps:
    """Measure some runs."""
    gaps = {
        name: [float(np.abs(run.observed[name].mse - run.theory[name].mse).max()) for run in runs]
        for name in runs[0].observed
    }
    return Gaps(gaps, [2 * run.largest_se for run in runs])


def gaps_panel(n: Sequence[int], gaps: Gaps, traits: Mapping[str, Traits], title: str) -> Panel:
    """Show what `largest_gaps` found, above the band that chance explains."""
    lines = [Series(n, values, traits[name].look()) for name, values in gaps.by_method.items()]
    chance = Shade(n, 0, gaps.noise, Look("0.5", "within 2 s.e."))
    are_positive = min(map(min, [*gaps.by_method.values(), gaps.noise])) > 0
    y = Axis("largest gap in MSE", is_log=are_positive, group=("gap", are_positive))
    return Panel([*lines, chance], size_axis(n), y, title)
