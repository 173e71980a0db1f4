"""Inputs on which a plain reading gives a wrong figure: each gets the right one, or a refusal."""

import dataclasses
import enum
import functools
import random
import sys

import numba
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.linear_model import SGDRegressor
from sklearn.mixture import GaussianMixture

import dragsim
from dragsim import InputError, simulate, summarise
from dragsim.simulation.results.metrics import BUILT_IN

pytestmark = pytest.mark.filterwarnings("error")


def normal(rng):
    return rng.normal(size=4)


def run(methods, truth=0, draw=normal, **options):
    return simulate(draw, methods, truth, **{"reps": 60, "rng": 0, "workers": 1} | options)


def visible(latex):
    return " ".join(line for line in latex.splitlines() if not line.startswith("%"))


# Names


def series(*names):
    return lambda x: pd.Series(x[: len(names)], names)


@pytest.mark.parametrize(
    ("methods", "truth", "metrics"),
    [
        ({"a": series("const", "x"), "b": series("x", "Intercept")}, [0, 0], None),
        (lambda x: {"estimate": series("a", "b")(x), "se": series("b", "c")(x * x)}, [0, 0], None),
        (lambda x: series(*(("a", "b") if x[0] > 0 else ("b", "c")))(x), [0, 0], None),
        (series("a", "b"), {"a": 0, "b": 0}, {"m": lambda estimate: {"b": 1, "c": 2}}),
        (series("a", "b"), [0, 0], {"m": lambda estimate: {"b": 1, "c": 2}}),
        (lambda x: x[:2], [0, 0], {"m": lambda estimate: series("a", "b")(estimate).sort_values()}),
        (series("a", "b"), lambda data: {"b": 0, "c": 0}, None),
    ],
)
def test_names_that_contradict_the_positions_are_refused(methods, truth, metrics):
    with pytest.raises(InputError, match="has the names"):
        run(methods, truth, metrics=metrics)


def test_labels_that_name_no_components_go_by_position():
    def largest(rng):
        return pd.Series(rng.normal(size=200)).nlargest(2)

    found = run({"named": lambda top: top, "plain": np.asarray}, [0, 0], largest)
    assert found["named"].mse.tolist() == found["plain"].mse.tolist()
    assert run({"a": series("const", "x"), "b": series("Intercept", "x")}, [0, 0])["b"].reps == 60


def test_an_interval_without_names_follows_its_estimate():
    def method(x):
        ends = np.array([10, 0])
        return {"estimate": pd.Series({"b": 10, "a": 0}), "low": ends - 1, "high": ends + 1}

    assert run(method, {"a": 0, "b": 10})["method"].coverage.tolist() == [1, 1]


def test_a_problem_refuses_other_names():
    V = pd.DataFrame(np.eye(2), ["x", "Intercept"], ["x", "Intercept"])
    with pytest.raises(InputError, match="V1 has the names x, Intercept"):
        dragsim.Problem(pd.Series({"const": 1, "x": 3}), V, V / 2)


def test_names_that_dragsim_makes_never_replace_the_users():
    methods = {"knn": lambda x, k: k, "knn (k=1)": lambda x: 100.0}
    found = run(methods, tuning={"k": [1, 2]})
    assert (found["knn"].bias.tolist(), found["knn (k=1)"].bias.tolist()) == ([1, 2], [100, 100])

    table = run({"a": lambda x: 1.0, "a_se": lambda x: 2.0}).pivot("bias").to_pandas()
    assert table.iloc[0].tolist() == [1, 0, 2, 0]
    own = run({"m": lambda x: 3.0}, metrics={"MSE": lambda estimate: 1.0}).pivot(["mse", "MSE"])
    assert {9, 1} <= set(own.to_pandas().iloc[0])

    grid = {"reps": 5, "reps_setting": 6}
    record = run(np.mean, draw=lambda rng, **_: normal(rng), grid=grid).to_pandas().iloc[0]
    assert [*record.tolist()[:2], record["reps"]] == [5, 6, 60]
    keyed = run(lambda x: {"estimate": 0, "method": 7}, metrics={"m": lambda method: method})
    assert keyed.replications()[0].items() >= {"method": "<lambda>", "method_output": 7}.items()

    methods = {"m": np.mean, "m (resampled)": np.max}
    options = {"n": [4, 8, 16], "reps": 100, "bootstrap": True, "rng": 0, "workers": 1}
    found = dragsim.asymptotics(lambda rng, n: rng.random(n), methods, 1, **options)
    assert found["m (resampled)"].scaled.bias[-1] > -0.4


