"""Settings and fixtures shared by the tests and the docstring examples."""

import compileall
import gc
import io
import os
import shlex
import subprocess
import sys
import tempfile
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from types import SimpleNamespace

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


@pytest.fixture(scope="session")
def _command():
    """The `dragsim` command. Typer's test runner would build it anew for each line."""
    from typer.main import get_command

    from dragsim.cli import app

    return get_command(app)


@pytest.fixture
def cli(_command, monkeypatch):
    """Run a command line in this process, and return its exit_code, stdout and stderr.

    PNGs have a ninth of their pixels: tests/report/test_display.py looks at full ones.
    """
    from dragsim.report import style

    monkeypatch.setitem(style._STYLE, "savefig.dpi", 100)  # noqa: SLF001

    def run(line):
        streams = [io.TextIOWrapper(io.BytesIO(), "utf-8", write_through=True) for _ in range(2)]
        with (
            redirect_stdout(streams[0]),
            redirect_stderr(streams[1]),
            pytest.raises(SystemExit) as ended,
        ):
            _command.main(shlex.split(line), prog_name="dragsim", terminal_width=80)
        stdout, stderr = (one.buffer.getvalue().decode() for one in streams)
        return SimpleNamespace(exit_code=ended.value.code or 0, stdout=stdout, stderr=stderr)

    return run


@pytest.fixture
def python():
    """Run a fresh interpreter, and return the finished process."""

    def run(*arguments, **environment):
        command, env = [sys.executable, *arguments], {**os.environ, **environment}
        return subprocess.run(command, capture_output=True, text=True, env=env, timeout=300)

    return run
