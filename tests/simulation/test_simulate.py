"""What a replication depends on, what a failure does, and what is refused before a long run."""

import collections
import dataclasses
import functools
import json
import pickle
import sys
import threading
import traceback
import warnings
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from dragsim import DragsimWarning, InputError, simulate


def draw(rng, n=5, df=30):
    return rng.standard_t(df, n)


def jittered(x, rng):
    return x.mean() + rng.normal()


def t_interval(x):
    test = stats.ttest_1samp(x, 0)
    low, high = test.confidence_interval()
    return {"estimate": x.mean(), "low": low, "high": high, "p_value": test.pvalue}


def run(methods=np.mean, truth=0, function=draw, **options):
    return simulate(function, methods, truth, **{"reps": 60, "rng": 1, "workers": 1} | options)


def estimates(result, method="mean"):
    return [row["estimate"] for row in result.replications() if row["method"] == method]


def test_normal_means_have_their_known_figures():
    def z_interval(x, n):
        return {"estimate": x.mean(), "se": n**-0.5}

    result = run(
        z_interval, 0.5, lambda rng, n: rng.normal(0.5, 1, n), grid={"n": [4, 16]}, reps=4000
    )
    z = stats.norm.ppf(0.975)
    for n in (4, 16):
        one = result.at(n=n)["z_interval"]
        power = stats.norm.sf(z - 0.5 * n**0.5) + stats.norm.cdf(-z - 0.5 * n**0.5)
        known = {"bias": 0, "variance": 1 / n, "mse": 1 / n, "coverage": 0.95, "rejection": power}
        for metric, value in known.items():
            assert abs(getattr(one, metric) - value) < 3.5 * getattr(one, f"{metric}_se"), metric
        assert (one.length, one.model_se) == pytest.approx((2 * z / n**0.5, n**-0.5))


def test_a_methods_own_interval_and_p_value_are_used():
    one = run(t_interval)["t_interval"]
    assert 0 < one.rejection == pytest.approx(1 - one.coverage)
    assert one.model_se is None


def test_adding_to_a_study_changes_no_other_number():
    small = run({"jittered": jittered}, grid=[{"n": 5, "df": 3}])
    methods = {"other": jittered, "mean": np.mean, "jittered": jittered}
    large = run(methods, grid={"df": [30, 3.0], "n": np.array([9, 5])}, reps=150, workers=2)
    cell = large.at(n=5, df=3)
    assert estimates(cell, "jittered")[:60] == estimates(small, "jittered")
    assert len({*estimates(cell, "jittered"), *estimates(cell, "other")}) == 300
    assert len(set(estimates(large))) == 600
    assert estimates(cell)[17] == large.replay(17, n=5, df=3).mean() == cell.replay(17).mean()
    assert estimates(run(rng=2)) != estimates(run())


def test_a_seed_is_recorded_and_keeps_its_data():
    first = run(rng=None)
    assert run(rng=first.seed).to_json() == first.to_json()
    # The first words of SHAKE-128("1|None|n=2|0") seed PCG64. Stores rely on that.
    found = run(function=lambda rng, n: rng.integers(10**9, size=n), grid={"n": 2}).replay(0)
    assert found.tolist() == [438626440, 840303216]


def test_spawned_generators_and_scipy_depend_on_the_replication_alone():
    def nested(rng, law):
        return law.rvs(3, random_state=rng.spawn(2)[1])

    result = run(function=nested, grid={"law": [stats.t(3), stats.norm(scale=2)]})
    np.random.random()  # noqa: NPY002
    assert estimates(result.at(law=stats.t(3)))[40] == result.replay(40, law="t(3)").mean()
    assert [row["law"] for row in json.loads(result.to_json())["rows"]] == ["t(3)", "norm(scale=2)"]


def test_vectors_have_a_figure_for_each_part():
    buffer = np.empty(2)

    def both(x):
        buffer[:] = x.mean(), x[0]
        return {"estimate": buffer, "se": [5**-0.5, 1]}

    result = run({"both": both, "zeros": lambda x: [0, 0]}, [0, 1])
    assert result["both"].bias[0] == pytest.approx(run()["mean"].bias)
    assert result["zeros"].mse.tolist() == [0, 1]
    assert result.difference("both", "zeros").value == pytest.approx(result["both"].mse - [0, 1])
    assert result.to_pandas()["component"].tolist() == [0, 1, 0, 1]


