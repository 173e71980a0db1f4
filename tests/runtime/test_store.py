"""Long runs lose nothing, whatever stops them."""

import errno
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from dragsim import finite_curves
from dragsim.runtime.storage.store import Identity, Store
from dragsim.study import Dataset, run_study

LINE = "study --dataset drssl1 --learner tree --labeled 10 --bags 5 --format csv --no-figure"
FORMAT_1 = Path(__file__).parents[1] / "data" / "stores_format_1"


def saved():
    return {path.name: path.stat().st_mtime_ns for path in Path("store/units").glob("*.json")}


def start(options):
    return subprocess.Popen(
        [sys.executable, "-m", "dragsim", *f"{LINE} {options}".split()],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


@pytest.fixture
def run(cli):
    return lambda options: cli(f"{LINE} --workers 1 {options}")


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_goes_on_to_the_same_table(run, stop):
    with start("--trials 100000 --store store --workers 2") as child:
        while len(saved()) < 6:
            assert child.poll() is None
            time.sleep(0.01)
        workers = psutil.Process(child.pid).children()
        (os.killpg if stop == signal.SIGINT else os.kill)(child.pid, stop)
        errors = child.communicate(timeout=60)[1]  # this waits for the workers' pipes too
    assert workers
    if stop == signal.SIGINT:
        assert child.returncode == 130
        assert "Interrupted" in errors
    before = saved()
    trials = f"--trials {len(before) + 6}"
    assert run(f"{trials} --store store").stdout == run(trials).stdout
    assert before.items() <= saved().items()


def test_a_full_disk_keeps_what_was_saved(run, monkeypatch):
    def filling(_):
        if len(saved()) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", filling)
        result = run("--trials 4 --store store")
    assert result.exit_code == 2
    assert "No space left" in result.stderr
    resumed = run("--trials 4 --store store")
    assert "Reusing 2 of 4" in resumed.stderr
    assert resumed.stdout == run("--trials 4").stdout


def test_two_runs_can_share_a_store(run):
    children = [start("--trials 25 --store store --workers 1") for _ in range(2)]
    tables = {child.communicate()[0] for child in children}
    assert tables == {run("--trials 25").stdout} == {run("--trials 25 --store store").stdout}


@pytest.mark.parametrize(
    ("damage", "options", "message"),
    [
        (None, "--seed 3", "seed is 0 there and 3 here"),
        (None, "--ratio calibrated", "ratio is 'kulsif' there and 'calibrated' here"),
        (lambda text: text[:50], "", "L10-1.json is cut short"),
        (lambda text: text.replace('"base": ', '"base": 1'), "", "does not match its checksum"),
        (lambda text: text.replace('n": 2,', 'n": 7,'), "", "has format 7"),
    ],
)
def test_a_foreign_or_damaged_store_is_refused_and_left_alone(run, damage, options, message):
    run("--trials 2 --store store")
    unit = Path("store/units/drssl1-tree-L10-1.json")
    if damage:
        unit.write_text(damage(unit.read_text()))
    before = saved()
    result = run(f"--trials 3 --store store {options}")
    assert (result.exit_code, saved()) == (2, before)
    assert message in " ".join(result.stderr.split())


def test_other_folders_commands_and_data_are_refused():
    options = {"labeled": 4, "unlabeled": 4, "trials": 1, "bags": 1, "rng": 0, "workers": 1}
    rows = [[float(i)] for i in range(20)]
    run_study(Dataset("../my set", "regression", rows, range(20)), "tree", store="store", **options)
    assert [path.name for path in Path().iterdir()] == ["store"]
    with pytest.raises(ValueError, match=r"dataset \.\./my set is"):
        run_study(
            Dataset("../my set", "regression", rows, range(1, 21)), "tree", store="store", **options
        )
    with pytest.raises(ValueError, match="command is 'study' there and 'finite' here"):
        finite_curves(rng=0, store="store")
    with pytest.raises(ValueError, match="is not a store"):
        Store("store/units", Identity({"store": {}}))


def test_a_saved_unit_is_never_replaced():
    store = Store("store", Identity({"store": {}}))
    store.save("unit", 1)
    store.save("unit", 2)
    assert store.load("unit") == 1


def test_stores_of_format_1_still_open(run, caplog):
    """The folder holds real stores. They must open in every release, so never regenerate them."""
    caplog.set_level("INFO")
    shutil.copytree(FORMAT_1, "old")
    options = {"b": [0, 2], "n": 20, "unlabeled": 50, "reps": 30, "bags": 3, "rng": 0}
    stored = finite_curves(**options, store="old/finite")
    assert "Reusing 1 of 1" in caplog.text
    assert stored.v2.value == pytest.approx(finite_curves(**options).v2.value)
    found = run("--trials 2 --store old/study")
    assert "Reusing 2 of 2" in found.stderr
    assert found.stdout.endswith(",2,5,kulsif,fixed,0,0\n")
