"""A real Dask scheduler and two worker processes, on loopback."""

import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client, LocalCluster
from sklearn.dummy import DummyRegressor

from dragsim import finite_curves
from dragsim.study import Dataset, run_study

LOCAL = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path_factory):
    folder, started = tmp_path_factory.mktemp("cluster"), []
    contact = ["--scheduler-file", str(folder / "scheduler.json")]

    def dask(*arguments):
        command = [sys.executable, "-m", "dask", *arguments, *LOCAL, *contact]
        started.append(subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL))

    try:
        dask("scheduler", "--port", "0")
        for _ in range(2):
            dask("worker", "--nthreads", "1", "--no-nanny")
        with Client(scheduler_file=contact[1], timeout=120, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=120)
            yield client, started[1:]
    finally:
        for process in started:
            process.kill()
            process.wait()


def test_a_cluster_that_loses_a_worker_gives_the_serial_result(cluster, cli):
    client, workers = cluster
    X = np.random.default_rng(0).normal(size=(300, 2))
    mine = Dataset("mine", "classification", X, X[:, 0] > 0)  # in no file that a worker could read
    options = {"labeled": 20, "unlabeled": 50, "trials": 50, "bags": 2, "rng": 0}
    done_at_death = []

    def kill_midway():
        deadline = time.monotonic() + 120
        while (
            len(done := list(Path("store/units").glob("*.json"))) < 8
            and time.monotonic() < deadline
        ):
            time.sleep(0.005)
        workers[0].kill()
        done_at_death.append(len(done))

    killer = threading.Thread(target=kill_midway)
    killer.start()
    found = run_study(mine, "tree", **options, scheduler=client, store="store")
    killer.join()
    assert 8 <= done_at_death[0] < 50
    assert len(client.nthreads()) == 1
    assert found.to_json() == run_study(mine, "tree", **options, workers=1).to_json()

    line = f"finite --reps 700 --format csv --no-figure --scheduler {client.scheduler.address}"
    assert cli(line).stdout == finite_curves(reps=700, rng=0).to_csv()


@pytest.fixture
def in_process():
    """A scheduler and one worker on this process's threads."""
    options = {"host": "127.0.0.1", "dashboard_address": None, "protocol": "tcp"}
    with LocalCluster(n_workers=1, threads_per_worker=1, processes=False, **options) as local:
        yield local


def test_a_cluster_without_workers_is_given_up(in_process, cli, monkeypatch):
    monkeypatch.setattr("dragsim.runtime.workers.cluster._PATIENCE_SECONDS", 0.1)
    with Client(in_process, set_as_default=False) as client:
        client.retire_workers(list(client.nthreads()), close_workers=False)
    result = cli(f"finite --reps 50 --no-figure --scheduler {in_process.scheduler_address}")
    assert result.exit_code == 2
    assert "has had no worker" in result.stderr


def test_a_worker_or_a_scheduler_that_cannot_import_is_named(cluster):
    client, _ = cluster

    def without(module):
        sys.modules[module] = None

    client.run(without, "sklearn")
    with pytest.raises(ValueError, match=r"has a worker, tcp.*cannot run dragsim.*sklearn"):
        run_study("drssl1", "tree", rng=0, scheduler=client)
    client.run_on_scheduler(without, "dragsim")
    with pytest.raises(ValueError, match="scheduler itself cannot run dragsim"):
        finite_curves(scheduler=client)


def test_a_killed_local_worker_is_a_message():
    class Doomed(DummyRegressor):
        def fit(self, X, y):
            os.kill(os.getpid(), signal.SIGKILL)

    with pytest.raises(OSError, match="a worker process was killed"):
        run_study("drssl1", Doomed(), trials=2, workers=2)


def test_an_unreachable_scheduler_is_named(cli):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        result = cli(f"study --no-figure --scheduler {address}")
    assert result.exit_code == 2
    assert f"{address} cannot be reached" in " ".join(result.stderr.split())