def test_failures_are_counted_and_kept_and_warnings_too():
    def shaky(x):
        if x[0] > 1:
            raise ArithmeticError("no root")
        if x[0] > 0:
            warnings.warn("slow", RuntimeWarning, stacklevel=1)
        return {"estimate": x.mean(), "se": -1 if x[0] < -1 else 1}

    result = run({"shaky": shaky, "mean": np.mean})
    firsts = np.array([result.replay(k)[0] for k in range(60)])
    rows = pd.DataFrame(result.replications()).query("method == 'shaky'")
    assert (rows["failure"] == "ArithmeticError: no root").tolist() == list(firsts > 1)
    assert (rows["failure"] == "its se was negative").tolist() == list(firsts < -1)
    assert (rows["warning"] == "RuntimeWarning: slow").tolist() == list(
        (firsts > 0) & (firsts <= 1)
    )
    one = result["shaky"]
    assert one.failures == 60 - one.reps == np.sum(np.abs(firsts) > 1) > 0
    assert one.bias == pytest.approx(np.mean(np.array(estimates(result))[np.abs(firsts) <= 1]))
    assert (result["mean"].failures, result["mean"].warnings) == (0, 0)
    assert f"shaky failed in {one.failures} replications" in str(result)
    title = result.plot().get_suptitle()
    assert f"{one.reps} to 60 replications" in title
    plt.close("all")


def test_a_method_may_always_fail_in_one_setting():
    result = run({"sixth": lambda x: x[5]}, grid={"n": [3, 9]})
    assert (result.at(n=3)["sixth"].failures, result.at(n=9)["sixth"].failures) == (60, 0)
    assert np.isnan(result.at(n=3)["sixth"].mse)
    assert "IndexError" in str(result)
    result.save_figure("figure.png")


@pytest.mark.parametrize("workers", [1, 2])
def test_a_method_that_always_fails_stops_the_run_with_its_traceback(workers):
    def misspelt(x):
        return x.meen()

    with pytest.raises(InputError, match=r"'misspelt' failed.*error.replay\(0, n=5\)") as caught:
        run([np.mean, misspelt], grid={"n": [5]}, reps=10**7, workers=workers)
    assert "return x.meen()" in "".join(traceback.format_exception(caught.value))
    assert caught.value.replay(0, n=5).tolist() == run(grid={"n": [5]}).replay(0).tolist()


@pytest.mark.parametrize("workers", [1, 2])
def test_so_does_a_draw_that_fails_once(workers):
    def unlucky(rng):
        return np.ones(1) * (1 / int(rng.integers(300)))

    with pytest.raises(InputError, match="draw failed with ZeroDivisionError") as caught:
        run(function=unlucky, reps=10**7, workers=workers)
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    with pytest.raises(ZeroDivisionError):
        eval(str(caught.value).split("call ")[1].split(";")[0], {"error": caught.value})


Pair = collections.namedtuple("Pair", "x y")
Record = dataclasses.make_dataclass("Record", ["x"], frozen=True)
Slotted = dataclasses.make_dataclass("Slotted", ["x"], slots=True)


class Holder:
    def __init__(self, x, lock=None):
        self.x = x
        self.lock = lock


@pytest.mark.parametrize(
    ("pack", "unpack"),
    [
        (lambda x: x, lambda data: data),
        (lambda x: (1, [x]), lambda data: data[1][0]),
        (lambda x: {"x": x}, lambda data: data["x"]),
        (lambda x: Pair(x, 1), lambda data: data.x),
        (Record, lambda data: data.x),
        (Slotted, lambda data: data.x),
        (Holder, lambda data: data.x),
        (lambda x: Holder(x, threading.Lock()), lambda data: data.x),
        (lambda x: [5, x, "a"], lambda data: data[1]),
        (lambda x: collections.deque([x]), lambda data: data[0]),
        (lambda x: np.array([x, None], dtype=object), lambda data: data[0]),
        (lambda x: (one for one in [x]), next),
        (np.ma.array, lambda data: data),
        (np.ndarray.tolist, lambda data: data),
        (pd.Series, lambda data: data),
    ],
)
def test_no_method_changes_the_data_of_the_next(pack, unpack):
    def spoiler(data):
        try:
            unpack(data)[0] = 99
        except ValueError:
            return 1
        return 0

    methods = {"spoiler": spoiler, "mean": lambda data: np.mean(unpack(data))}
    result = run(methods, function=lambda rng: pack(draw(rng)))
    assert estimates(result) == pytest.approx(estimates(run()))