# Defaults


def test_a_factor_of_draw_never_takes_a_defaults_place():
    def method(x, k=30):
        return k

    options = {"draw": lambda rng, k: normal(rng), "grid": {"k": 2}}
    with pytest.raises(InputError, match=r"default k=30.*functools\.partial"):
        run(method, **options)
    with pytest.raises(InputError, match="metric 'loss' has the default k=1"):
        run(np.mean, metrics={"loss": lambda estimate, k=1: k}, **options)
    with pytest.raises(InputError, match="default k=30"):
        run(method, draw=lambda rng, **setting: setting["k"], grid={"k": 2})
    assert run({"m": functools.partial(method, k=30)}, **options)["m"].bias == 30
    assert run(method, grid={"k": 2})["method"].bias == 2


# Levels


@dataclasses.dataclass
class Box:
    value: float = 0.0

    @functools.cached_property
    def doubled(self):
        return 2 * self.value


def test_an_array_among_the_levels_is_read_only_for_every_function():
    def shrink(beta):
        beta *= 0.5
        return 0.0

    grid = {"beta": [np.ones(2)]}
    with pytest.raises(InputError, match="read-only"):
        run(lambda x, beta: shrink(beta), tuning=grid)
    with pytest.raises(InputError, match="read-only"):
        run(float, draw=lambda rng, beta: shrink(beta), grid=grid)
    with pytest.raises(InputError, match="read-only"):
        run(np.mean, grid=grid, metrics={"m": shrink})
    with pytest.raises(ValueError, match="read-only"):
        run(np.mean, shrink, grid=grid)
    assert grid["beta"][0].tolist() == [1, 1]


def test_containers_and_estimators_are_copied_and_other_levels_are_themselves():
    box = Box(1)

    def method(x, level):
        level["seen"].append(1)
        fitted = level["model"].fit(x[:, None], x).t_
        return [len(level["seen"]), fitted, level["box"] is box, level["box"].doubled]

    level = {"seen": [], "model": SGDRegressor(warm_start=True, max_iter=2, tol=None), "box": box}
    found = run(method, [1, 9, 1, 2], grid={"level": [level]})
    assert not found["method"].mse.any()
    assert not hasattr(level["model"], "coef_")


def test_a_numba_function_with_a_signature_gets_a_copy_of_a_level():
    @numba.njit("f8(f8[:], f8[:])")
    def method(x, beta):
        beta[0] += 1
        return beta[0]

    assert run(method, 1, grid={"beta": [np.zeros(1)]})["method"].mse == 0


@pytest.mark.parametrize("who", ["method", "metric", "truth"])
@pytest.mark.parametrize("make", [Box, lambda: pd.DataFrame({"value": [0.0]}), lambda: [Box()]])
def test_a_level_that_is_changed_is_refused(make, who):
    def change(box):
        box = box[0] if isinstance(box, list) else box
        box.value = box.value + 1
        return 0.0

    calls = {
        "method": {"methods": lambda x, box: change(box)},
        "metric": {"methods": np.mean, "metrics": {"m": change}},
        "truth": {"methods": np.mean, "truth": change},
    }
    with pytest.raises(InputError, match="changed a level of the factor 'box'"):
        run(**calls[who], grid={"box": [make()]})


def test_a_librarys_object_may_change_unless_the_results_do():
    def fitted(x, level):
        counts = np.c_[1 + (x > 0), 3 - (x > 0)]
        return sm.GLM(counts, np.ones(4), level).fit().params[0]

    found = run({"m": fitted}, tuning={"level": [sm.families.Binomial()]}, reps=5)["m"]
    assert found == run({"m": lambda x: fitted(x, sm.families.Binomial())}, reps=5)["m"]

    box = Box(SGDRegressor(warm_start=True, max_iter=2, tol=None, random_state=0))
    with pytest.raises(InputError, match="changed a level"):
        run(lambda x, box: box.value.fit(x[:, None], x).coef_[0], grid={"box": [box]})


