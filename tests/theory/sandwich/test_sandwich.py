"""θ, V₁ and V₂ against closed forms and quadrature, and what is made of them."""

import json
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.signal import lfilter
from scipy.special import expit, ndtr

import dragsim


def worked_out(*model, rng=0, **options):
    return dragsim.sandwich(*model, rows=100_000, rng=rng, **options)


def rows(law, *parameters):
    return lambda rng, n: getattr(rng, law)(*parameters, size=n)


def pairs(x_of, outcome):
    def draw(rng, n):
        x = x_of(rng, n)
        return x, outcome(rng, x)

    return draw


def location(theta, x):
    return x - theta


def middle(theta, x):
    return (x < theta) - 0.5


def regression(residual):
    def score(theta, data):
        x, y = data[:2]
        r = residual(y, theta[0] + theta[1] * x)
        return r, r * x

    return score


def line(rng, x):
    return 2 * x + rng.normal(size=len(x)) / 2


def straight(rng, x):
    return x + rng.normal(size=len(x))


def parabola(rng, x):
    return x + x**2 + rng.normal(size=len(x))


def probit(rng, x):
    return 1.0 * (rng.random(len(x)) < ndtr(x**2 + x - 1))


def with_sd(theta, x):
    return x - theta[0], (x - theta[0]) ** 2 - theta[1], np.sqrt(theta[1]) - theta[2]


NORMAL, UNIFORM = rows("normal"), rows("random")
LEAST_SQUARES = regression(np.subtract)
LOGISTIC = regression(lambda y, eta: y - expit(eta))
MEDIANS = regression(lambda y, eta: (y < eta) - 0.5)
# The score, x, y, θ, and the diagonals of V₁ and V₂.
KNOWN = {
    "mean": (lambda t, d: d[1] - t, UNIFORM, line, 1, 7 / 12, 1 / 4),
    "median": (lambda t, d: middle(t, d[1]), UNIFORM, line, 1, 1.09761, 0.60085),
    "quantile": (lambda t, d: (d[1] < t) - 0.95, UNIFORM, line, 2.24644, 1.96386, 1.70472),
    "least squares": (LEAST_SQUARES, NORMAL, parabola, [1, 1], [3, 11], [1, 1]),
    "median regression": (MEDIANS, NORMAL, straight, [0, 1], np.pi / 2, np.pi / 2),
    "logistic": (
        LOGISTIC,
        NORMAL,
        probit,
        [-0.44260, 0.83449],
        [5.35145, 10.96165],
        [3.44019, 4.00224],
    ),
}


def diagonal(matrix):
    return np.diag(np.atleast_2d(matrix))


@pytest.fixture(scope="module")
def named():
    def score(theta, data):
        return LEAST_SQUARES([theta["level"], theta["a_$slope$"]], data)

    start = pd.Series({"level": 0, "a_$slope$": 0})
    return worked_out(score, pairs(NORMAL, parabola), start, outcome=parabola)


@pytest.mark.parametrize("name", KNOWN)
def test_known_values_are_met_within_small_errors(name):
    score, x_of, outcome, theta, V1, V2 = KNOWN[name]
    found = worked_out(score, pairs(x_of, outcome), np.zeros_like(theta), outcome=outcome)
    assert (np.abs(found.theta - np.array(theta)) < 3.5 * found.theta_se).all()
    for value, se, truth in ((found.V1, found.V1_se, V1), (found.V2, found.V2_se, V2)):
        assert (np.abs(diagonal(value) - truth) < 3.5 * diagonal(se)).all()
        assert (diagonal(se) < 0.035 * diagonal(value)).all()
    assert found.rho == pytest.approx(np.divide(V2, V1), abs=0.01)


def test_the_errors_of_a_median_hold_that_of_its_slope():
    """The score's variance is 1/4 in any sample, so all of V₁'s spread is A's."""
    runs = [worked_out(middle, NORMAL, 0, rng=seed) for seed in range(12)]
    z = np.array([(one.V1 - np.pi / 2) / one.V1_se for one in runs])
    assert 0.55 < np.sqrt(np.mean(z**2)) < 1.5


def test_an_instrument_has_an_asymmetric_slope():
    def draw(rng, n):
        z, v, e = rng.normal(size=(3, n))
        x = 1 + z / 2 + v
        return x, 2 * x + 0.6 * v + 0.8 * e, z

    def score(theta, data):
        x, y, z = data
        return np.column_stack([np.ones(len(z)), z]) * (y - theta[0] - theta[1] * x)[:, None]

    found = worked_out(score, draw, [0, 0])
    np.testing.assert_allclose(found.V1, [[5, -4], [-4, 4]], rtol=0.02)
    assert found.V2 is found.rho is found.rho_se is None


