"""A store gives the numbers of a plain run, and never those of other code."""

import functools
import importlib
import json
import os
import shutil
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from pyarrow import csv as arrow_csv

from dragsim import DragsimWarning, InputError, simulate
from dragsim.simulation.running.replications import Replicator

FORMAT_1 = Path(__file__).parents[1] / "data/stores_format_1/simulate"
NO_HEADER = arrow_csv.ReadOptions(column_names=["factor"])


def logged(name):
    with Path("calls").open("a") as file:
        print(name, file=file)


def calls():
    """Count the calls since the last count, by name."""
    names = Path("calls").read_text().split() if Path("calls").exists() else []
    Path("calls").unlink(missing_ok=True)
    return {name: names.count(name) for name in set(names)}


def draw(rng, n):
    logged("draw")
    return rng.normal(size=n)


def mean(x):
    logged("mean")
    return {"estimate": x.mean() if x[0] < 1 else np.nan, "low": -np.inf, "high": 0.1}


def first(x):
    logged("first")
    return x[0]


@pytest.mark.filterwarnings("error")
def test_a_store_gains_replications_settings_and_methods():
    def run(methods, n, reps, store="store", truth=0):
        return simulate(
            draw, methods, truth, grid={"n": n}, reps=reps, rng=0, workers=1, store=store
        )

    run([mean], [3], 70)
    assert calls() == {"draw": 70, "mean": 70}
    run([mean], [3], 60, truth=1)
    assert calls() == {"draw": 3, "mean": 3}  # the check: both extremes, and a failure
    grown = run([first, mean], [5, 3], 100)
    assert calls() == {"draw": 203, "mean": 133, "first": 200}
    assert repr(grown.replications()) == repr(run([first, mean], [5, 3], 100, None).replications())
    with pytest.raises(InputError, match="seed is 0 there and 1 here"):
        simulate(draw, mean, 0, grid={"n": 3}, rng=1, store="store")


def test_the_check_runs_one_in_fifty():
    options = {"grid": {"n": 3}, "reps": 1000, "rng": 0, "workers": 1, "store": "store"}
    simulate(draw, [mean, first], 0, **options)
    calls()
    simulate(draw, [mean, first], 0, **options)
    assert calls() == {"draw": 20, "mean": 20, "first": 20}


def test_a_method_that_always_failed_leaves_no_failures_in_the_store():
    def from_file(x):
        return float(Path("value").read_text())

    options = {"grid": {"n": 3}, "reps": 60, "rng": 0, "workers": 1, "store": "store"}
    with pytest.raises(InputError, match="FileNotFoundError"):
        simulate(draw, from_file, 0, **options)
    Path("value").write_text("2")
    assert simulate(draw, from_file, 0, **options)["from_file"].reps == 60


STUDY = """
import functools
import numba
import numpy as np
from scipy import stats
import helper
from helper import imported
SCALE = 1
TABLE = np.array([1.0])
def local(): return 1
@functools.cache
def cached(): return 1
@numba.njit
def jitted(): return 1
class Model:
    factor = 1
    @staticmethod
    def static(): return 1
    @property
    def prop(self): return 1
def make(closed):
    def method(x, default=1):
        import late
        nested = sum(SCALE * one for one in TABLE)
        parts = [nested, local(), cached(), jitted.py_func(), closed, default, late.value()]
        parts += [LAW.mean()]
        parts += [helper.attribute(), imported(), Model.factor, Model.static(), Model().prop]
        return x * np.prod(parts) * 1
    return method
LAW = stats.norm(1)
method = make(1)
def draw(rng, f): return f(rng.normal()) * 1.0
def level(x): return x
"""
FILES = {
    "study.py": STUDY,
    "helper.py": "def attribute(): return 1\ndef imported(): return inner()\ndef inner(): return 1",
    "late.py": "def value(): return 1\n",
}
EDITS = {
    "body": ("parts) * 1", "parts) * 2"),
    "global in a generator": ("SCALE = 1", "SCALE = 2"),
    "array": ("[1.0]", "[2.0]"),
    "function": ("local(): return 1", "local(): return 2"),
    "cached function": ("cached(): return 1", "cached(): return 2"),
    "compiled function": ("jitted(): return 1", "jitted(): return 2"),
    "closure": ("make(1)", "make(2)"),
    "default": ("default=1", "default=2"),
    "distribution": ("norm(1)", "norm(2)"),
    "class constant": ("factor = 1", "factor = 2"),
    "static method": ("static(): return 1", "static(): return 2"),
    "property": ("prop(self): return 1", "prop(self): return 2"),
    "another module's function": ("attribute(): return 1", "attribute(): return 2"),
    "what that one calls": ("inner(): return 1", "inner(): return 2"),
    "a late import": ("value(): return 1", "value(): return 2"),
    "draw": (") * 1.0", ") * 2.0"),
    "a function in the grid": ("level(x): return x", "level(x): return 2 * x"),
}