def test_a_generator_in_a_copied_level_goes_on():
    pilot = np.arange(9.0)[:, None]
    mixture = GaussianMixture(random_state=np.random.RandomState(0)).fit(pilot)
    with pytest.warns(dragsim.DragsimWarning, match="generator of its own"):
        found = run(np.mean, 4, lambda rng, law: law.sample(1)[0], grid={"law": [mixture]})
    assert found["mean"].empirical_se == pytest.approx(pilot.std(), rel=0.3)


def test_using_a_level_is_no_change():
    frame = pd.DataFrame({"a": [1.0, 2, 3]}).assign(b=1.0, c=["x", "y", "x"])
    laws = [stats.Normal(mu=5, sigma=2), stats.gamma(2), stats.truncate(stats.Normal(), 0, 1)]

    def method(x, frame, law):
        return (
            frame.groupby("c").mean().to_numpy().sum() + frame.loc[0, "a"] + law.mean() + law.cdf(1)
        )

    assert not run(method, grid={"frame": [frame], "law": laws})["method"].failures.any()


@pytest.mark.parametrize("workers", [1, 2])
def test_a_law_arrives_as_it_was(workers):
    law = stats.Normal(mu=5, sigma=2)
    laws = [law, 2 * law - 5, stats.Mixture([law, law]), stats.truncate(law, 0, 10)]
    found = run(
        lambda data: [one.mean() for one in data],
        [5] * 4,
        lambda rng: laws,
        reps=4,
        workers=workers,
    )
    assert found["<lambda>"].bias == pytest.approx(0, abs=1e-9)


def scaled(x, by):
    return x * by


def test_seeds_come_from_names_and_data():
    def bias(level):
        return run(np.mean, draw=lambda rng, level: normal(rng), grid={"level": [level]})[
            "mean"
        ].bias

    first, second = (enum.Enum("Law", names) for names in ("A B", "C B A"))
    assert bias(first.A) == bias(second.A) != bias(first.B)
    assert bias(lambda: 1) == bias(lambda x: x + 2)

    def holder(result, value):
        kind = type("Holder", (), {"result": lambda _: result})
        one = kind()
        one.value = value
        return one

    assert bias(holder(1, 0)) == bias(holder(2, 0)) != bias(holder(1, 1))
    doubling = functools.partial(scaled, by=2)
    before = bias(doubling)
    assert vars(doubling) == {}
    assert before == bias(doubling) != bias(functools.partial(scaled, by=3))
    assert bias(functools.partial(scaled, by=first.A)) == bias(
        functools.partial(scaled, by=second.A)
    )


# Metrics


def value_of(metric, method, **options):
    return run({"m": method}, metrics={"own": metric}, **options)["m"].metric("own").value


def test_a_metric_gets_each_replications_names():
    def method(x):
        first = pd.Series({"a": x[0], "b": x[1]}).sort_values()
        return {"estimate": x[0], "first": first, "second": first[::-1]}

    def alone(metric):
        return value_of(lambda first, second, estimate: metric(first, second, estimate), method)

    assert alone(lambda first, _, estimate: abs(first["a"] - estimate)) == 0
    assert alone(lambda first, second, _: np.abs(first - second).max()) == 0
    assert alone(lambda first, *_: first[0] == first.iloc[0] == first[first.idxmin()]) == 1
    assert alone(lambda first, second, _: (np.sort(first) == np.sort(second)).all()) == 1
    weights = pd.Series({"b": 0, "a": 1})
    assert alone(lambda first, _, estimate: abs((weights * first).sum() - estimate)) == 0


def test_a_batchs_frame_keeps_its_names_beside_failures():
    def method(x):
        frame = pd.DataFrame(x, columns=["a", "b"]).sort_values(0, axis=1)
        return {"estimate": np.where(x[:, 1] > 1, np.nan, x[:, 0]), "frame": frame}

    options = {"draw": lambda rng, size: rng.normal(size=(size, 2)), "batch": 10}
    assert value_of(lambda frame, estimate: abs(frame["a"] - estimate), method, **options) == 0


