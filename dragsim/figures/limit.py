"""Figures of the limit experiment."""

from typing import TYPE_CHECKING

import numpy as np

from dragsim import defaults
from dragsim.arrays import Floats
from dragsim.figures.recipe import Numbers, Recipe
from dragsim.methods import chosen_methods
from dragsim.report import style
from dragsim.report.chart import Axis, Chart, Crossline, Look, Mark, Panel, Series
from dragsim.theory.limit.curves import Curves
from dragsim.theory.limit.exact import exact_curves
from dragsim.theory.limit.moments import Moments
from dragsim.theory.limit.rules.paper import g, g_bagged
from dragsim.theory.limit.setting import Setting
from dragsim.theory.limit.sweep import Sweep, sweep_curves
from dragsim.theory.limit.views.sweep import SweepView
from dragsim.traits import TRAITS

if TYPE_CHECKING:
    from matplotlib.figure import Figure


_STORED = ("rho", "c", "x", "bags", "bag_fraction")  # of a setting, beside a picture


def pack(curves: Curves) -> Numbers:
    """Return the numbers that `unpack` turns back into curves."""
    return {
        "engine": curves.engine,
        "setting": {name: getattr(curves.setting, name) for name in _STORED},
        "b": curves.b,
        "moments": {name: vars(curves[name]) for name in curves},
        "draws": curves.draws,
        "seed": curves.seed,
    }


def unpack(numbers: Numbers) -> Curves:
    """Rebuild curves, so that a picture is drawn from what is stored beside it."""
    moments = {
        name: Moments(**{key: np.array(values) for key, values in columns.items()})
        for name, columns in numbers["moments"].items()
    }
    setting = Setting(**numbers["setting"], methods=chosen_methods(list(moments)))
    b = np.array(numbers["b"])
    return Curves(numbers["engine"], setting, b, moments, numbers["draws"], numbers["seed"])


def _figure1() -> Numbers:
    sweep = sweep_curves(rng=0)
    return {"exact": pack(sweep.exact[0]), "mc": pack(sweep.mc[0])}


def _figure1_chart(numbers: Numbers) -> Chart:
    sweep = Sweep(exact=(unpack(numbers["exact"]),), mc=(unpack(numbers["mc"]),), agreement=())
    return SweepView(sweep).chart()


def _predictors() -> Numbers:
    z = np.arange(-250, 251) / 50
    return {"c": defaults.C, "z": z, "g": g(z), "g_bagged": g_bagged(z)}


def _predictors_chart(numbers: Numbers) -> Chart:
    z = numbers["z"]
    marks = [
        Series(z, z, Look("0.85", width=0.7)),
        Series(z, numbers["g"], TRAITS["base"].look("$g$, eq. 8").as_line()),
        Series(z, numbers["g_bagged"], TRAITS["bagging"].look("$g_B$, eq. 9").as_line()),
    ]
    title = f"Bagging smooths the threshold (c = {numbers['c']})"
    return Chart([Panel(marks, Axis("z"), Axis("predictor"), title)], 1, (4.2, 3.4))


def _losses() -> Numbers:
    b = np.arange(81) / 10
    c = np.arange(61) / 10
    ratios = {}
    for rho in (0.3, 0.8):
        rows = [exact_curves(rho, one, b, methods=["bagging", "dragging"]) for one in c]
        ratios[str(rho)] = np.round([row["dragging"].mse / row["bagging"].mse for row in rows], 10)
    return {"b": b, "c": c, "ratios": ratios}


def _draw_losses(numbers: Numbers) -> "Figure":
    from matplotlib import colormaps

    b = numbers["b"]
    c = numbers["c"]
    gains = [0, 0.2, 0.4, 0.6, 0.7, 0.8, 0.9]
    losses = [1, 1.02, 1.05, 1.12]
    colours = [
        *colormaps["Blues"](np.linspace(0.9, 0.1, len(gains))),
        *colormaps["Oranges"](np.linspace(0.25, 0.7, len(losses) - 1)),
    ]
    figure = style.new_figure((7.5, 3.4))
    axes = figure.subplots(1, 2, sharey=True)
    for ax, (rho, ratio) in zip(axes, numbers["ratios"].items(), strict=True):
        filled = ax.contourf(b, c, ratio, levels=gains + losses, colors=colours)
        ax.contour(b, c, ratio, levels=[1], colors="black", linewidths=1)
        ax.axhline(defaults.C, color="black", linestyle=":", linewidth=0.8)
        ax.set(xlabel="b", title=f"ρ = {rho}")
    axes[0].set_ylabel("c")
    figure.colorbar(filled, ax=axes, ticks=gains + losses, label="MSE of dragging / MSE of bagging")
    figure.suptitle(f"Dragging loses to bagging inside the solid line.  Dotted: c = {defaults.C}.")
    return figure


_RIVALS = {  # each is a method, and the standard error of its test
    "dragging": ("dragging", "plain"),
    "refit, the paper's test": ("dragging-refit", "plain"),
    "refit, own-error test": ("dragging-refit", "own"),
}


def _own_error() -> Numbers:
    example_rho = 0.3
    example_c = 4.0
    b = np.arange(181) / 20
    rhos = [0.02, 0.1, 0.3, 0.5, 0.8, 0.99]
    thresholds = np.arange(2, 29) / 4

    def mse(method: str, test_se: str, rho: float, c: float) -> Floats:
        return exact_curves(rho, c, b, methods=method, test_se=test_se)[method].mse

    def worst_ratio(rival: tuple[str, str], c: float) -> float:
        bagging = mse("bagging", "plain", 1, c)
        return max(float(np.max(mse(*rival, rho, c) / bagging)) for rho in rhos)

    return {
        "rho": example_rho,
        "c": example_c,
        "b": b,
        "rhos": rhos,
        "thresholds": thresholds,
        "bagging": mse("bagging", "plain", example_rho, example_c),
        "mse": {label: mse(*rival, example_rho, example_c) for label, rival in _RIVALS.items()},
        "worst": {
            label: [worst_ratio(rival, c) for c in thresholds] for label, rival in _RIVALS.items()
        },
    }


def _own_error_chart(numbers: Numbers) -> Chart:
    b, rhos = numbers["b"], numbers["rhos"]
    bagging = TRAITS["bagging"].curve()
    left: list[Mark] = [Series(b, numbers["bagging"], bagging)]
    right: list[Mark] = [Crossline(1, bagging)]
    for label, (method, test_se) in _RIVALS.items():
        look = TRAITS[method].look(label)
        for marks, x, y in (
            (left, b, numbers["mse"][label]),
            (right, numbers["thresholds"], numbers["worst"][label]),
        ):
            marks.append(Series(x, y, look.as_line()))
            if test_se == "own":  # it has the line of the other test, so points tell them apart
                step = len(x) // 12
                marks.append(Series(x[::step], y[::step], look.as_points()))
    worst = f"The worst over b, and over ρ from {rhos[0]} to {rhos[-1]}"
    panels = [
        Panel(left, Axis("b"), Axis("MSE"), f"ρ = {numbers['rho']}, c = {numbers['c']:g}"),
        Panel(right, Axis("c"), Axis("MSE / bagging's MSE"), worst),
    ]
    title = "Refitted weights, tested at their own error.  Hard rule, infinitely many bags."
    return Chart(panels, 2, (7.5, 3.2), title)


RECIPES = (
    Recipe("figure1", _figure1, _figure1_chart),
    Recipe("predictors", _predictors, _predictors_chart),
    Recipe("losses", _losses, _draw_losses),
    Recipe("own_error", _own_error, _own_error_chart),
)
