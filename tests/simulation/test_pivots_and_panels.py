"""A study's figures stand at the right places in a pivot, in panels and in a nested-loop plot."""

import json
import re

import matplotlib.pyplot as plt
import numpy as np
import pytest

from dragsim import InputError, exact_curves, simulate, summarise


@pytest.fixture(scope="module")
def result():
    def draw(rng, size, n, df, scale):
        return scale * rng.standard_t(df, (size, n))

    def mean(x):
        return {"estimate": x.mean(axis=1), "se": x.std(axis=1, ddof=1) / np.sqrt(x.shape[1])}

    methods = {"mean": mean, "median": lambda x: np.median(x, axis=1)}
    grid = {"n": [20, 5], "df": [3, 9, 30], "scale": 1}
    return simulate(draw, methods, 0, grid=grid, batch=1000, rng=0, workers=1)


def test_a_cell_has_the_figure_and_its_error_in_brackets():
    rows = {"estimate": np.arange(1000) >= 943, "se": np.full(1000, 0.1)}
    assert "0.943 (0.007)" in str(summarise(rows, 0, se="se").pivot("coverage"))


def test_one_table_has_every_figure_at_its_place(result):
    table = result.pivot(["mse", "coverage"], rows="df")
    frame = table.to_pandas().set_index(["df", "n"])
    assert frame.index[:3].tolist() == [(3, 20), (3, 5), (9, 20)]
    one = result.at(n=5, df=9)
    assert frame.loc[(9, 5)].tolist() == [
        *(getattr(one[name], key) for name in one for key in ("mse", "mse_se")),
        *(one["mean"].coverage, one["mean"].coverage_se),
    ]
    assert "scale = 1" in str(table).splitlines()[0]
    assert len(re.findall(r"\\begin{tabular}", table.to_latex())) == 1
    assert len(json.loads(table.to_json())["rows"]) == table.to_markdown().count("\n| ") - 2 == 6


def test_a_factor_can_head_the_columns(result):
    table = result.at(n=5).pivot("bias", columns="df", methods=["median", "mean"])
    frame = table.to_pandas()
    assert frame["method"].tolist() == ["median", "mean"]
    assert frame["df = 30"][0] == result.at(n=5, df=30)["median"].bias
    assert result.pivot("bias", rows="method").to_pandas().shape == (12, 5)


def test_panels_share_their_axes(result):
    axes = result.plot(x="df", rows="n", metric=["mse", "bias"]).axes
    assert axes[0].get_ylim() == axes[1].get_ylim() != axes[2].get_ylim()
    assert axes[0].get_ylim()[1] > result["mean"].mse.max()
    line = axes[1].containers[1][0]
    assert line.get_ydata().tolist() == result.at(n=5)["median"].mse.tolist()
    assert [text.get_text() for text in axes[1].texts] == ["n = 5"]
    across = result.plot(columns="df").axes
    assert [ax.get_title() for ax in across] == ["df = 3", "df = 9", "df = 30"]
    assert across[0].get_xlabel() == "n"
    plt.close("all")


def test_a_nested_loop_plot_steps_through_the_settings(result):
    figures, factors = result.plot(kind="loops").axes
    assert figures.lines[0].get_ydata()[::2].tolist() == result["mean"].mse.tolist()
    n, df = (np.unique(one.get_ydata()[::2], return_inverse=True)[1] for one in factors.lines)
    assert (n.tolist(), df.tolist()) == ([0, 0, 0, 1, 1, 1], [0, 1, 2] * 2)
    plt.close("all")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda result: result.pivot("mse", rows="N"), "Did you mean 'n'"),
        (lambda result: result.pivot("mse", rows="n", columns="n"), "placed already"),
        (lambda result: result.pivot("coverage", methods="median"), "needs more than the methods"),
        (lambda result: result.pivot("mse").to_text(metric="bias"), "chosen by pivot itself"),
        (lambda result: result.plot(x="n", rows="n"), "placed already"),
        (lambda result: result.plot(kind="loops", rows="n"), "no effect"),
        (lambda result: result.at(n=5, df=3).plot(kind="loops"), "several levels"),
    ],
)
def test_bad_input(result, call, message):
    with pytest.raises(InputError, match=message):
        call(result)
    plt.close("all")


def test_the_papers_methods_can_be_drawn_as_loops():
    methods = {"base": np.mean, "dragging": np.median}
    grid = {"n": [5, 9], "df": [3, 9]}
    result = simulate(
        lambda rng, n, df: rng.standard_t(df, n), methods, 0, grid=grid, reps=20, rng=0
    )
    assert result.plot(kind="loops").axes[0].get_legend_handles_labels()[1] == list(methods)


def test_panels_of_one_metric_share_their_axis_where_they_can_be_compared():
    def draw(rng, n, bias):
        return rng.normal(bias, size=n)

    def mean(x):
        return {"estimate": x.mean(), "se": len(x) ** -0.5}

    grid = {"bias": [0, 0.02], "n": [10, 20, 4000]}
    found = simulate(draw, mean, 0, grid=grid, reps=100, rng=0)
    coverage = [ax.get_ylim() for ax in found.plot(metric="coverage").axes]
    assert len(set(coverage)) == 1
    alike, unlike = (found.at(n=sizes).plot().axes for sizes in ([10, 20], [10, 4000]))
    assert alike[0].get_ylim() == alike[1].get_ylim()
    assert unlike[0].get_ylim()[1] > 50 * unlike[1].get_ylim()[1]


def test_a_choice_of_plot_is_refused_where_it_has_no_effect():
    with pytest.raises(InputError, match="kind applies only to"):
        exact_curves().save_figure("curves.png", kind="zip")
    with pytest.raises(TypeError, match="colour"):
        exact_curves().save_figure("curves.png", colour="red")