def test_a_metrics_arguments_follow_a_methods_rules():
    loss = functools.partial(lambda estimate, p: p, p=1)
    assert value_of(loss, np.mean, draw=lambda rng, p: normal(rng), grid={"p": 5}) == 1
    assert value_of(lambda estimate, level: level, np.mean) == 0.95
    assert value_of(lambda estimate, level=0.5: level, np.mean) == 0.5
    with pytest.raises(InputError, match="failed in replication 0, with SystemExit"):
        value_of(lambda estimate: sys.exit(), np.mean)


@pytest.mark.parametrize(
    "metric",
    [lambda rng: rng.random(), lambda: np.random.random(), lambda: random.random()],  # noqa: NPY002
)
def test_what_a_metric_draws_is_seeded_and_paired(metric):
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, second = (run([np.mean, np.median], metrics={"u": metric}) for _ in range(2))
    assert first["mean"].metric("u") == second["median"].metric("u")
    assert first["mean"].metric("u").se == pytest.approx(1 / np.sqrt(12 * 60), rel=0.3)
    assert (np.random.get_state()[1] == before).all()  # noqa: NPY002


def test_a_masked_integer_reaches_a_metric_as_nan():
    def method(x):
        return {"estimate": 0, "counts": np.ma.array([3, 4], mask=[False, x[0] > 0])}

    assert 3 < value_of(lambda counts: np.nansum(counts), method) < 7


# Rounding and units