@pytest.mark.parametrize("edit", EDITS)
def test_a_store_never_answers_for_changed_code(edit, monkeypatch):
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(old, new):
        for name, text in FILES.items():
            Path(name).write_text(text.replace(old, new))
        importlib.invalidate_caches()
        study = importlib.import_module("study")
        options = {"grid": {"f": [study.level]}, "reps": 4, "rng": 0, "workers": 1}
        try:
            return simulate(study.draw, study.method, 0, **options, store="store")["method"].bias
        finally:
            for name in FILES:
                sys.modules.pop(name.removesuffix(".py"), None)

    before = run("", "")
    units = sorted(Path("store/units").iterdir())
    assert run("SCALE = 1", "# A remark\nSCALE = 1") == before
    assert sorted(Path("store/units").iterdir()) == units
    with pytest.warns(DragsimWarning, match="has changed since it filled the store"):
        assert run(*EDITS[edit]) == pytest.approx(2 * before)


def hidden():
    return float(os.environ["HIDDEN"])


HIDDEN = {
    "every estimate": lambda x: x[0] + hidden(),
    "the largest estimate": lambda x: min(x[0], 1.5 + hidden()),
    "a failure": lambda x: x[0] if abs(x[1]) > 0.1 else 1 / int(hidden()),
    "an error alone": lambda x: {"estimate": x[0], "se": 1 + hidden()},
    "tiny outputs": lambda x: 1e-10 * x[0] * (1 + hidden()),
}


@pytest.mark.parametrize("method", HIDDEN.values(), ids=HIDDEN)
def test_a_replay_finds_what_no_digest_sees_and_the_old_outputs_stay(method, monkeypatch):
    def run(value, store="store"):
        monkeypatch.setenv("HIDDEN", value)
        options = {"grid": {"n": [2, 3]}, "reps": 100, "rng": 0, "workers": 1, "store": store}
        return repr(simulate(draw, {"m": method, "first": first}, 0, **options).replications())

    monkeypatch.setattr("dragsim.runtime.storage.code.CodeDigests.of", lambda *_: "0" * 16)
    before = run("0")
    with pytest.warns(DragsimWarning, match="method 'm' no longer gives what the store"):
        after = run("1")
    assert before != after == run("1", None)
    calls()
    with warnings.catch_warnings(action="error"):
        assert (run("1"), run("0")) == (after, before)
    assert calls()["draw"] < 50


def rarely(read):
    """Its branch is taken in too few replications for a replay, and gives no extreme estimate."""
    return lambda x: x[0] * (read() if 0.30 < x[0] < 0.31 else 1)


@functools.cache
def read_once():
    return float(Path(os.environ["FILE"]).read_text())


READERS = {
    "open": lambda: float(Path(os.environ["FILE"]).read_text()),
    "a cache": read_once,
    "a memmap": lambda: np.memmap(os.environ["FILE"], "u1")[0] - ord("0"),
    "a pattern": lambda: pl.read_csv("input/*.csv", has_header=False).item(),
    "a compiled reader": lambda: arrow_csv.read_csv("input/factor.csv", NO_HEADER)[0][0].as_py(),
}