def test_methods_get_the_factors_that_they_name_and_a_note_says_so():
    def scaled(factor, x, q):
        return factor * q

    @functools.wraps(scaled)
    def decorated(x, q):
        return scaled(5, x, q)

    methods = {
        "named": lambda x, q=10: q,
        "bound": functools.partial(lambda x, q: q, q=7),
        "renamed": functools.update_wrapper(functools.partial(scaled, 2), scaled),
        "decorated": decorated,
        "numpy's": np.percentile,
    }
    result = run(methods, function=lambda rng: np.arange(101.0), grid={"q": [2, 3]})
    assert [result.at(q=3)[name].bias for name in methods] == [3, 7, 6, 15, 3]
    note = "named takes q (in place of its default, 10); renamed takes q; decorated takes q;"
    assert note in " ".join(str(result).split())


def test_an_exit_is_a_failure_and_a_lack_of_memory_is_none():
    result = run({"m": lambda x: sys.exit() if x[0] > 1 else x[0]})
    assert result["m"].failures == sum(result.replay(k)[0] > 1 for k in range(60)) > 0
    with pytest.raises(InputError, match="draw failed with SystemExit: 3"):
        run(function=lambda rng: sys.exit(3))

    def hungry(x):
        return np.empty(2**50 if x[0] > 1 and Path("short").exists() else 1).size

    Path("short").touch()
    with pytest.raises(MemoryError):
        run(hungry, store="store")
    Path("short").unlink()
    assert run(hungry, store="store")["hungry"].reps == 60


def test_outputs_that_never_varied_do_not_meet_a_target_early():
    def hard(seed, c, **options):
        method = {"hard": lambda z: z * (abs(z) > c)}
        return simulate(lambda rng: rng.normal(), method, 0, rng=seed, workers=1, **options)

    seed = next(seed for seed in range(9) if hard(seed, 3, reps=200)["hard"].mse == 0)
    found = hard(seed, 3, target_se=0.005)["hard"]
    assert abs(found.mse - 2 * (3 * stats.norm.pdf(3) + stats.norm.sf(3))) < 3 * found.mse_se
    never = hard(0, 9, target_se=0.005)
    assert never["hard"].reps == 10_000
    assert "The estimates never varied for hard." in str(never)


