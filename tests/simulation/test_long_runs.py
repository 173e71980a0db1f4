"""Stores, workers and clusters give the numbers of a plain run, and never those of other code."""

import importlib
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster

from dragsim import DragsimWarning, InputError, simulate

FORMAT_1 = Path(__file__).parents[1] / "data/stores_format_1/simulate"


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
    assert calls() == {}
    grown = run([first, mean], [5, 3], 100)
    assert calls() == {"draw": 200, "mean": 130, "first": 200}
    assert repr(grown.replications()) == repr(run([first, mean], [5, 3], 100, None).replications())
    with pytest.raises(InputError, match="seed is 0 there and 1 here"):
        simulate(draw, mean, 0, grid={"n": 3}, rng=1, store="store")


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


def test_a_store_of_format_1_opens(monkeypatch):
    """Bytecode differs between versions of Python, so its digests are taken as they are there."""
    monkeypatch.setattr("dragsim.runtime.storage.code.CodeDigests.of", lambda *_: "0" * 16)
    shutil.copytree(FORMAT_1, "store")
    options = {"grid": {"n": 3}, "reps": 12, "rng": 0, "workers": 1}
    stored = simulate(draw, mean, 0, **options, store="store").replications()
    assert calls() == {}
    assert repr(stored) == repr(simulate(draw, mean, 0, **options).replications())


SCRIPT = """
import multiprocessing, sys, time
sys.modules.update(dict.fromkeys(["pandas", "sklearn", "joblib", "cloudpickle", "threadpoolctl"]))
import dragsim
print("started", file=sys.stderr)
start_method, workers, pause, *store = sys.argv[1:]
multiprocessing.set_start_method(start_method)
OFFSET = 2
def draw(rng):
    time.sleep(float(pause))
    return rng.normal(size=3) + OFFSET
result = dragsim.simulate(
    draw, {"max": lambda x, rng: x.max() + rng.random()}, OFFSET,
    reps=400, rng=0, workers=int(workers), store=store[0] if store else None,
)
print(result.to_csv())
"""


@pytest.mark.parametrize("start_method", ["fork", "spawn", "forkserver"])
def test_an_unguarded_scripts_lambdas_reach_the_workers_with_the_core_alone(python, start_method):
    Path("script.py").write_text(SCRIPT)
    ended = python("script.py", start_method, "2", "0")
    assert ended.stderr == "started\n"
    assert ended.stdout == python("-c", SCRIPT, start_method, "1", "0").stdout != ""


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_leaves_no_worker_and_goes_on(python, stop):
    Path("script.py").write_text(SCRIPT)
    command = ["script.py", "fork", "2", "0.02", "store"]
    child = subprocess.Popen(
        [sys.executable, *command],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while len(saved := set(Path("store/units").glob("*.json"))) < 4 and child.poll() is None:
        time.sleep(0.01)
    workers = psutil.Process(child.pid).children()
    child.send_signal(stop)
    assert child.wait() != 0
    _, alive = psutil.wait_procs(workers, timeout=5)
    assert len(workers) == 2
    assert all(one.status() == psutil.STATUS_ZOMBIE for one in alive)

    assert python(*command).stdout == python("script.py", "fork", "1", "0").stdout != ""
    ranges = [path.stem.split("-")[2:4] for path in Path("store/units").glob("*.json")]
    assert sum(int(end) - int(start) for start, end in ranges) == 400  # none was run twice
    assert all(path.exists() for path in saved)


def test_a_killed_worker_is_a_message():
    with pytest.raises(OSError, match="a worker process was killed"):
        simulate(lambda rng: os.kill(os.getpid(), signal.SIGKILL), np.mean, 0, workers=2)


def test_a_cluster_gives_the_same_numbers():
    study = lambda rng, n: rng.normal(size=n), {"max": lambda x: x.max()}, 0
    options = {"grid": {"n": [2, 5]}, "reps": 300, "rng": 0}
    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp", "processes": False}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        found = simulate(*study, **options, scheduler=client, store="store")
    assert found.to_json() == simulate(*study, **options, workers=1).to_json()