@pytest.mark.parametrize(("reader", "workers"), [*((one, 1) for one in READERS), ("a cache", 2)])
def test_a_file_that_a_rare_branch_reads_counts_as_code(reader, workers, monkeypatch):
    def run(factor, store="store"):
        Path("input/factor.csv").write_text(f"{factor}\n")
        read_once.cache_clear()
        options = {"reps": 2000, "rng": 0, "workers": workers if store else 1, "store": store}
        method = rarely(READERS[reader])
        return simulate(lambda rng: rng.normal(size=2), {"m": method}, 0, **options)["m"].mse

    Path("input").mkdir()
    monkeypatch.setenv("FILE", "input/factor.csv")
    before = run(1)
    with pytest.warns(DragsimWarning, match="csv has changed since it filled the store"):
        assert before != run(2) == run(2, None)
    units = set(Path("store/units").iterdir())
    with warnings.catch_warnings(action="error"):
        assert run(1) == before
    assert set(Path("store/units").iterdir()) == units


@pytest.mark.filterwarnings("error")
def test_files_that_a_study_writes_are_no_inputs():
    def through_a_file(x):
        logged("method")
        np.save("scratch.npy", x)
        return np.load("scratch.npy")[0]

    options = {"grid": {"n": 2}, "reps": 200, "rng": 0, "workers": 1, "store": "store"}
    simulate(draw, through_a_file, 0, **options)
    calls()
    Path("scratch.npy").unlink()
    simulate(draw, through_a_file, 0, **options)
    assert calls()["method"] == 4


@pytest.mark.filterwarnings("error")
def test_nor_are_a_log_and_a_file_of_results_that_its_settings_name():
    settings = {"n": 2, "log": "run.log", "out": "results.csv"}
    for reps in (50, 60, 70):
        Path(settings["log"]).write_text(str(reps))
        options = {"reps": reps, "rng": 0, "workers": 1, "store": "store"}
        simulate(lambda rng: rng.normal(size=settings["n"]), first, 0, **options).to_csv(
            settings["out"]
        )
    assert calls() == {"first": 70 + 2 * 2}


def test_no_store_means_no_audit_hook(python):
    script = (
        "import sys, dragsim; sys.addaudithook = None\n"
        "print(dragsim.simulate(lambda rng: 1.0, float, 0, reps=2, workers=1)['float'].bias)"
    )
    assert python("-c", script).stdout == "1.0\n"


@pytest.mark.parametrize("source", ["entropy", "its own generator"])
def test_a_study_that_cannot_be_repeated_needs_the_users_word(source):
    def run(reps=60, **more):
        held = np.random.default_rng(1)
        noise = (lambda: held) if source != "entropy" else np.random.default_rng
        options = {"reps": reps, "rng": 0, "workers": 1, "store": "store", **more}
        with warnings.catch_warnings(action="ignore"):
            return simulate(lambda rng: noise().normal(), float, 0, **options)

    stored = run()["float"]
    with pytest.raises(InputError, match=r'not repeatable.*assume="unchanged"'):
        run()
    found = run(assume="unchanged")
    assert found["float"] == stored
    assert found.to_pandas()["assumed"].tolist() == ["unchanged"]
    assert json.loads(found.pivot().to_json())["assumed"] == ["unchanged"]
    assert "unchanged" in found.pivot().to_latex().split("bottomrule")[1].split("end{tabular}")[0]
    if source != "entropy":
        with pytest.raises(InputError, match="cannot be added to"):
            run(120, assume="unchanged")


@pytest.mark.filterwarnings("error")
def test_a_run_time_may_vary():
    def timed(x):
        return {"estimate": x[0], "seconds": time.perf_counter()}

    options = {"grid": {"n": 2}, "reps": 60, "rng": 0, "workers": 1, "store": "store"}
    options["metrics"] = {"time": lambda seconds: seconds}
    first, again = (simulate(draw, timed, 0, **options).replications() for _ in range(2))
    assert first == again


