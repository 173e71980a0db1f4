"""Settings and fixtures shared by the tests and the docstring examples."""

import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # the tests run in parallel already
    os.environ.setdefault(pool, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def data_dir():
    """The folder with the paper's real data sets, which the project does not ship."""
    folder = os.environ.get("DRAGSIM_DATA_DIR")
    if not folder:
        pytest.skip("DRAGSIM_DATA_DIR does not name a folder with the paper's data sets")
    return Path(folder)


@pytest.fixture(autouse=True)
def _scratch_folder(tmp_path, monkeypatch):
    """Commands and examples write into the current folder, so each gets an empty one."""
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cli():
    """Run a command line in this process, and return Typer's result."""
    from typer.testing import CliRunner

    from dragsim.cli import app

    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def python():
    """Run a fresh interpreter, and return the finished process."""

    def run(*arguments, **environment):
        command, env = [sys.executable, *arguments], {**os.environ, **environment}
        return subprocess.run(command, capture_output=True, text=True, env=env, timeout=300)

    return run
