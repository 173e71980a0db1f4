"""Own metrics, truths of the data, tests, tuning and batches, against plain loops and theory."""

import pickle
from pathlib import Path

import numba
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dragsim import DragsimWarning, InputError, simulate, summarise

pytestmark = pytest.mark.filterwarnings("error::dragsim.DragsimWarning")
QUICK = {"reps": 60, "rng": 0, "workers": 1}
THETA = {"a": 0.0, "b": 1.0, "c": 3.0}


def normal(rng, n=8):
    return rng.normal(size=n)


def vector(rng):
    return rng.normal(list(THETA.values()))


def hard(z, c=1.5):
    return {"estimate": z * (np.abs(z) > c), "kept": np.abs(z) > c}


METRICS = {
    "loss": lambda estimate, truth: np.sum((estimate - truth) ** 2),
    "false": lambda kept, truth: (kept & (truth == 0)).sum(),
    "gap": lambda estimate, truth: estimate["c"] - estimate["b"] - (truth["c"] - truth["b"]),
    "absolute": lambda estimate, truth: np.abs(estimate - truth),
}


def test_own_metrics_are_figures_like_any_other():
    result = simulate(vector, {"hard": hard, "all": np.array}, THETA, metrics=METRICS, **QUICK)
    z = np.array([result.replay(k) for k in range(60)])
    errors = z * (np.abs(z) > 1.5) - [0, 1, 3]
    loss = result["hard"].metric("loss")
    losses = np.sum(errors**2, axis=1)
    assert (loss.value, loss.se) == pytest.approx((losses.mean(), stats.sem(losses)))
    assert result["hard"].metric("false").value == np.mean(np.abs(z[:, 0]) > 1.5)
    assert result["hard"].metric("gap").value == pytest.approx(np.mean(errors[:, 2] - errors[:, 1]))
    assert result["hard", "b"].metric("absolute").value == pytest.approx(
        np.abs(errors[:, 1]).mean()
    )
    gain = result.difference("hard", "all", metric="loss")
    assert gain.se == pytest.approx(stats.sem(losses - np.sum((z - [0, 1, 3]) ** 2, axis=1)))
    assert len(result.to_text(metric="loss").split("\n\n")[0].splitlines()) == 5
    assert pickle.loads(pickle.dumps(result))["hard"].metric("loss") == loss
    with pytest.raises(InputError, match="false needs more than method 'all' returns"):
        result["all"].metric("false")

    rows = pd.DataFrame(result.replications())
    long = {"method": "method", "replication": "replication", "component": "component"}
    again = summarise(
        rows.sample(frac=1, random_state=0), THETA, metrics={"loss": METRICS["loss"]}, **long
    )
    assert again["hard"].metric("loss").value == pytest.approx(loss.value)


def test_a_new_metric_needs_no_new_run_and_can_be_a_target():
    def logged(z):
        with Path("calls").open("a") as file:
            file.write("x")
        return hard(z)

    options = {"rng": 0, "workers": 1, "store": "store"}
    size = {"size": lambda kept: kept.sum()}
    first = simulate(vector, logged, THETA, metrics=size, target_se={"size": 0.03}, **options)[
        "logged"
    ]
    assert 0.025 < first.metric("size").se <= 0.03
    second = simulate(vector, logged, THETA, metrics=METRICS, reps=first.reps, **options)["logged"]
    assert 0 < second.metric("false").value < 0.2
    assert len(Path("calls").read_text()) < 1.03 * first.reps


def prediction(data, level):
    x = data["past"]
    margin = stats.t.ppf((1 + level) / 2, 7) * x.std(ddof=1) * np.sqrt(1 + 1 / 8)
    return {"low": x.mean() - margin, "high": x.mean() + margin}


def by_df(data):
    x = data["past"]
    return {"estimate": x.mean(), "se": x.std(ddof=1) * np.sqrt(1 + 1 / 8), "df": 7}


def test_a_prediction_interval_covers_a_truth_of_the_data():
    def run(truth, level, **options):
        def draw(rng):
            return {"past": normal(rng), "next": rng.normal()}

        return simulate(draw, [prediction, by_df], truth, level=level, **QUICK | options)

    result = run(lambda data: data["next"], 0.8, reps=1000)
    one = result["by_df"]
    assert (
        one.coverage == result["prediction"].coverage == pytest.approx(0.8, abs=3 * one.coverage_se)
    )
    assert one.variance == pytest.approx(1 + 1 / 8, abs=3 * one.variance_se)
    assert result["prediction"].bias is None
    summary = summarise(
        result.replications(), "truth", se="se", df="df", method="method", level=0.8
    )
    assert summary["by_df"].coverage == one.coverage
    result.save_figure("zip.png", kind="zip", size=3)

    run(lambda data: data["next"], 0.8, store="store")
    with pytest.warns(DragsimWarning, match="code of method 'prediction', or"):
        run(lambda data: data["next"], 0.5, store="store")
    with pytest.warns(DragsimWarning, match="code of method 'by_df', method 'prediction', or"):
        run(lambda data: -data["next"], 0.5, store="store")


