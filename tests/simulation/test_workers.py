"""Workers and clusters give the numbers of a plain run, or are not used; and they always end."""

import importlib
import json
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import psutil
import pytest
from distributed import Client, LocalCluster
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.random import normal

from dragsim import DragsimWarning, InputError, simulate

# ruff: noqa: NPY002

pytestmark = pytest.mark.filterwarnings("error::dragsim.DragsimWarning")


def rows(*study, **options):
    return repr(simulate(*study, **{"reps": 60, "rng": 0} | options).replications())


def estimates(result):
    return [row["estimate"] for row in result.replications()]


METHODS = {
    "mean": lambda x: x.mean(),
    "own rng": lambda x, rng: {"estimate": rng.choice(x), "se": x.std() or np.nan},
    "rarely global": lambda x: x[0] if x[0] < 1.5 else random.random(),
    "failing": lambda x: 1 / int(x[0] < 1),
}


@settings(max_examples=5)
@given(
    names=st.lists(st.sampled_from(list(METHODS)), min_size=1, unique=True),
    sizes=st.lists(st.integers(1, 5), min_size=1, max_size=3, unique=True),
    reps=st.integers(10, 120),
    seed=st.integers(0, 99),
    share=st.floats(0, 0.99),
)
def test_neither_workers_a_store_nor_an_interruption_matter(names, sizes, reps, seed, share):
    def draw(rng, n):
        if (left := os.environ.get("DRAWS_LEFT")) is not None:
            os.environ["DRAWS_LEFT"] = str(int(left) - 1)
            if left == "0":
                raise KeyboardInterrupt
        return rng.normal(size=n)

    study = draw, {name: METHODS[name] for name in names}, 0
    options = {"grid": {"n": sizes}, "reps": reps, "rng": seed}
    plain = rows(*study, **options, workers=1)
    with tempfile.TemporaryDirectory() as store:
        with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setenv("DRAWS_LEFT", str(int(share * reps * len(sizes))))
            rows(*study, **options, workers=1, store=store)
        assert rows(*study, **options, workers=2, store=store) == plain
        assert rows(*study, **options, workers=1, store=store) == plain


def test_global_generators_are_seeded_and_put_back():
    def draw(rng):
        return normal() + random.gauss()  # `normal` holds NumPy's generator

    np.random.seed(1)
    random.seed(1)
    following = np.random.normal(size=3)[1:].tolist(), random.random()
    np.random.seed(1)
    random.seed(1)
    np.random.normal()  # leaves a second normal number waiting
    methods = {"data": float, "noise": lambda x: np.random.rand(), "other": lambda x: normal()}
    one = simulate(draw, methods, 0, reps=200, rng=0, workers=1)
    assert len(set(estimates(one))) == 600
    assert one.replay(17) == estimates(one)[17]
    assert estimates(simulate(draw, methods, 0, reps=200, rng=0, workers=2)) == estimates(one)
    alone = simulate(draw, {"other": methods["other"]}, 0, reps=200, rng=0, workers=1)
    assert estimates(alone) == estimates(one)[400:]
    assert (np.random.normal(size=2).tolist(), random.random()) == following


def test_a_study_that_leaves_them_alone_is_not_seeded(monkeypatch):
    monkeypatch.setattr("dragsim.runtime.generators.seed_globals", None)
    assert simulate(lambda rng: rng.normal(), float, 0, reps=60, workers=1)["float"].reps == 60


@pytest.mark.parametrize("workers", [1, 2])
def test_a_generator_of_the_studys_own_is_not_repeated(workers):
    held = {"rng": np.random.default_rng(5)}
    with pytest.warns(DragsimWarning, match="draws from a generator of its own"):
        found = simulate(lambda rng: held["rng"].normal(), float, 0, reps=60, workers=workers)
    assert estimates(found) == np.random.default_rng(5).normal(size=60).tolist()


def test_nor_is_any_other_state():
    counter = iter(range(10**6))
    with pytest.warns(DragsimWarning, match="is not repeatable"):
        found = simulate(lambda rng: next(counter), float, 0, reps=60, workers=2)
    assert len(set(estimates(found))) == 60


def test_a_short_job_starts_no_worker(monkeypatch):
    monkeypatch.setattr("dragsim.runtime.workers.pool._Processes", None)
    monkeypatch.setattr("dragsim.runtime.workers.pool._SECONDS_ALONE", 60)
    assert simulate(lambda rng: rng.normal(), float, 0)["float"].reps == 1000


def test_a_long_job_hands_over_to_workers(monkeypatch):
    monkeypatch.setattr("dragsim.runtime.workers.pool._SECONDS_ALONE", 0)
    monkeypatch.setattr("dragsim.runtime.workers.pool.worker_count", lambda workers: 2)

    def draw(rng):
        Path(f"{os.getpid()}.pid").touch()
        return rng.normal()

    assert rows(draw, float, 0) == rows(lambda rng: rng.normal(), float, 0, workers=1)
    assert {path.stem for path in Path().glob("*.pid")} > {str(os.getpid())}