def test_each_setting_stops_at_the_wanted_error():
    result = simulate(draw, np.mean, 0, grid={"n": [4, 64]}, target_se=0.01, rng=0)
    few, many = (result.at(n=n)["mean"] for n in (64, 4))
    assert few.reps == 200
    assert 0.008 < many.bias_se <= 0.01
    again = simulate(draw, np.mean, 0, grid={"n": 4}, target_se=0.01, rng=0, workers=2)
    assert again["mean"] == many
    assert run(t_interval, target_se={"coverage": 0.01}, reps=900)["t_interval"].coverage_se <= 0.01
    with pytest.warns(DragsimWarning, match="not reached in 300 replications"):
        assert "an error of up to" in str(run(target_se=1e-4, reps=300))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"grid": {}}, "grid is empty"),
        ({"grid": []}, "grid is empty"),
        ({"grid": {"n": []}}, "the factor 'n' has no values"),
        ({"grid": {"n": [5, 5.0]}}, "the setting n=5 twice"),
        ({"grid": [{"n": 5}, {"df": 3}]}, "the same factors"),
        ({"grid": {"N": [5]}}, "'N', which neither draw nor any method takes"),
        ({"grid": {"n": range(200), "df": range(200)}}, "limit of 10,000 settings"),
        ({"grid": [5]}, "grid must be a dict"),
        ({"truth": [0, 0]}, r"shape \(\), but truth has the shape \(2,\)"),
        ({"truth": lambda n: 0}, "truth cannot be called"),
        ({"truth": np.nan}, "finite number or vector"),
        ({"methods": lambda x: (1.0, 0.1)}, r"shape \(2,\), but truth"),
        ({"methods": lambda x: {"estimate": 1, "pvalue": 1}}, "Did you mean 'p_value'"),
        ({"methods": lambda x: {"se": 1}}, "without the key 'estimate'"),
        ({"methods": lambda x: {"estimate": 1, "low": 1}}, "only one of low and high"),
        ({"methods": lambda x: {"estimate": 1, "low": 2, "high": 0}}, "low was above its high"),
        ({"methods": lambda x: "1"}, "not a number"),
        ({"methods": lambda x: None}, "failed in each of the first 50"),
        ({"methods": lambda x, k: 1}, "missing a required argument: 'k'"),
        ({"methods": [lambda x: 1, lambda x: 2]}, "'<lambda>' twice"),
        ({"methods": {"a": 1}}, "must be a function"),
        ({"methods": {}}, "at least one"),
        ({"function": lambda: 1}, "draw cannot be called"),
        ({"reps": 1}, "reps must be from 2"),
        ({"reps": 10**10}, "reps must be from 2 to 100,000,000"),
        ({"level": 95}, "between 0 and 1"),
        ({"target_se": {"coverage": 0.1}}, "no method returns"),
        ({"store": "store", "rng": None}, "needs a seed"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(InputError, match=message):
        run(**{"reps": 10**7} | options)


def test_choosing_settings():
    result = run(grid={"n": [5, 9], "df": [3, 30]})
    assert result.at(df=3).settings == ({"n": 5, "df": 3}, {"n": 9, "df": 3})
    assert list(result) == ["mean"]
    with pytest.raises(KeyError, match=r"2 settings: choose one, as with at\(n=5, df=3\)"):
        result.at(df=3).replay(0)
    with pytest.raises(KeyError, match="n is never 7 here, but 5, 9"):
        result.at(n=7)
    assert pickle.loads(pickle.dumps(run(lambda x: 1.0))).to_csv() == run(lambda x: 1.0).to_csv()


def test_names_stay_text_in_every_format():
    name = "_=$a$ & <b>|\x1b"
    grid = {"method": ["=1+1", "$x"]}
    result = run({name: t_interval}, function=lambda rng, method: draw(rng), grid=grid, reps=9)
    assert result.to_pandas()["method_setting"].tolist() == grid["method"]
    assert "'=1+1" in result.to_csv()
    assert r"\_=\$a\$ \& $<$b$>$\textbar{}" in result.to_latex()
    assert r"\$a\$ \& \<b>\|" in result.to_markdown()
    assert "&amp; &lt;b&gt;" in result._repr_html_()
    assert "\x1b" not in str(result)
    assert max(map(len, str(result).splitlines())) <= 80
    assert r"_=\$a\$" in result.plot().legends[0].get_texts()[0].get_text()
    result.save_figure("zip.svg", kind="zip")
    plt.close("all")


def test_the_figures_show_the_numbers():
    result = run([t_interval, np.median], grid={"n": [9, 5], "df": [3, 30]}, reps=200)
    axes = result.plot(x="df", metric=["bias", "coverage"]).axes
    assert [ax.get_title() for ax in axes] == ["n = 9", "n = 5"] * 2
    line, _, (bars,) = axes[1].containers[1]
    cells = [result.at(n=5, df=df)["median"] for df in (3, 30)]
    assert line.get_xydata().tolist() == [[3, cells[0].bias], [30, cells[1].bias]]
    assert np.ptp(bars.get_segments()[0][:, 1]) == pytest.approx(4 * cells[0].bias_se)

    cell = result.at(n=5, df=30)
    (ax,) = cell.plot(kind="zip").axes
    covering, missing = (np.array(one.get_segments()) for one in ax.collections)
    assert len(covering) / 200 == cell["t_interval"].coverage < 1
    assert (missing[:, 0, 0] * missing[:, 1, 0] > 0).all()
    assert missing[:, :, 1].min() > covering[:, :, 1].max()
    with pytest.raises(InputError, match="zip needs a method that returns se"):
        run().plot(kind="zip")
    plt.close("all")