def test_data_and_level_leave_defaults_and_factors_alone():
    assert (
        simulate(normal, {"m": lambda x, level=3: level}, lambda data=1: data, **QUICK)["m"].bias
        == 2
    )
    grid = {"level": 5, "data": 1}
    assert (
        simulate(normal, {"m": lambda x, level: level}, lambda data: data, grid=grid, **QUICK)[
            "m"
        ].bias
        == 4
    )


def test_a_method_may_choose_its_own_target():
    """The larger of two standard normal errors has the mean 1/√π."""

    def winner(z):
        return {"estimate": z.max(), "truth": [5.0, 5.0][z.argmax()]}

    one = simulate(lambda rng: rng.normal(5, size=2), winner, **QUICK | {"reps": 1000})["winner"]
    assert one.bias == pytest.approx(np.pi**-0.5, abs=3 * one.bias_se)


def test_tests_need_no_estimate():
    def each(z):
        return {"p_value": 2 * stats.norm.sf(np.abs(z))}

    result = simulate(
        vector, each, metrics={"any": lambda p_value: (p_value < 0.05).any()}, **QUICK
    )
    p = np.array([each(result.replay(k))["p_value"] for k in range(60)])
    assert result["each"].rejection == pytest.approx(np.mean(p <= 0.05, axis=0))
    assert result["each"].metric("any").value == np.mean((p < 0.05).any(axis=1))
    assert result["each"].bias is None
    assert summarise({"p": p[:, 1]}, p_value="p")["p"].rejection == result["each", 1].rejection


def test_tuning_shares_the_data_sets_and_draws_them_once():
    def draw(rng, n):
        with Path("calls").open("a") as file:
            file.write("x")
        return normal(rng, n)

    methods = {"trimmed": lambda x, cut: stats.trim_mean(x, cut), "mean": np.mean}
    options = {"grid": {"n": [8, 20]}, **QUICK}
    result = simulate(draw, methods, 0, tuning={"cut": [0, 0.25]}, **options, store="store")
    assert len(Path("calls").read_text()) == 120
    untuned = simulate(draw, np.mean, 0, **options)
    assert result.at(cut=0)["trimmed"].mse == pytest.approx(untuned["mean"].mse)
    assert result["mean"].mse.tolist() == untuned["mean"].mse.repeat(2).tolist()
    assert result.replay(3, n=8).tolist() == untuned.replay(3, n=8).tolist()
    more = simulate(draw, methods, 0, tuning={"cut": [0.1, 0.25]}, **options, store="store")
    assert more.at(cut=0.25).to_csv() == result.at(cut=0.25).to_csv()


def test_figures_are_arrays_over_the_settings():
    grid = {"p": [1, 2], "shift": [0, 1, 2]}
    methods = {"first": lambda z: z, "half": lambda z: z / 2}
    result = simulate(
        lambda rng, p, shift: rng.normal(shift, size=p),
        methods,
        lambda p: np.zeros(p),
        grid=grid,
        **QUICK,
    )
    assert result["first"].bias.shape == (6, 2)
    assert result["first", 1].bias[4] == result.at(p=2, shift=1)["first"].bias[1]
    assert np.isnan(result["first"].rmse[:3, 1]).all()
    assert result.at(p=2, shift=[0, 2]).ratio("half", "first").value == pytest.approx(
        np.full((2, 2), 0.25)
    )
    pairs = simulate(
        lambda rng, w: w[0], float, 0, grid={"w": [[1, 2], 1 * np.ones(1), [2, 1]]}, **QUICK
    )
    assert pairs.at(w=[1, 2])["float"].bias == 1


# Batches


def batches(rng, size, n=8):
    return rng.normal(size=(size, n))


def t_interval(x):
    n = x.shape[-1]
    return {"estimate": x.mean(axis=-1), "se": x.std(axis=-1, ddof=1) / np.sqrt(n), "df": n - 1}


@numba.njit("float64[:](float64[:, :])")
def looped(x):
    largest = np.empty(len(x))
    for k in range(len(x)):
        largest[k] = x[k].max()
    return largest