def test_what_cannot_be_sent_runs_here():
    lock = threading.Lock()
    study = lambda rng: rng.normal() + lock.locked(), float, 0
    with pytest.warns(DragsimWarning, match="cannot be given your functions.*lock"):
        assert rows(*study, workers=2) == rows(*study, workers=1)


@pytest.mark.parametrize("part", ["draw", "a rare branch"])
def test_workers_that_differ_leave_nothing_in_the_result_or_the_store(part):
    home = os.getpid()

    def draw(rng):
        return rng.normal() / (part != "draw" or os.getpid() == home)

    def method(z):
        return z / (z < 2 or os.getpid() == home)

    plain = rows(draw, method, 0, reps=300, workers=1)
    with pytest.warns(DragsimWarning, match="ZeroDivisionError.* done in this process"):
        assert rows(draw, method, 0, reps=300, workers=2, store="store") == plain
    assert rows(draw, method, 0, reps=300, workers=1, store="store") == plain


@pytest.fixture
def module(monkeypatch):
    """Write the user's module `mine`, and import it or load it again."""
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def written(text):
        Path("mine.py").write_text(text)
        importlib.invalidate_caches()
        return importlib.reload(importlib.import_module("mine"))

    yield written
    sys.modules.pop("mine", None)


def test_workers_have_a_module_as_it_is_here(module):
    mine = module("EFFECT = 0\ndef shifted(z): return z + EFFECT\n")
    mine.EFFECT = 2.5
    methods = {"function": mine.shifted, "module": lambda z: mine.EFFECT}
    found = simulate(lambda rng: 0.0, methods, 0, reps=9, workers=2)
    assert found["function"].bias == found["module"].bias == 2.5


def test_a_module_that_cannot_be_copied_is_imported(module):
    mine = module("import threading\nLOCK = threading.Lock()\ndef locked(z): return LOCK.locked()")
    assert simulate(lambda rng: 0.0, mine.locked, 1, reps=9, workers=2)["locked"].bias == -1


SCRIPT = """
import functools, multiprocessing, sys
sys.modules.update(dict.fromkeys(["pandas", "sklearn", "psutil"]))
import dragsim, numpy as np
print("started", file=sys.stderr)
multiprocessing.set_start_method("fork")
OFFSET, cut = 2, 0.5
@functools.cache
def factorial(k): return 1 if k < 2 else k * factorial(k - 1)
def query(text): return eval(text.replace("@", ""), sys._getframe(1).f_globals)
def method(x, rng): return x.max() + rng.random() + factorial(3) + len(__file__) + query("@cut")
np.seterr(invalid="raise")
methods = {"max": method, "root": lambda x: np.nan_to_num(np.sqrt(x[0] - 1))}
draw = lambda rng: rng.normal(size=3) + OFFSET
print(dragsim.simulate(draw, methods, OFFSET, reps=200, rng=0, workers=int(sys.argv[1])).to_csv())
"""


def test_an_unguarded_script_reaches_the_workers_whole_with_the_core_alone(python):
    Path("script.py").write_text(SCRIPT)
    ended = python("script.py", "2")
    assert ended.stderr == "started\n"
    assert ended.stdout == python("script.py", "1").stdout != ""


def test_a_special_function_reaches_the_workers_by_its_own_module(python):
    script = """
import multiprocessing
from scipy.special import expit
import dragsim
print(dragsim.simulate(lambda rng: 0.0, {"m": lambda x: expit(x)}, 0, workers=2)["m"].bias)
"""
    done = python("-c", script)
    assert (done.stdout, done.stderr) == ("0.5\n", "")


def test_a_library_with_threads_does_not_hang():
    import polars as pl

    def method(z):
        return pl.DataFrame({"g": [0, 0], "z": z}).group_by("g").mean()["z"][0]

    study = lambda rng: rng.normal(size=2), method, 0
    assert rows(*study, workers=1) == rows(*study, workers=2)


KEEPS_THE_GIL_ON_LINUX = "PyDLL" if sys.platform == "linux" else "CDLL"
STOPPED = """
import ctypes, os, sys, dragsim
from pathlib import Path
sys.is_home = True
def method(z):
    if not hasattr(sys, "is_home") and len(list(Path("store/units").iterdir())) >= 4:
        Path(f"{os.getpid()}.busy").touch()
        getattr(ctypes, sys.argv[2])(None).sleep(600)  # compiled code; PyDLL keeps the GIL
    return z
draw = lambda rng: rng.normal()
options = {"reps": 900, "rng": 0, "workers": int(sys.argv[1])}
print(dragsim.simulate(draw, {"m": method}, 0, **options, store="store").to_csv())
"""