def test_the_delta_method_gives_a_singular_limit_that_asymptotics_takes():
    draw = rows("exponential")
    theory = worked_out(with_sd, draw, [0, 2, 2])
    np.testing.assert_allclose(theory.V1, [[1, 2, 1], [2, 8, 4], [1, 4, 2]], rtol=0.03)
    found = dragsim.asymptotics(
        draw,
        {"m": lambda x: [x.mean(), x.var(), x.std()]},
        theory.theta,
        n=[500, 1000, 2000],
        rate=1 / 2,
        limit=theory.limit,
        reps=300,
        rng=0,
        workers=1,
    )
    assert found.joint["m"].verdict == "agrees"


@settings(max_examples=4, deadline=None, derandomize=True)
@given(st.integers(-8, 8), st.integers(-8, 8))
def test_units_change_nothing(of_x, of_y):
    def draw(rng, n):
        x, y = pairs(NORMAL, parabola)(rng, n)
        return x * 10.0**of_x, y * 10.0**of_y

    units = 10.0 ** np.array([of_y, of_y - of_x])
    plain = worked_out(LEAST_SQUARES, pairs(NORMAL, parabola), [0, 0])
    found = worked_out(LEAST_SQUARES, draw, [0, 0])
    np.testing.assert_allclose(found.theta / units, plain.theta, rtol=1e-5)
    np.testing.assert_allclose(found.V1 / np.outer(units, units), plain.V1, atol=1e-3)
    draws = found.limit.rvs(4000, random_state=0) / units
    np.testing.assert_allclose(draws.var(axis=0), [3, 11], rtol=0.1)


def test_a_start_on_a_plateau_finds_a_line_through_years():
    draw = pairs(rows("integers", 1990, 2021), straight)
    found = worked_out(MEDIANS, draw, [0, 0])
    assert found.V1[1, 1] == pytest.approx(np.pi / 2 / 80, rel=0.05)


def test_a_start_in_other_units_finds_a_rate():
    found = worked_out(lambda rate, x: 1 / rate - x, rows("exponential", 1e8), 1)
    assert (found.theta * 1e8, found.V1 * 1e16) == pytest.approx((1, 1), rel=0.01)


def test_an_unlabelled_part_is_passed_on():
    def draw(rng, n):
        return *pairs(UNIFORM, line)(rng, n), rng.random(7)

    found = worked_out(lambda t, d: d[1] - t + 0 * d[2][6], draw, 0, outcome=line)
    assert found.rho == pytest.approx(3 / 7, abs=0.005)


def test_a_right_model_keeps_v2_within_v1_for_the_papers_curves():
    found = worked_out(LEAST_SQUARES, pairs(NORMAL, straight), [0, 0], outcome=straight)
    assert np.linalg.eigvalsh(found.V1 - found.V2).min() > -1e-12
    assert found.rho == pytest.approx([1, 1], abs=0.01)
    dragsim.Problem([0, 1], found.V1, found.V2)


@pytest.mark.parametrize("start", [0, [0], {"mean": 0}, pd.Series({"mean": 0})])
def test_one_rho_gives_figure_one(start):
    def score(theta, data):
        return data[1] - pd.Series(theta).item()

    found = worked_out(score, pairs(UNIFORM, line), start, outcome=line)
    exact = dragsim.exact_curves(rho=3 / 7)["dragging"].mse
    assert dragsim.exact_curves(rho=found.rho)["dragging"].mse == pytest.approx(exact, rel=0.02)


def test_names_and_the_influence(named):
    x, y = np.array([0.0, 2.0]), np.array([3.0, 1.0])
    residuals = y - 1 - x
    psi = named.influence((x, y))
    assert list(psi) == list(named.V1) == list(named.theta.index) == ["level", "a_$slope$"]
    np.testing.assert_allclose(psi, np.column_stack([residuals, residuals * x]), atol=0.03)
    dragsim.Problem([0, 1], named.V1, named.V2)


@pytest.mark.parametrize("names", [["a_$slope$", "level"], ["a_$slope$"]])
def test_a_named_limit_is_matched_by_name(named, names):
    def fit(data):
        return dict(zip(["a_$slope$", "level"], np.polyfit(*data, 1), strict=True))

    options = {"n": [500, 1000, 2000], "rate": 1 / 2, "limit": named.limit, "reps": 300, "rng": 0}
    found = dragsim.asymptotics(pairs(NORMAL, parabola), fit, named.theta[names], **options)
    assert {found["fit", name].claimed_limit.verdict for name in names} == {"agrees"}


