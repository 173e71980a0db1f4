"""A `Problem` matches a Series and frames by their names."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

from dragsim import InputError, Problem, selection_curves

B = pd.Series({"x": 2.0, "z": 0.0, "const": -1.0})
V = pd.DataFrame([[1, 0.5, 0], [0.5, 2, 0.3], [0, 0.3, 3]], B.index, B.index)
SHUFFLED = V.loc[["z", "const", "x"], ["const", "x", "z"]]


@pytest.mark.filterwarnings("error")
def test_frames_follow_the_order_of_b():
    by_columns = pl.from_pandas(V.iloc[::-1, ::-1])
    problem = Problem(B, SHUFFLED, SHUFFLED / 2, by_columns)
    for matrix in (problem.V1, 2 * problem.V2, problem.H, 2 * Problem(list(B), V, SHUFFLED / 2).V2):
        np.testing.assert_array_equal(matrix, V)
    renamed = Problem(B, V, V / 2, names=["const", "x", "z"])
    assert (renamed.b.tolist(), renamed.V1[0, 0]) == ([-1, 2, 0], 3)
    risks = [
        selection_curves(problem, scale=1, focus=focus, draws=200, rng=0)["base"].risk
        for focus in ([1, 0, 0], pd.Series({"const": 0, "z": 0, "x": 1}))
    ]
    assert risks[0] == risks[1]


def test_other_names_are_refused_and_none_go_by_position():
    with pytest.raises(InputError, match="V1 has the names x, z, const, but the problem has a"):
        Problem(B.set_axis([*"abc"]), V, V.to_numpy() / 2)
    problem = Problem(B.set_axis([*"abc"]), V.to_numpy(), V.to_numpy() / 2)
    np.testing.assert_array_equal(problem.V1, V)
