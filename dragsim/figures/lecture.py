"""Figures for the lecture on blending and bagging."""

from typing import TYPE_CHECKING

import numpy as np

from dragsim.arrays import Floats
from dragsim.figures.recipe import Numbers, Recipe
from dragsim.methods import METHODS

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ROUNDS = 100


def _pocket() -> Numbers:
    from dragsim.learn import DraggingClassifier, PocketPerceptron

    rng = np.random.default_rng(4)
    updates = 1000
    X = rng.uniform(-1, 1, (40, 2))
    y = np.where((X > -0.45).all(axis=1), 1, -1)
    bagging = DraggingClassifier(
        PocketPerceptron(updates), n_estimators=25, voting="hard", random_state=0
    )
    lines = [[*member.intercept_, *member.coef_[0]] for member in bagging.fit(X, y).estimators_]
    return {"X": X, "y": y, "updates": updates, "lines": lines}


def _draw_pocket(numbers: Numbers, figure: "Figure") -> None:
    ax = figure.subplots()
    X = np.array(numbers["X"])
    y = np.array(numbers["y"])
    x1, x2 = np.meshgrid(*[np.linspace(-1.05, 1.05, 900)] * 2)
    votes = np.zeros_like(x1)
    colour = METHODS["bagging"].colour
    for index, (w0, w1, w2) in enumerate(numbers["lines"]):
        votes += np.sign(w0 + w1 * x1 + w2 * x2)
        foot = -w0 / (w1**2 + w2**2) * np.array([w1, w2])  # the line's point nearest to 0
        ends = foot + np.outer([-3, 3], [-w2, w1]) / np.hypot(w1, w2)
        ax.plot(*ends.T, color="0.75", linewidth=0.6, label=None if index else "one bag")
    ax.contourf(x1, x2, votes, levels=[0, np.inf], colors=[colour], alpha=0.1)
    ax.contour(x1, x2, votes, levels=[0], colors=[colour], linewidths=2, zorder=3)
    ax.plot([], [], color=colour, linewidth=2, label="their vote")
    for label, marker in ((1, "o"), (-1, "x")):
        ax.plot(
            *X[y == label].T,
            marker,
            color="black",
            markerfacecolor="white",
            markersize=5,
            label=f"y = {label:+}",
        )
    ax.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), xlabel="$x_1$", ylabel="$x_2$", aspect="equal")
    ax.set_title(
        f"{len(numbers['lines'])} bagged pocket perceptrons, {numbers['updates']} updates each"
    )
    ax.locator_params(nbins=5)
    ax.legend(loc="upper left", bbox_to_anchor=(1, 1))


def _truth(X: Floats) -> Floats:
    return np.sin(3 * X[:, 0]) + X[:, 1] ** 2


def _trees() -> Numbers:
    from sklearn.tree import DecisionTreeRegressor

    from dragsim.learn import DraggingRegressor, bias_variance
    from dragsim.learn.blending.views import bar_lengths, consensus_terms

    n = 60
    unlabeled = 600
    bags = 25

    def draw(rng: np.random.Generator) -> tuple[Floats, Floats, Floats]:
        X = rng.uniform(-1, 1, (n + unlabeled, 2))
        return X[:n], _truth(X[:n]) + 0.3 * rng.standard_normal(n), X[n:]

    def unweighted(rng: np.random.Generator) -> tuple[Floats, Floats]:
        return draw(rng)[:2]

    test = np.random.default_rng(1).uniform(-1, 1, (500, 2))
    ensemble = {"ensemble": DraggingRegressor(n_estimators=bags)}
    bagged, dragged = (
        bias_variance(
            DecisionTreeRegressor(),
            one,
            test,
            _truth(test),
            rounds=_ROUNDS,
            compare=ensemble,
            random_state=0,
        )
        for one in (unweighted, draw)
    )
    rows = [bagged, bagged.others["ensemble"], dragged.others["ensemble"], consensus_terms(bagged)]
    return {
        "settings": f"n = {n}, N = {unlabeled}, {bags} bags, KuLSIF weights, {_ROUNDS} rounds",
        "names": ["tree", "bagged", "dragged", "consensus"],
        **bar_lengths(rows),
    }


def _draw_trees(numbers: Numbers, figure: "Figure") -> None:
    from dragsim.learn.blending.views import bias_label, draw_bars

    ax = figure.subplots()
    draw_bars(ax, numbers["names"], numbers, bias_label(_ROUNDS, includes_noise=False))
    ax.set_title(f"y = sin 3x₁ + x₂² + 0.3 ε\n{numbers['settings']}")


RECIPES = (
    Recipe("pocket", _pocket, _draw_pocket, (5.4, 4.2), needs_learn=True),
    # Which of two equally good splits a tree takes can turn on rounding.
    Recipe("bias_variance", _trees, _draw_trees, (5.8, 2.7), tolerance=1e-3, needs_learn=True),
)
