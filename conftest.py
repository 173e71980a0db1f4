"""Settings and fixtures shared by the tests and the docstring examples."""

import compileall
import functools
import gc
import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

os.environ["MPLBACKEND"] = "Agg"
for pool in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # the tests run in parallel already
    os.environ.setdefault(pool, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

gc.set_threshold(50_000, 20, 20)  # by default, imports and collection set off thousands of passes


def pytest_sessionstart(session):
    """Write the package's bytecode, or under PYTHONDONTWRITEBYTECODE each process compiles it."""
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(Path(__file__).with_name("dragsim"), quiet=2)


def pytest_collection_finish():
    """Spare the garbage collector the modules and the tests, which live to the end."""
    gc.freeze()


@pytest.fixture
def tmp_path(tmp_path_factory):
    """An empty folder. pytest's own fixture lists all the earlier ones to number the next."""
    return Path(tempfile.mkdtemp(dir=tmp_path_factory.getbasetemp()))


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


@functools.cache
def _command_of(app):
    from typer.main import get_command

    return get_command(app)


@pytest.fixture
def cli(monkeypatch):
    """Run a command line in this process, and return Typer's result.

    Typer's runner would build every command anew for each line. PNGs have a ninth of their pixels:
    tests/report/test_display.py looks at full ones.
    """
    from typer.testing import CliRunner

    from dragsim.cli import app
    from dragsim.report import style

    monkeypatch.setattr("typer.testing._get_command", _command_of, raising=False)
    monkeypatch.setitem(style._STYLE, "savefig.dpi", 100)  # noqa: SLF001
    return lambda line: CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)


@pytest.fixture
def python():
    """Run a fresh interpreter, and return the finished process."""

    def run(*arguments, **environment):
        command, env = [sys.executable, *arguments], {**os.environ, **environment}
        return subprocess.run(command, capture_output=True, text=True, env=env, timeout=300)

    return run