def test_every_format_has_the_numbers(named, tmp_path):
    frame = named.to_pandas().set_index(["parameter", "other"])
    assert frame.V1.unstack().loc["level", "a_$slope$"] == named.V1.iloc[0, 1]
    assert json.loads(named.to_json())["rows"][0]["rho"] == named.rho["level"]
    assert max(map(len, str(named).splitlines())) <= 80
    assert r"a\_\$slope\$" in named.to_latex()
    for text in (str(named), named.to_markdown(), named._repr_html_(), named.to_latex()):
        assert "best case" in text
    assert str(pickle.loads(pickle.dumps(named))) == str(named)
    named.save_figure(tmp_path / "psi.png")
    assert len(named.plot().axes) == 4


def test_a_polars_frame():
    def score(theta, frame):
        return frame.select(a=pl.col("x") - theta[0], b=(pl.col("x") - theta[0]) ** 2 - theta[1])

    found = worked_out(score, lambda rng, n: pl.DataFrame({"x": rng.normal(size=n)}), [1, 2])
    np.testing.assert_allclose(found.V1, [[1, 0], [0, 2]], atol=0.02)


def weak_instrument(rng, n):
    z, v, e = rng.normal(size=(3, n))
    return z, 10 / np.sqrt(n) * z + v, v + e


def huber_with_its_scale(theta, x):
    return np.clip((x - theta) / stats.median_abs_deviation(x), -2, 2)


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        ((lambda t, x: x**2 + t**2 + 1, NORMAL, 1), "no root"),
        ((lambda t, x: (x - t.sum(), x**2 - 1 - t.sum()), NORMAL, [1, 1]), "singular|no root"),
        ((lambda t, x: x - t**3, NORMAL, 1), "singular"),
        ((lambda t, x: (x - t, x**2 - t), NORMAL, 1), "2 equations for 1 parameters"),
        ((middle, rows("poisson", 4), 0), "jumps"),
        ((middle, rows("poisson", 4000), 0), "jumps"),
        ((location, lambda rng, n: lfilter([1], [1, -0.1], rng.normal(size=n)), 0), "depend on"),
        ((location, lambda rng, n: np.tile(rng.normal(size=n // 4), 4), 0), "depend on"),
        ((lambda t, x: (x - x.mean()) ** 3 - t, NORMAL, 0), "depends on the other rows"),
        ((huber_with_its_scale, rows("exponential"), 1), "depends on the other rows"),
        ((location, lambda rng, n: rng.normal(3 / np.sqrt(n), size=n), 0), "another law at n"),
        ((lambda t, d: d[0] * (d[2] - t * d[1]), weak_instrument, 0), "another law at n"),
        ((lambda t, x: (x - t[0], x[::2] - t[1]), NORMAL, [0, 0]), "two samples"),
        ((location, rows("standard_t", 2), 0), "tail"),
        ((location, lambda rng, n: np.ones(n), 0), "no variance"),
    ],
)
def test_a_model_without_a_sandwich_is_refused(model, cause):
    with pytest.raises(dragsim.InputError, match=cause):
        worked_out(*model)


@pytest.mark.parametrize(
    ("model", "V1", "error"),
    [
        ((location, lambda rng, n: 1.0 * (rng.random(n) < 1e-4), 0), 1e-4, 0.25),
        ((middle, rows("standard_cauchy"), 50), np.pi**2 / 4, 0.05),
        ((huber_with_its_scale, NORMAL, 1), 1.0522, 0.01),
        ((lambda t, x: (x - t) / len(x), NORMAL, 1), 1, 0.01),
    ],
)
def test_a_model_that_only_looks_like_those_passes(model, V1, error):
    assert pytest.approx(V1, rel=error) == worked_out(*model).V1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"score": lambda t, d: (d[1] - t).mean()}, "shape"),
        ({"score": lambda t, d: np.where(d[0] < 0.1, np.nan, d[1] - t)}, "NaN"),
        ({"score": lambda t, d: d[1] - t + np.random.rand(len(d[1]))}, "random"),  # noqa: NPY002
        ({"draw": lambda rng: rng.random(9)}, "must take n"),
        ({"draw": UNIFORM, "score": location, "outcome": line}, r"\(X, y\)"),
        ({"outcome": straight}, "another law"),
        ({"outcome": lambda rng, x: line(rng, rng.permutation(x))}, "another law"),
        ({"start": np.zeros(61)}, "limit of 60"),
        ({"start": np.nan}, "finite"),
        ({"rows": 99_999}, "100,000"),
        ({"rows": 10**10}, "1,000,000,000"),
    ],
)
def test_bad_input(changes, message):
    good = {"score": KNOWN["mean"][0], "draw": pairs(UNIFORM, line), "start": 0, "rows": 100_000}
    with pytest.raises(dragsim.InputError, match=message):
        dragsim.sandwich(**good | changes, rng=0)
