import csv
import io
import json
from pathlib import Path

import matplotlib as mpl
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

import dragsim


@pytest.fixture(scope="module")
def curves():
    return dragsim.mc_curves(b=[0.1, 2], draws=1000, rng=5)


def test_data_formats_keep_every_digit(curves):
    expected = curves["dragging"].mse_se.tolist()
    document = json.loads(curves.to_json())
    for rows in (csv.DictReader(io.StringIO(curves.to_csv())), document["rows"]):
        assert [float(row["mse_se"]) for row in rows if row["method"] == "dragging"] == expected
    assert curves.to_pandas().query("method == 'dragging'").mse_se.tolist() == expected
    assert (document["format_version"], document["version"]) == (1, dragsim.__version__)
    assert document["settings"]["seed"] == 5


def test_a_path_gets_the_same_text(curves):
    assert curves.to_csv("curves.csv") == Path("curves.csv").read_text()
    assert len(pd.read_csv("curves.csv")) == 8


def test_only_the_screen_thins_the_rows():
    curves = dragsim.exact_curves()
    assert "11 of 101 values" in str(curves)
    assert curves._repr_html_().count("<tr>") == 2 + 11
    assert curves.to_markdown().count("\n| ") == 2 + 101
    assert curves.to_latex().count(r"\\") == 3 + 101
    assert len(repr(curves)) < 100


def test_plot_draws_the_values_on_the_users_axes():
    curves = dragsim.exact_curves(b=[3, 1, 2])
    figure, axes = plt.subplots(2, 3)
    assert curves.plot(axes[1]) is figure
    assert not axes[0, 0].lines
    assert not figure.legends
    drawn = np.interp(curves.b, *axes[1, 2].lines[3].get_xydata().T)
    np.testing.assert_allclose(drawn, curves["dragging"].mse, atol=1e-14)
    with pytest.raises(ValueError, match="ax must hold 3 axes, not 1"):
        curves.plot(axes[0, 0])
    assert curves.plot() is plt.gcf()
    plt.close("all")


@pytest.mark.parametrize("ending", ["png", "svg", "pdf"])
def test_figures_do_not_depend_on_the_run_or_the_users_style(curves, ending):
    curves.save_figure(f"first.{ending}")
    with mpl.rc_context({"font.size": 30, "savefig.bbox": "tight", "axes.grid": True}):
        curves.save_figure(f"second.{ending}")
    first = Path(f"first.{ending}").read_bytes()
    assert first == Path(f"second.{ending}").read_bytes()
    assert b"CreationDate" not in first


def test_simulated_points_carry_bars_of_two_standard_errors(curves):
    axes = plt.figure().subplots(1, 3)
    curves.plot(axes)
    (bars,) = axes[2].containers[0].lines[2]
    lengths = [np.ptp(segment[:, 1]) for segment in bars.get_segments()]
    np.testing.assert_allclose(lengths, 4 * curves["base"].mse_se)
    plt.close("all")