@pytest.mark.filterwarnings("error")
def test_a_scripts_store_resumes_in_a_notebook_and_ignores_a_namesake_of_an_attribute():
    imports = "import numpy as np, time\nfrom scipy import stats\nt = time.time()\n"
    cell = (
        "def method(x, link):\n    logged('method')\n    return link(np.mean(x))\n"
        "def draw(rng):\n    return stats.t.rvs(5, size=3, random_state=rng)\n"
        "links = [lambda x: np.tanh(x)]\n"
    )
    biases = []
    for cells in ([imports + cell], [imports, cell]):
        names = {"logged": logged, "__name__": "__main__"}
        for one in cells:
            exec(one, names)
        options = {"grid": {"link": names["links"]}, "reps": 100, "rng": 0, "workers": 1}
        biases.append(
            simulate(names["draw"], names["method"], 0, **options, store="s")["method"].bias
        )
    assert biases[0] == biases[1]
    assert calls() == {"method": 102}


def test_a_store_keeps_each_replications_names_for_the_metrics():
    def shares(x):
        return {"estimate": 0.0, "shares": pd.Series([1, 1, 2, 2, 1 + (x[0] > 0)]).value_counts()}

    options = {"grid": {"n": 1}, "reps": 60, "rng": 0, "workers": 1, "store": "store"}
    options["metrics"] = {"ones": lambda shares: shares[1]}
    found = [simulate(draw, shares, 0, **options) for _ in range(2)]
    ones = np.mean([2 + (found[0].replay(k)[0] <= 0) for k in range(60)])
    assert [one["shares"].metric("ones").value for one in found] == [pytest.approx(ones)] * 2


def test_a_truth_that_gains_names_puts_the_stored_outputs_in_its_order():
    def named(x):
        return pd.Series({"a": x[0], "b": 10 + x[1]})

    options = {"grid": {"n": 2}, "reps": 100, "rng": 0, "workers": 1, "store": "store"}
    before = simulate(draw, named, [0, 10], **options)["named"].bias
    calls()
    assert simulate(draw, named, {"b": 10, "a": 0}, **options)["named"].bias == pytest.approx(
        before[::-1]
    )
    assert calls() == {"draw": 2}


def test_a_store_follows_the_truths_names():
    def named(x):
        logged("named")
        return pd.Series({"a": x[0], "b": 10 + x[1]})

    options = {"grid": {"n": 2}, "reps": 100, "rng": 0, "workers": 1, "store": "store"}
    before = simulate(draw, named, {"a": 0, "b": 10}, **options)["named"].bias
    after = simulate(draw, named, {"b": 10, "a": 0}, **options)["named"].bias
    assert after.tolist() == before[::-1].tolist()
    assert calls()["named"] == 102


def test_a_store_of_format_1_opens(monkeypatch):
    """Bytecode differs between versions of Python, so its digests are taken as they are there."""
    monkeypatch.setattr("dragsim.runtime.storage.code.CodeDigests.of", lambda *_: "0" * 16)
    shutil.copytree(FORMAT_1, "store")
    options = {"grid": {"n": 3}, "reps": 12, "rng": 0, "workers": 1}
    stored = simulate(draw, mean, 0, **options, store="store").replications()
    assert calls() == {"draw": 3, "mean": 3}
    assert repr(stored) == repr(simulate(draw, mean, 0, **options).replications())


@pytest.mark.skipif(sys.version_info[:2] != (3, 11), reason="its digests are of 3.11's bytecode")
def test_a_store_of_release_0_3_keeps_its_digests_and_loses_its_false_failures(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[1] / "released")
    run = importlib.import_module("stored_study").run
    shutil.copytree(FORMAT_1.with_name("simulate-0.3.0"), "store")
    fresh = run(None)
    data = [fresh.replay(k, **setting) for setting in fresh.settings for k in range(200)]
    ran = []
    call = Replicator.__call__
    monkeypatch.setattr(Replicator, "__call__", lambda *job: ran.append(job[1]) or call(*job))
    assert repr(run("store").replications()) == repr(fresh.replications())
    false_failures = sum(x[0] <= -1 or x[3] > 2 for x in data)
    assert (
        sum(len(job.rows) * len(job.methods) for job in ran) == false_failures + 2 * 2 * 4
    )  # and the check
