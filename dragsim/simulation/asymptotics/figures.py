"""The figures of `asymptotics`: the ladder of sizes, and curves against a factor."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.special import ndtri

from dragsim.arrays import Floats, Indices
from dragsim.report.chart import (
    DARK,
    Axis,
    Chart,
    Look,
    Panel,
    Series,
    guide,
    size_axis,
)
from dragsim.report.display import METRICS
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.asymptotics.behaviour import Behaviour
from dragsim.simulation.asymptotics.laws import nearest_normal
from dragsim.simulation.asymptotics.rates import LARGEST
from dragsim.simulation.asymptotics.result import Asymptotics, Case
from dragsim.simulation.results.cells import written
from dragsim.simulation.results.figures import factor_axis, method_look, on_failures, plot_text

MAX_ROWS = 8
_MOST_SIZES = 5  # that get a quantile plot
_SHARES = np.linspace(0.01, 0.99, 50)


def varying(cases: Sequence[Case]) -> list[str]:
    """Return the factors that have more than one level."""
    return [name for name in cases[0].setting if len({one.setting.text(name) for one in cases}) > 1]


def case_in_words(case: Case, factors: Sequence[str], *, method: bool = True) -> str:
    """Return "ols, x, b = 2"."""
    component = f"component {case.component}" if isinstance(case.component, int) else case.component
    return ", ".join(
        filter(None, [case.method * method, component, written(case.setting, factors)])
    )


def moment(found: Behaviour, metric: str) -> Floats:
    """Return a scaled moment over n, and below it its Monte Carlo error."""
    scaled = found.scaled
    if metric == "bias2":
        return np.array([scaled.bias**2, 2 * np.abs(scaled.bias) * scaled.bias_se])
    return np.array([getattr(scaled, metric), getattr(scaled, f"{metric}_se")])


def _check_rows(count: int) -> None:
    if count > MAX_ROWS:
        message = f"the figure would have {count:,} rows of panels, above the limit of {MAX_ROWS}"
        raise InputValueError(None, f"{message}: choose some settings with at(), or fewer methods")


def _title(result: Asymptotics, what: str) -> str:
    first = result.cases[0].setting
    fixed = written(first, [name for name in first if name not in varying(result.cases)])
    reps = f"{len(result.simulation.scenarios[0].ids):,} replications at each n"
    return f"{what}\n{plot_text(fixed, reps, width=200)}"


def ladder_chart(result: Asymptotics) -> Chart:
    """Return a row for each case: the errors' size against n, and a quantile plot at each n."""
    _check_rows(len(result.cases))
    count = len(result.n)
    shown = np.unique(np.linspace(0, count - 1, min(count, _MOST_SIZES)).round().astype(int))
    panels = []
    for case in result.cases:
        name = plot_text(case_in_words(case, varying(result.cases)), width=28)
        panels += [_sizes_panel(case.found, name, shown), *_quantile_panels(case.found, shown)]
    what = "How the errors shrink, and their quantiles from 1% to 99% against the limit's"
    rings = on_failures(one.found.failed.max() for one in result.cases)
    columns = 1 + len(shown)
    size = (0.8 + 1.9 * columns, 0.9 + 2.1 * len(result.cases))
    return Chart(panels, columns, size, _title(result, what) + rings)


def _sizes_panel(one: Behaviour, name: str, shown: Indices) -> Panel:
    n, log = one.sizes.n, one.sizes.log
    known = np.isfinite(log)
    size = np.exp(log[known])
    se = size * one.sizes.se[known]
    marks = [Series(n[known], size, Look(DARK, line=None, marker="o"), se, one.failed[known])]
    rate = "no rate"
    if not np.isnan(one.rate):
        top = np.log(n[-LARGEST:])
        line = np.exp(log[-LARGEST:].mean() - one.rate * (top - top.mean()))
        marks.append(Series(n[-LARGEST:], line, Look(DARK, "fitted slope", width=1)))
        rate = f"slope {-one.rate:z.3f} ± {one.rate_se:.3f}"
    if one.scaling.is_claimed and known[-1]:
        claimed = size[-1] * one.scaling.factors[-1] / one.scaling.factors
        marks.append(Series(n, claimed, guide("claimed rate", "--")))
    y = Axis("size of the errors", ticks={})
    if known.any():
        y = Axis("size of the errors", is_log=True, reaches=[size.min() / 2, 2 * size.max()])
    return Panel(marks, size_axis(n[shown]), y, f"{name}\n{rate}")


def _quantile_panels(one: Behaviour, shown: Indices) -> Iterator[Panel]:
    claimed = None if one.law is None else one.law.quantiles(_SHARES)
    check = one.claimed_limit or one.normal
    for k in shown:
        marks = []
        if len(errors := one.errors[k]):
            centre, scale = nearest_normal(errors)
            x = centre + scale * ndtri(_SHARES) if claimed is None else claimed
            marks.append(Series(x[[0, -1]], x[[0, -1]], guide("equal quantiles")))
            marks.append(Series(x, np.quantile(errors, _SHARES), Look(DARK, line=None, marker=".")))
        gap = "" if np.isnan(check.gap[k]) else f"\ngap {check.gap[k]:.2f}"
        verdict = f": {check.verdict}" if gap and k == shown[-1] else ""
        yield Panel(
            marks,
            Axis("nearest normal" if claimed is None else "claimed limit"),
            Axis(f"error × {one.scaling.formula}" if k == shown[0] else "", group=one),
            f"n = {one.sizes.n[k]:,.0f}{gap}{verdict}",
        )


def curves_chart(result: Asymptotics, x: str, metrics: Sequence[str]) -> Chart:
    """Return the scaled moments at the largest n against a factor, in a row for each setting."""
    others = [name for name in varying(result.cases) if name != x]
    rows = defaultdict(list)
    for case in result.cases:
        rows[case_in_words(case, others, method=False)].append(case)
    _check_rows(len(rows))
    axis, places = factor_axis(x, {one.setting.text(x): one.setting[x] for one in result.cases})
    panels = []
    for (title, cases), metric in itertools.product(rows.items(), metrics):
        marks = []
        for name in result.methods:
            points = sorted(
                (
                    places[one.setting.text(x)],
                    *moment(one.found, metric)[:, -1],
                    one.found.failed[-1],
                )
                for one in cases
                if one.method == name
            )
            at, values, se, failed = np.transpose(points)
            marks.append(Series(at, values, method_look(result.methods, name), se, failed))
        least = None if metric == "bias" else 0
        y = Axis(f"scaled {METRICS[metric]}", limits=(least, None), group=metric)
        panels.append(Panel(marks, axis, y, plot_text(title)))
    by = " or ".join(dict.fromkeys(one.found.scaling.formula for one in result.cases))
    what = f"Errors times {by} at n = {result.n[-1]:,}, with bars of two Monte Carlo errors"
    rings = on_failures(one.found.failed[-1] for one in result.cases)
    size = (max(5.0, 2.9 * len(metrics)), 1.0 + 2.4 * len(rows))
    return Chart(panels, len(metrics), size, _title(result, what) + rings)