@pytest.mark.parametrize("kind", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("count", [10, 20, 100])
def test_a_p_value_at_the_level_rejects_in_any_precision(kind, count):
    ranks = np.arange(count)
    direct = (ranks + 1).astype(kind) / kind(count)
    from_above = 1 - ranks.astype(kind) / kind(count) if kind is not np.float16 else direct
    for p in (direct, from_above):
        found = summarise({"p": p}, p_value="p", level=1 - 1 / count)["p"]
        assert (found.rejection, found.failures) == (1 / count, 0)


def test_only_rounding_is_forgiven():
    p = [1 + 2**-52, np.float32(1) + np.float32(2**-23), -1e-17, 0.05 + 1e-9, 1.001, -0.001]
    found = summarise({"p": p}, p_value="p")["p"]
    assert (found.rejection, found.failures) == (0.25, 2)
    tiny = summarise({"p": [4e-8, 5e-8, np.float32(6e-8), 2**-22]}, p_value="p", level=1 - 5e-8)
    assert tiny["p"].rejection == 0.5


@given(power=st.integers(-300, 300))
def test_every_figure_that_can_be_held_is_right_in_any_units(power):
    x = np.random.default_rng(0).normal(2, 1, size=(2, 30))
    unit = 10.0**power

    def study(a):
        rows = {"estimate": a * x.ravel(), "se": a * np.abs(x.ravel()), "k": [*range(30)] * 2}
        return summarise(
            rows | {"m": ["a"] * 30 + ["b"] * 30}, a, se="se", method="m", replication="k"
        )

    plain, found = study(1), study(unit)
    for name, measure in BUILT_IN.items():
        degree = 0 if name in ("coverage", "rejection") else measure.degree
        ratios = [one.ratio("a", "b", metric=name) for one in (plain, found) if name != "rejection"]
        assert [one.se for one in ratios[1:]] == pytest.approx(
            [one.se for one in ratios[:1]], nan_ok=True
        )
        if abs(degree * power) <= 300:
            ours, theirs = found["a"].metric(name), plain["a"].metric(name)
            expected = np.array([theirs.value, theirs.se]) * unit**degree
            assert [ours.value, ours.se] == pytest.approx(expected, rel=1e-9, abs=0)


# Failures


def fragile(x):
    return x[0] if abs(x[0]) < 1 else np.nan


def test_failures_are_marked_with_their_share_wherever_a_figure_stands():
    def with_an_interval(x):
        return {"estimate": fragile(x), "se": 1}

    methods = {"whole": lambda x: x[0], "fragile": with_an_interval}
    found = run(methods, draw=lambda rng, n: normal(rng), grid={"n": [1, 2]}, reps=100)
    shares = found["fragile"].failures / 100
    table = found.pivot("mse")
    assert table.to_pandas()["fragile_failed"].tolist() == pytest.approx(shares)
    for text in (str(table), table.to_markdown(), table._repr_html_(), visible(table.to_latex())):
        assert "failed" in text
        assert all(f"{100 * share:.0f}" in text for share in shares)
    assert str(table).count("%]") == 2
    assert str(found).count(f"[{shares[0]:.0%}]") == 7
    assert "failed or gave no value" in visible(found.to_latex())
    for kind in ("metric", "loops"):
        texts = {one.get_text() for one in found.plot(kind=kind).axes[0].texts}
        assert texts == {f"{share:.0%}" for share in shares}
    assert f"{shares[0]:.0%} failed" in found.plot(kind="zip").axes[0].get_title()
    assert "fail" not in found.pivot("mse", methods="whole").to_latex()


def test_asymptotics_shows_the_share_that_failed():
    options = {"n": [4, 8, 16], "reps": 200, "rng": 0, "workers": 1}
    found = dragsim.asymptotics(lambda rng, n: rng.normal(size=n), fragile, 0, **options)
    shares = found.simulation["fragile"].failures / 200
    assert found.to_pandas()["failed"].tolist() == pytest.approx(shares)
    assert f"{100 * shares.max():.0f}\\%" in visible(found.to_latex(table=1))
    assert len(found.plot().axes[0].texts) == 3


# Sizes, and input of other types


def test_keys_for_metrics_count_towards_the_limit():
    def method(x):
        return {"estimate": 0, "path": np.zeros(200_000)}

    with pytest.raises(InputError, match="reps must be from 2 to 499 "):
        run(method, reps=1000, metrics={"end": lambda path: path[-1]})


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: run(np.mean, store=True), "path of a folder"),
        (lambda: run(np.mean, reps=10**400), "reps must be finite"),
        (lambda: run(np.mean, 10**400), "truth must be a finite"),
        (lambda: run(lambda x: 10**400), "not a number"),
        (lambda: run(np.mean, assume="blind"), "assume must be one of unchanged"),
        (lambda: dragsim.asymptotics(normal, np.mean, 0, n=range(1, 10**9)), "n holds more than"),
        (lambda: run(np.mean, draw=lambda rng, size: [1.0, 2.0], batch=5), "returned 2 along"),
    ],
)
def test_bad_input_names_its_cause(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.mark.parametrize(
    ("batch", "first"),
    [
        (lambda x: list(x), lambda data: [one[0] for one in data]),
        (
            lambda x: [one[: 1 + k % 2] for k, one in enumerate(x)],
            lambda data: [one[0] for one in data],
        ),
        (lambda x: [x, x[:, 0]], lambda data: data[1]),
        (lambda x: {"rows": (x, {"y": x[:, 0]}), "k": 2}, lambda data: data["rows"][1]["y"]),
    ],
)
def test_a_batch_may_be_a_list_nested_or_ragged(batch, first):
    found = run({"m": first}, draw=lambda rng, size: batch(rng.normal(size=(size, 2))), batch=5)
    plain = run(
        {"m": lambda x: x[:, 0]}, draw=lambda rng, size: rng.normal(size=(size, 2)), batch=5
    )
    assert found["m"] == plain["m"]
    assert repr(plain.replay(7)[0].item())[:8] in repr(found.replay(7))


def test_a_huge_level_and_an_array_of_dimensions_work():
    found = run(np.mean, draw=lambda rng, k, n: normal(rng), grid={"k": [1, 10**400], "n": [1, 2]})
    table = found.pivot(rows=np.array(["k"]), columns=np.array(["n", "method"]))
    assert len(table.to_csv().splitlines()[1:]) == len(found.at(k=10**400).settings) == 2
    assert len(found.plot().axes) == 2
    if not pd.__version__.startswith("2."):  # pandas 2.2 cannot build a frame with such a number
        assert len(table.to_pandas()) == 2
