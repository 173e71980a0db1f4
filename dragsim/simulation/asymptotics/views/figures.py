"""The figures of `asymptotics` that have a row for each case, and a panel for each size."""

from collections.abc import Iterator, Sequence

import numpy as np

from dragsim.arrays import Floats, Indices
from dragsim.report.chart import (
    DARK,
    LIGHT,
    Axis,
    Bars,
    Chart,
    Crossline,
    Look,
    Mark,
    Panel,
    Series,
    beside,
    guide,
    size_axis,
    spikes,
)
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.asymptotics.behaviour import Behaviour, LawComparison
from dragsim.simulation.asymptotics.laws import ClaimedLaw, Values
from dragsim.simulation.asymptotics.rates import LARGEST, Sizes
from dragsim.simulation.asymptotics.result import Asymptotics
from dragsim.simulation.asymptotics.verdicts import Check
from dragsim.simulation.results.cells import written
from dragsim.simulation.results.figures import on_failures, plot_text

MAX_ROWS = 8
_MOST_SIZES = 5  # that get a panel
_SHARES = np.linspace(0.01, 0.99, 50)
_MOST_BINS = 40
_LEAST_ATOM = 0.015  # of a limit, to be drawn as a spike
_LEAST_OWN_ATOM = 0.1  # of the simulated values alone; a fine lattice is left to the bars
_LIMIT = "#D55E00"
_POINTS = Look(DARK, line=None, marker="o")


def check_rows(count: int) -> None:
    """Refuse a figure that is too tall to read."""
    if count > MAX_ROWS:
        message = f"the figure would have {count:,} rows of panels, above the limit of {MAX_ROWS}"
        advice = "choose some settings with at(), or some methods and components with `only`"
        raise InputValueError(None, f"{message}: {advice}")


def title_of(result: Asymptotics, what: str) -> str:
    """Return what is shown, over the factors that do not vary and the replications."""
    first = result.cases[0].setting
    fixed = written(first, [name for name in first if name not in result.varying])
    reps = f"{len(result.simulation.scenarios[0].ids):,} replications at each n"
    return "\n".join([what, plot_text(fixed, reps, width=200), *map(_unbroken, result.caveats)])


def _unbroken(text: str) -> str:
    return plot_text(text, width=200)


def _shown(result: Asymptotics) -> Indices:
    count = len(result.n)
    return np.unique(np.linspace(0, count - 1, min(count, _MOST_SIZES)).round().astype(int))


def _chart(result: Asymptotics, rows: Sequence[Sequence[Panel]], what: str) -> Chart:
    if not rows:
        raise InputValueError("limit", "limit is claimed for nothing here, so there is no figure")
    rings = on_failures(one.found.failed.max() for one in result.cases)
    title = title_of(result, what) + rings.replace("Ringed points", "All panels")
    size = (0.8 + 1.9 * len(rows[0]), 1.0 + 2.2 * len(rows))
    return Chart([panel for row in rows for panel in row], len(rows[0]), size, title)


def _size_title(n: int, check: Check, k: int) -> str:
    gap = "" if np.isnan(check.gap[k]) else f"\ngap {check.gap[k]:.2f}"
    return f"n = {n:,}{gap}" + (f": {check.verdict}" if gap and k == len(check.gap) - 1 else "")


def ladder_chart(result: Asymptotics) -> Chart:
    """Return a row for each case: its course over n, and a quantile plot at each n."""
    check_rows(len(result.cases))
    shown, n = _shown(result), np.array(result.n, dtype=float)
    x = size_axis(n[shown])
    rows = []
    for case in (one for one in result.cases if one.found.comparisons):
        one, name = case.found, plot_text(result.case_in_words(case), width=28)
        first = (
            _sizes_panel(one, one.sizes, x, name) if one.sizes else _tests_panel(one, n, x, name)
        )
        row = [first, *_quantile_panels(next(iter(one.comparisons.values())), result.n, shown)]
        for title, check in {"studentised": one.studentised, "bootstrap": one.bootstrap}.items():
            if check:
                row.append(_coverage_panel(title, check, n, x, result.simulation.level))
            elif any(getattr(other.found, title) for other in result.cases):
                row.append(Panel([], Axis(ticks={}), Axis(ticks={}), f"{title}\nnot checked"))
        rows.append(row)
    what = "How the errors shrink" if result.cases[0].found.sizes else "How often the test rejects"
    return _chart(result, rows, f"{what}, and the quantiles from 1% to 99% against the limit's")


