"""A data set's parts, the rows that a scheme draws, and a bagged estimate's variance."""

from types import SimpleNamespace

import numba
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

import dragsim
from dragsim import InputError, Resampling
from dragsim.learn import methods_for
from dragsim.resampling.loop import Loop
from dragsim.resampling.parts import samples_of
from dragsim.resampling.scheme import Draws
from dragsim.resampling.variance import BagVariance

X = np.arange(10.0, 16)
ROWS = np.array([[5, 5, 0, 2, 1, 1]])
KINDS = {
    "array": (np.array, np.ravel),
    "list": (list, np.array),
    "tuple": (tuple, np.array),
    "rows as lists": (lambda x: x[:, None].tolist(), np.ravel),
    "masked": (np.ma.array, np.array),
    "structured": (lambda x: x.astype([("x", float)]), lambda one: one["x"]),
    "series": (pd.Series, np.array),
    "index": (pd.Index, np.array),
    "categorical": (pd.Categorical, np.array),
    "pandas": (pd.DataFrame, np.ravel),
    "polars series": (pl.Series, np.array),
    "polars": (pl.DataFrame, lambda one: one.to_numpy().ravel()),
    "arrow array": (pa.array, np.array),
    "arrow column": (lambda x: pa.chunked_array([x[:2], x[2:]]), np.array),
    "arrow table": (lambda x: pa.table({"x": x}), lambda one: np.array(one["x"])),
    "coo": (lambda x: sparse.coo_matrix(x[:, None]), lambda one: one.toarray().ravel()),
    "csc": (lambda x: sparse.csc_array(x[:, None]), lambda one: one.toarray().ravel()),
}


@pytest.mark.parametrize("container", [tuple, list, lambda parts: dict(enumerate(parts))])
@pytest.mark.parametrize(("make", "read"), KINDS.values(), ids=KINDS)
def test_every_kind_of_part_gets_the_same_rows_and_keeps_its_type(container, make, read):
    data = container([X, make(X), 3])
    (found,) = Loop(lambda one: one, data, samples_of([[data]], None), {}).outputs([ROWS])
    assert type(found) is type(data)
    assert type(found[1]) is type(data[1])
    assert found[0].tolist() == read(found[1]).tolist() == X[ROWS[0]].tolist()
    assert found[2] == 3


def of_ladder(draw, given=None):
    found = samples_of([[draw(10), draw(40)]], given)
    return "one part" if found.is_one_part else tuple(found.of_part.values())


