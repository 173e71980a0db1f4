"""The figures of `asymptotics`: the ladder of sizes, and curves against a factor."""

from collections import defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import ndtri

from dragsim.arrays import Floats
from dragsim.report import style
from dragsim.report.display import METRICS
from dragsim.report.fitting import legend_below
from dragsim.report.view import Layout
from dragsim.runtime.errors import InputValueError
from dragsim.simulation.asymptotics.behaviour import Behaviour
from dragsim.simulation.asymptotics.laws import nearest_normal
from dragsim.simulation.asymptotics.rates import LARGEST
from dragsim.simulation.asymptotics.result import Asymptotics, Case
from dragsim.simulation.results.cells import written
from dragsim.simulation.results.figures import mark_failures, method_look, on_failures, plot_text
from dragsim.simulation.running.levels import is_real

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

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


class LadderFigure:
    """For each case a row: the errors' size against n, and a quantile plot at each n."""

    def __init__(self, result: Asymptotics) -> None:
        _check_rows(len(result.cases))
        self._result = result
        count = len(result.n)
        self._shown = np.unique(
            np.linspace(0, count - 1, min(count, _MOST_SIZES)).round().astype(int)
        )

    def layout(self) -> Layout:
        """Return the grid of panels."""
        rows, columns = len(self._result.cases), 1 + len(self._shown)
        return Layout(rows, columns, (0.8 + 1.9 * columns, 0.9 + 2.1 * rows))

    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw each row."""
        cases = self._result.cases
        for case, row in zip(
            cases, np.reshape(np.array(axes, object), (len(cases), -1)), strict=True
        ):
            self._draw_sizes(row[0], case)
            self._draw_quantiles(row[1:], case.found)

    def _draw_sizes(self, ax: "Axes", case: Case) -> None:
        from matplotlib.ticker import LogLocator

        one = case.found
        n, log = one.sizes.n, one.sizes.log
        known = np.isfinite(log)
        size = np.exp(log[known])
        ax.errorbar(n[known], size, 2 * size * one.sizes.se[known], fmt="o", color=style.DARK)
        mark_failures(ax, n[known], size, one.failed[known], style.DARK)
        rate = "no rate"
        if not np.isnan(one.rate):
            top = np.log(n[-LARGEST:])
            line = np.exp(log[-LARGEST:].mean() - one.rate * (top - top.mean()))
            ax.plot(n[-LARGEST:], line, color=style.DARK, linewidth=1, label="fitted slope")
            rate = f"slope {-one.rate:z.3f} ± {one.rate_se:.3f}"
        if one.scaling.is_claimed and known[-1]:
            claimed = size[-1] * one.scaling.factors[-1] / one.scaling.factors
            ax.plot(n, claimed, "--", color="0.55", linewidth=1, label="claimed rate", zorder=0)
        name = plot_text(case_in_words(case, varying(self._result.cases)), width=28)
        ax.set(xscale="log", xlabel="n", ylabel="size of the errors", title=f"{name}\n{rate}")
        ax.set(xlim=(n[0] / 1.4, n[-1] * 1.4))
        if known.any():
            ax.set_yscale("log")
            ax.set_ylim(
                min(ax.get_ylim()[0], size.min() / 2), max(ax.get_ylim()[1], 2 * size.max())
            )
            ax.yaxis.set_major_locator(LogLocator(subs=(1, 3) if np.ptp(log[known]) < 5 else (1,)))
            ax.yaxis.set_major_formatter("{x:g}")
        else:
            ax.set_yticks([])
        ends = n[self._shown]
        ax.set_xticks(ends, [f"{one:,.0f}" for one in ends], fontsize="small")
        ax.minorticks_off()

    def _draw_quantiles(self, axes: Sequence["Axes"], one: Behaviour) -> None:
        claimed = None if one.law is None else one.law.quantiles(_SHARES)
        for ax, k in zip(axes, self._shown, strict=True):
            errors = one.errors[k]
            check = one.claimed_limit or one.normal
            gap = "" if np.isnan(check.gap[k]) else f"\ngap {check.gap[k]:.2f}"
            verdict = f": {check.verdict}" if gap and ax is axes[-1] else ""
            ax.set_title(f"n = {self._result.n[k]:,}{gap}{verdict}")
            ax.set_xlabel("nearest normal" if claimed is None else "claimed limit")
            if ax is axes[0]:
                ax.set_ylabel(f"error × {one.scaling.formula}")
            if len(errors):
                centre, scale = nearest_normal(errors)
                x = centre + scale * ndtri(_SHARES) if claimed is None else claimed
                ax.plot(x[[0, -1]], x[[0, -1]], color="0.7", linewidth=0.8, label="equal quantiles")
                ax.plot(x, np.quantile(errors, _SHARES), ".", color=style.DARK, markersize=3)

    def decorate(self, figure: "Figure") -> None:
        """Add the title and the legend."""
        what = "How the errors shrink, and their quantiles from 1% to 99% against the limit's"
        rings = on_failures(one.found.failed.max() for one in self._result.cases)
        figure.suptitle(_title(self._result, what) + rings)
        drawn = {
            label: handle
            for ax in figure.axes
            for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
        }
        legend_below(figure, list(drawn.values()), list(drawn))


class CurvesFigure:
    """The scaled moments at the largest n against a factor, with a row for each other setting."""

    def __init__(self, result: Asymptotics, x: str, metrics: Sequence[str]) -> None:
        self._result = result
        self._x = x
        self._metrics = metrics
        others = [name for name in varying(result.cases) if name != x]
        self._rows = defaultdict(list)
        for case in result.cases:
            self._rows[case_in_words(case, others, method=False)].append(case)
        _check_rows(len(self._rows))

    def layout(self) -> Layout:
        """Return the grid of panels."""
        rows, columns = len(self._rows), len(self._metrics)
        return Layout(rows, columns, (max(5.0, 2.9 * columns), 1.0 + 2.4 * rows))

    def draw(self, axes: Sequence["Axes"]) -> None:
        """Draw a line for each method, with bars of two Monte Carlo errors."""
        panels = [(title, metric) for title in self._rows for metric in self._metrics]
        levels = {one.setting.text(self._x): one.setting[self._x] for one in self._result.cases}
        is_numeric = all(map(is_real, levels.values()))
        places = {text: float(levels[text]) if is_numeric else k for k, text in enumerate(levels)}
        for ax, (title, metric) in zip(axes, panels, strict=True):
            for name in self._result.methods:
                x, y, se, failed = np.transpose(
                    sorted(
                        (
                            places[one.setting.text(self._x)],
                            *moment(one.found, metric)[:, -1],
                            one.found.failed[-1],
                        )
                        for one in self._rows[title]
                        if one.method == name
                    )
                )
                look = method_look(self._result.methods, name)
                ax.errorbar(x, y, 2 * se, capsize=2, elinewidth=0.9, **look)
                mark_failures(ax, x, y, failed, look["color"])
            ax.set(
                title=plot_text(title),
                xlabel=plot_text(self._x),
                ylabel=f"scaled {METRICS[metric]}",
            )
            if not is_numeric:
                ax.set_xticks(range(len(levels)), [plot_text(text, width=14) for text in levels])
            if metric != "bias":
                ax.set_ylim(bottom=0)

    def decorate(self, figure: "Figure") -> None:
        """Add the title and the legend."""
        by = " or ".join(dict.fromkeys(one.found.scaling.formula for one in self._result.cases))
        what = (
            f"Errors times {by} at n = {self._result.n[-1]:,}, with bars of two Monte Carlo errors"
        )
        rings = on_failures(one.found.failed[-1] for one in self._result.cases)
        figure.suptitle(_title(self._result, what) + rings)
        legend_below(figure, *figure.axes[0].get_legend_handles_labels())