def _sizes_panel(one: Behaviour, sizes: Sizes, x: Axis, name: str) -> Panel:
    n, known = sizes.n, np.isfinite(sizes.log)
    size = np.exp(sizes.log[known])
    marks = [Series(n[known], size, _POINTS, size * sizes.se[known], one.failed[known])]
    rate = "no rate"
    if not np.isnan(one.rate):
        top = np.log(n[-LARGEST:])
        line = np.exp(sizes.log[-LARGEST:].mean() - one.rate * (top - top.mean()))
        marks.append(Series(n[-LARGEST:], line, Look(DARK, "fitted rate", width=1)))
        rate = f"rate {one.rate:z.3f} ± {one.rate_se:.3f}"
    if one.scaling and one.scaling.is_claimed and known[-1]:
        claimed = size[-1] * one.scaling.factors[-1] / one.scaling.factors
        marks.append(Series(n, claimed, guide("claimed rate", "--")))
    y = Axis("size of the errors", ticks={})
    if known.any():
        y = Axis("size of the errors", is_log=True, reaches=[size.min() / 2, 2 * size.max()])
    return Panel(marks, x, y, f"{name}\n{rate}")


def _tests_panel(one: Behaviour, n: Floats, x: Axis, name: str) -> Panel:
    check = one.claimed_limit
    assert check and check.rejection and check.rejection_se  # noqa: PT018
    marks: list[Mark] = []
    for (level, rates), marker in zip(check.rejection.items(), "os^", strict=True):
        look = Look(DARK, f"test at {level:.0%}", marker=marker, width=1)
        marks += [Crossline(level), Series(n, rates, look, check.rejection_se[level], one.failed)]
    return Panel(
        marks, x, Axis("rejection rate", limits=(0, None), group="test", always=True), name
    )


def _coverage_panel(title: str, check: Check, n: Floats, x: Axis, level: float) -> Panel:
    assert check.coverage is not None
    marks: list[Mark] = [Crossline(level)]
    if (other := check.percentile_coverage) is None:
        own = Look(DARK, "the method's own interval", marker="D", width=1)
        marks.append(Series(n, check.coverage, own, check.coverage_se))
    else:
        basic = Look(DARK, "basic interval", marker="s", width=1)
        percentile = Look(_LIMIT, "percentile interval", "--", "^", width=1)
        marks.append(Series(beside(n, 0, 2), check.coverage, basic, check.coverage_se))
        marks.append(Series(beside(n, 1, 2), other, percentile, check.percentile_coverage_se))
    gap = "" if np.isnan(check.gap[-1]) else f", gap {check.gap[-1]:.2f}"
    y = Axis(
        f"coverage, of {100 * level:g}%", reaches=[1, 2 * level - 1], group="covers", always=True
    )
    return Panel(marks, x, y, f"{title}{gap}\n{check.verdict}")


def _quantile_panels(one: LawComparison, n: Sequence[int], shown: Indices) -> Iterator[Panel]:
    quantiles = {law: law.quantiles(_SHARES) for law in {one.laws[k] for k in shown} if law}
    for k in shown:
        marks = []
        if len(values := one.values[k].known) and (law := one.laws[k]):
            x = quantiles[law]
            y = np.quantile(values, _SHARES, method="inverted_cdf")  # some may be infinite
            marks.append(Series(x[[0, -1]], x[[0, -1]], guide("equal quantiles")))
            marks.append(Series(x, y, Look(DARK, line=None, marker=".")))
        y_axis = Axis(one.what if k == shown[0] else "", group=one)
        yield Panel(marks, Axis(one.against, steps=4), y_axis, _size_title(n[k], one.check, k))