@pytest.mark.parametrize(
    ("draw", "given", "expected"),
    [
        (lambda n: (np.ones(n),) * 3, None, (0, 0, 0)),
        (lambda n: (np.ones(n), np.ones(n // 2), np.ones(n), "a"), None, (0, 1, 0, None)),
        (lambda n: (np.ones(n), np.ones(n**2 // 10)), None, (0, 1)),  # equal only at n = 10
        (lambda n: [np.ones(n)] * 5, None, (0,) * 5),
        (lambda n: [np.ones(4)] * n, None, "one part"),
        (lambda n: (np.ones(n), np.ones(3)), ["a", None], (0, None)),
        (lambda n: {"x": np.ones(n), "y": np.ones(n), "k": 1}, {"y": 7, "x": 8}, (0, 1, None)),
        (lambda n: (np.ones(n), {"a": 1}), (0, None), (0, None)),
    ],
)
def test_samples_follow_the_lengths_over_the_ladder(draw, given, expected):
    assert of_ladder(draw, Resampling(samples=given).samples) == expected


@pytest.mark.parametrize(
    ("draw", "given", "words"),
    [
        (lambda n: (np.ones(n), np.ones(3)), None, r"part 1 .* not grow.*samples=\(0, 1\)"),
        (lambda n: (np.ones(10), np.ones(n)), None, "part 0 .* not grow"),
        (lambda n: np.ones(3), None, "not grow"),
        (lambda n: (np.ones(n), set(range(n))), None, "a set in a data set"),
        (lambda n: ((np.ones(n), np.ones(n)), np.ones(n)), None, "a tuple in a data set"),
        (lambda n: ([np.ones(n), np.ones(n)], np.ones(n)), None, "a list in a data set"),
        (lambda n: (np.ones(n), SimpleNamespace(y=np.ones(n))), None, "a SimpleNamespace"),
        (lambda n: (np.ones(n), np.ones(n)), (0, 0, 1), "samples is for the parts 0, 1, 2"),
        (lambda n: {"x": np.ones(n)}, (0,), "a dict for a dict"),
        (lambda n: (np.ones(n), 1), (None, 0), "needs rows"),
    ],
)
def test_nothing_is_left_unresampled_by_accident(draw, given, words):
    with pytest.raises(InputError, match=words):
        of_ladder(draw, given)


def test_without_a_ladder_a_long_list_and_unequal_lengths_need_samples():
    for data in ([X] * 9, (X, X[:4])):
        with pytest.raises(InputError, match=r"Resampling\(samples="):
            samples_of([[data]], None)
    assert samples_of([[[X] * 9]], 0).is_one_part


@given(st.integers(8, 60), st.integers(1, 4), st.integers(1, 4), st.booleans())
def test_blocks_are_circular_runs_and_every_row_is_as_likely(n, block, size, replace):
    draws = Draws.of(Resampling(size, replace, block), [n, 2 * n])
    ours, theirs = draws.rows(3000 if replace else 300, np.random.default_rng(0))
    assert (ours.shape[1], theirs.shape[1]) == (size, 2 * size)
    steps = np.diff(theirs, axis=1) % (2 * n)
    assert (steps[:, np.arange(1, 2 * size) % block > 0] == 1).all()
    assert replace or all(len(set(one)) == 2 * size for one in theirs)
    counts = np.bincount(ours.ravel(), minlength=n)
    assert len(counts) == n
    assert np.abs(counts - counts.mean()).max() < 5 * np.sqrt(counts.mean())


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"block": 21}, "longer than a sample of 20"),
        ({"size": 20, "replace": False}, "must be shorter"),
        ({"size": 19, "replace": False, "block": 7}, "whole blocks"),
        ({"replace": False}, "size is needed"),
        ({"size": 0.5}, r"lambda n: 0.5 \* n"),
        ({"size": lambda n: n**9}, "at most 10,000,000"),
        ({"size": lambda: 3}, "function of the sample's length"),
        ({"block": lambda n: 0.1}, "at least 1"),
        ({"resamples": 10**6}, "at most 100,000"),
        ({"samples": [[0], [1]]}, "must be a tuple"),
    ],
)
def test_bad_schemes(options, words):
    with pytest.raises(InputError, match=words):
        Draws.of(Resampling(**options), [20])


def test_the_compiled_loop_has_the_results_and_the_failures_of_the_plain_one():
    def ratios(data, rng):
        group, y, shift = data
        some = np.unique(group)
        return y[: len(some), 1] / float(np.sum(group == 2)) + shift + rng.random()

    data = np.array([0, 0, 1, 1, 2, 2], np.int8), np.c_[X, X**2].astype(np.float32), 0.5
    samples = samples_of([[data]], None)
    whole = np.random.default_rng(0).permuted(np.tile(np.arange(6), (5, 1)), axis=1)
    short = np.vstack([whole, [4, 4, 0, 0, 0, 0], whole])

    def outputs(function, rows):
        loop = Loop(function, data, samples, {"rng": np.random.default_rng(1)})
        return loop.outputs([rows])

    compiled = numba.njit(ratios)
    assert isinstance(outputs(compiled, whole), np.ndarray)
    for rows in (whole, short):
        for ours, twin in zip(outputs(compiled, rows), outputs(ratios, rows), strict=True):
            assert ours == pytest.approx(twin, rel=1e-6)
    with pytest.raises(ZeroDivisionError):
        outputs(numba.njit(lambda data, rng: 1 / float(np.sum(data[0] == 2))), short % 5 // 2)


@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("K", [0, 2])
def test_the_variance_from_sums_is_the_formula_on_all_bags(replace, K):
    rng = np.random.default_rng(0)
    n, m, B, N = 40, 20, 500, 300
    x = rng.random(n)
    y = 1e6 + x + rng.normal(size=n)
    weights = 1 + (x - x.mean()) * K / 2
    draws = Draws.of(Resampling(m, replace), [n])
    ((rows,),) = draws.in_turns(B, 1, rng, weights)
    t = np.c_[np.median(y[rows], axis=1), y[rows].max(axis=1), y[rows].mean(axis=1)]
    pooled = np.r_[x, rng.random(N)]
    basis = np.c_[pooled, pooled**2][:, :K]
    ours = BagVariance(draws, weights, basis)
    for part in np.split(np.arange(B), [7, 300]):
        ours.add(rows[part], t[part])

    counts = np.array([np.bincount(one, minlength=n) for one in rows]) - m * weights / n
    design = np.c_[np.ones(B), basis[rows].mean(axis=1)]
    for own, found in zip((t - 1e6).T, ours.variance(), strict=True):
        beta = np.linalg.lstsq(design, own)[0]
        residual = own - design @ beta
        s = counts * residual[:, None]
        factor = (1 if replace else n * (n - 1) / (n - m) ** 2) / (B - 1) ** 2
        J = factor * (np.sum(s.sum(axis=0) ** 2) - np.sum(s**2))
        cap = residual.var(ddof=1) * m / (n if replace else n - m)
        J = max(min(J, cap), factor * np.sqrt(2 / n) * np.sum(s**2))
        spread = basis - basis.mean(axis=0)
        gap = weights @ spread[:n] / n
        form = spread.T @ spread / (n + N) ** 2 + np.outer(gap, gap)
        noise = residual.var(ddof=1) * np.linalg.inv(design.T @ design)[1:, 1:]
        left = max(beta[1:] @ form @ beta[1:] - np.trace(form @ noise), 0)
        assert found == pytest.approx(J / (1 - K / n) ** 2 + left + own.var(ddof=1) / B, rel=1e-6)


def test_a_dragged_error_holds_what_the_weights_fail_to_match():
    """With an unbounded x, eq. 7 alone gives 0.7 of the real error here."""

    def draw(rng):
        x = rng.exponential(size=2200)
        return x[:200], x[:200] + 0.7 * x[:200] ** 2 + rng.normal(size=200) / 2, x[200:]

    methods = methods_for(lambda x, y: y.sum() / len(y), "dragging", bags=300, se=True)
    found = dragsim.simulate(draw, methods, 2.4, reps=300, rng=0, workers=1)["dragging"]
    assert found.model_se / found.rmse == pytest.approx(1, abs=0.12)