@pytest.mark.parametrize(
    ("stop", "library"), [(signal.SIGINT, "PyDLL"), (signal.SIGKILL, KEEPS_THE_GIL_ON_LINUX)]
)
def test_a_stopped_run_leaves_no_worker_and_goes_on(python, stop, library):
    Path("script.py").write_text(STOPPED)
    child = subprocess.Popen(
        [sys.executable, "script.py", "2", library],
        stderr=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    while not list(Path().glob("*.busy")):
        assert child.poll() is None
        time.sleep(0.01)
    others = psutil.Process(child.pid).children()
    saved = set(Path("store/units").glob("*.json"))
    child.send_signal(stop)
    assert child.wait(timeout=30) != 0
    deadline = time.monotonic() + 30
    while any(map(is_alive, others)):
        assert time.monotonic() < deadline
        time.sleep(0.01)

    plain = simulate(lambda rng: rng.normal(), {"m": float}, 0, reps=900, rng=0, workers=1)
    assert python("script.py", "1", library).stdout == plain.to_csv() + "\n"
    units = [json.loads(path.read_text())["value"] for path in Path("store/units").glob("*.json")]
    assert len(saved) >= 4
    assert saved <= set(Path("store/units").glob("*.json"))
    assert (
        sum(len(unit["outputs"]["m"]["values"]["estimate"]) for unit in units) == 900
    )  # once each


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("stop", "message"),
    [(signal.SIGKILL, "SIGKILL, perhaps for lack of memory"), (signal.SIGSEGV, "SIGSEGV, a crash")],
)
def test_a_killed_worker_is_a_message(stop, message):
    with pytest.raises(OSError, match=f"a worker process was killed by {message}"):
        simulate(lambda rng: os.kill(os.getpid(), stop), np.mean, 0, workers=2)


QUIET = """
import dragsim, numba, numpy as np
@numba.njit(parallel=True)
def total(x):
    return (x * x).sum() + numba.get_num_threads()
def run(workers):
    draw = lambda rng: rng.normal(size=1000)
    return dragsim.simulate(draw, total, 0, reps=20, rng=0, workers=workers)["total"].bias
print(run(1) == run(2), run(1) == run(1))
"""


def test_numbas_threads_change_nothing(python):
    done = python("-c", QUIET, NUMBA_NUM_THREADS="2")
    assert (done.stdout, done.stderr) == ("True True\n", "")


@pytest.mark.parametrize(
    "how", ["del _multiprocessing.SemLock", "_multiprocessing.SemLock = Lacking"]
)
def test_a_host_without_semaphores_runs_quietly(python, how):
    script = f"""
import _multiprocessing
class Lacking:
    SEM_VALUE_MAX = 1
    def __init__(self, *_):
        raise OSError(38, "Function not implemented")
{how}
import dragsim
for workers in (None, 2):
    print(dragsim.simulate(lambda rng: 1.0, float, 0, workers=workers)["float"].bias)
"""
    done = python("-c", script)
    assert (done.stdout, done.stderr) == ("1.0\n1.0\n", "")


@pytest.mark.skipif(
    sys.version_info < (3, 14), reason="only there are annotations left unevaluated"
)
def test_an_annotation_may_name_what_is_not_imported(python):
    script = """
import dragsim
def method(x: Unknown) -> Unknown: return x
def metric(estimate: Unknown): return estimate
options = {"metrics": {"m": metric}, "rng": 0, "store": "s", "workers": 2}
study = dragsim.simulate(lambda rng: 1.0, method, 0, **options)
print(study["method"].bias)
"""
    done = python("-c", script)
    assert (done.stdout, done.stderr) == ("1.0\n", "")


def test_a_method_may_start_threads_that_use_dragsim():
    def inner(_):
        return simulate(lambda rng: 1.0, float, 0, reps=2, workers=1)["float"].bias

    def method(x):
        with ThreadPoolExecutor(2) as pool:
            return sum(pool.map(inner, range(2)))

    assert simulate(lambda rng: 0, method, 2, reps=3, workers=1)["method"].mse == 0


@pytest.fixture
def client():
    local = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp", "processes": False}
    with (
        LocalCluster(n_workers=1, threads_per_worker=2, **local) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_cluster_gives_the_same_numbers_or_is_refused(client):
    study = lambda rng, n: rng.normal(size=n), {"max": lambda x: x.max()}, 0
    options = {"grid": {"n": [2, 5]}, "reps": 300}
    found = rows(*study, **options, scheduler=client, store="store")
    assert found == rows(*study, **options, workers=1)

    def stale(z):
        return z + (threading.current_thread() is not threading.main_thread())

    with pytest.raises(InputError, match=r"other results for method 'stale'.*restart the workers"):
        rows(lambda rng: rng.normal(), stale, 0, scheduler=client, store="other")
    assert not list(Path("other/units").iterdir())