def density_chart(result: Asymptotics) -> Chart:
    """Return a row for each claimed limit and studentised error; or else for the nearest normal."""
    compared = [
        (case, one)
        for case in result.cases
        for name, one in case.found.comparisons.items()
        if name != "normal" or len(case.found.comparisons) == 1
    ]
    check_rows(len(compared))
    shown = _shown(result)
    rows = []
    for case, one in compared:
        name = plot_text(result.case_in_words(case), width=24)
        quantiles = {law: law.quantiles(_SHARES) for law in {one.laws[k] for k in shown} if law}
        row = []
        for k in shown:
            law = one.laws[k]
            marks = _densities(one.values[k], law, quantiles[law]) if law else []
            y = Axis(f"density, for\n{name}" if k == shown[0] else "", limits=(0, None), group=one)
            row.append(
                Panel(
                    marks,
                    Axis(f"{one.what}\nagainst {one.against}", group=one, steps=4),
                    y,
                    _size_title(result.n[k], one.check, k),
                )
            )
        rows.append(row)
    what = "The simulated law at each n, over its limit"
    return _chart(result, rows, what)


def _densities(values: Values, law: ClaimedLaw, quantiles: Floats) -> list[Mark]:
    """Return a histogram, the law's mean density in the same bins, and the atoms of both."""
    x = values.known
    if not len(x):
        return []
    is_known = ~np.isnan(values.x)
    low, high = (end[is_known] for end in values.ends())
    candidates = np.unique(quantiles)
    below, above = map(law.cdf, Values(candidates).ends())
    theirs = {at: p for at, p in zip(candidates, above - below, strict=True) if p >= _LEAST_ATOM}
    own = np.quantile(x, _SHARES, method="inverted_cdf")
    ours = {}
    is_spread = np.ones(len(x), dtype=bool)
    for at in dict.fromkeys([*theirs, *own[np.isfinite(own)]]):
        is_at = is_spread & (low <= at) & (at <= high)
        if at in theirs or is_at.mean() >= _LEAST_OWN_ATOM:
            ours[at] = is_at.mean()
            is_spread &= ~is_at

    # From 1% to 99% of both, and a little beyond; but a heavy tail must not squeeze the middle.
    both = np.array([quantiles, np.clip(own, -1e300, 1e300)])
    inner = both[:, 5].min(), both[:, -6].max()
    reach = 2 * (inner[1] - inner[0]) or np.inf
    ends = max(both.min(), inner[0] - reach), min(both.max(), inner[1] + reach)
    margin = 0.1 * (ends[1] - ends[0]) or 1.0
    edges = np.linspace(ends[0] - margin, ends[1] + margin, min(_MOST_BINS, 5 + len(x) // 25) + 1)
    centres, width = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    heights = np.histogram(x[is_spread], edges)[0] / (len(x) * width)
    in_atoms = np.histogram(list(theirs), edges, weights=list(theirs.values()))[0]
    density = np.maximum(np.diff(law.cdf(edges)) - in_atoms, 0) / width

    marks: list[Mark] = [
        Bars(centres, heights, Look(LIGHT, "simulated"), thickness=width, is_upright=True)
    ]
    if sum(theirs.values()) < 0.9:
        marks.append(Series(centres, density, Look(_LIMIT, "limit")))
    if ours:
        marks += spikes(ours, Look(DARK, "simulated probability of a single value"))
    if theirs:
        heads = Look(_LIMIT, "the same, in the limit", None, "x")
        marks.append(Series(list(theirs), list(theirs.values()), heads))
    return marks