def test_a_batch_gives_what_its_data_sets_give_one_by_one():
    score = {"score": lambda low, high, truth: high - low + 40 * np.maximum(low - truth, 0)}
    result = simulate(batches, [t_interval, looped], 0, metrics=score, batch=25, **QUICK)
    x = np.array([result.replay(k) for k in range(60)])
    assert len(np.unique(x)) == x.size
    rows = t_interval(x) | {"df": [7] * 60}
    single = summarise(rows, 0, se="se", df="df", metrics=score)["estimate"]
    assert result["t_interval"] == single
    assert result["t_interval"].metric("score") == single.metric("score")
    assert result["looped"].bias == pytest.approx(x.max(axis=1).mean())


def test_the_batch_is_part_of_the_seed_and_the_replications_and_workers_are_not():
    def estimates(**options):
        found = simulate(
            batches, t_interval, 0, grid={"n": [3, 4]}, **QUICK | {"batch": 25} | options
        )
        return [row["estimate"] for row in found.at(n=4).replications()]

    plain = estimates(reps=210)
    assert estimates(store="store") == plain[:60]
    assert estimates(reps=210, store="store", workers=2) == plain
    assert estimates(reps=1000, target_se=0.03)[:210] == plain
    with pytest.warns(DragsimWarning, match="code of draw"):
        assert set(estimates(batch=30, store="store")).isdisjoint(plain)


def test_a_nan_fails_one_replication_and_an_error_the_batch():
    def shaky(data):
        x, _ = data
        if x[0] > 0:
            raise ArithmeticError
        return np.where(x > 1, np.nan, x)

    def draw(rng, size):
        return rng.normal(size=size), rng.normal(size=(size, 2))

    for seed in range(3):
        result = simulate(
            draw, shaky, lambda data: data[1][:, 0], batch=10, **QUICK | {"rng": seed}
        )
        x = np.array([result.replay(k)[0] for k in range(60)]).reshape(6, 10)
        truths = np.array([result.replay(k)[1][0] for k in range(60)]).reshape(6, 10)
        failed = (x > 1) | (x[:, :1] > 0)
        assert result["shaky"].failures == failed.sum()
        assert result["shaky"].bias == pytest.approx((x - truths)[~failed].mean())


def test_a_batch_of_named_vectors():
    def draw(rng, size):
        return {"z": rng.normal(list(THETA.values()), size=(size, 3))}

    methods = {
        "array": lambda data: data["z"],
        "frame": lambda data: pd.DataFrame(data["z"], columns=[*THETA]).iloc[:, ::-1],
        "dict": lambda data: {name: data["z"][:, "abc".index(name)] for name in "cab"},
    }
    metrics = {"last": lambda estimate: estimate["c"]}
    result = simulate(draw, methods, THETA, metrics=metrics, batch=3, **QUICK)
    for name in methods:
        assert result[name].bias.tolist() == result["array"].bias.tolist()
        assert result[name].metric("last").value == pytest.approx(3 + result[name, "c"].bias)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"metrics": {"m": lambda estimat: 1}}, "'estimat', which no method returns.*'estimate'"),
        ({"metrics": {"m": lambda estimate: "small"}}, "returned 'small', which is no number"),
        ({"metrics": {"m": lambda estimate: None}}, "returned None, which is no number"),
        ({"metrics": {"m": lambda estimate: [1, 2]}}, r"shape \(2,\), and must give a number"),
        ({"metrics": {"m": lambda estimate: 1 / 0}}, "'m' failed in replication 0, with Zero"),
        ({"metrics": {"mse": lambda estimate: 1}}, "'mse', which is taken"),
        ({"metrics": [abs]}, "metrics must be a dict"),
        ({"methods": lambda x: {"estimate": 1, "size": 1}}, "none of `metrics` names"),
        (
            {"methods": lambda x: {"k": x[x > 0]}, "metrics": {"m": lambda k: 1}},
            "the same one each",
        ),
        ({"grid": {"n": 5}, "tuning": {"n": 3}}, "both have the factor 'n'"),
        ({"tuning": {"n": 3}}, "'n', which no method takes"),
        ({"truth": None}, "truth is needed"),
        ({"truth": lambda data: data[99]}, "truth failed with IndexError"),
        (
            {"batch": 10, "draw": lambda rng, size: normal(rng)},
            r"batch is 10, but draw returned 8 along",
        ),
        ({"batch": 10, "draw": batches}, r"shape \(\) for a batch of 10"),
        ({"batch": 10, "draw": lambda rng: 1}, "draw cannot be called.*rng, size"),
        (
            {
                "batch": 10,
                "draw": batches,
                "methods": t_interval,
                "metrics": {"m": lambda se: se.sum()},
            },
            "10 numbers",
        ),
        ({"batch": 0}, "at least 1"),
    ],
)
def test_bad_input_ends_a_long_run_at_once(options, message):
    with pytest.raises(InputError, match=message):
        simulate(
            **{"draw": normal, "methods": np.mean, "truth": 0, **QUICK, "reps": 10**7} | options
        )
