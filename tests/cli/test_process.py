"""What only a real process shows: imports, pipes, encodings, terminals and signals."""

import os
import pty
import signal
import subprocess
import sys

import pytest

import dragsim

COMMAND = [sys.executable, "-m", "dragsim"]


def test_version(cli):
    assert cli("--version").stdout == f"dragsim {dragsim.__version__}\n"


@pytest.mark.parametrize("line", ["--help", "curves --help", "curves --engine exact --no-figure"])
def test_light_commands_load_nothing_heavy(python, line):
    run = python("-X", "importtime", "-m", "dragsim", *line.split())
    loaded = {row.split("|")[-1].strip() for row in run.stderr.splitlines()}
    assert run.returncode == 0
    assert "typer" in loaded
    assert not loaded & {"numba", "matplotlib", "sklearn", "pandas"}


def test_a_closed_pipe_is_silent():
    line = [
        "curves",
        "--engine",
        "exact",
        "--no-figure",
        "--format",
        "csv",
        "--b",
        "0:5:5000",
        "--quiet",
    ]
    with subprocess.Popen(COMMAND + line, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as child:
        child.stdout.readline()
        child.stdout.close()
        assert child.stderr.read() == b""


def test_an_ascii_terminal_gets_spelled_out_symbols(python):
    run = python(*COMMAND[1:], "curves", "--engine=exact", "--no-figure", PYTHONIOENCODING="ascii")
    assert "rho = 0.8" in run.stdout


@pytest.mark.parametrize(
    "line", ["curves --draws 1e11", "curves --draws 1e10 --bags 500", "finite --reps 1e7"]
)
def test_a_long_run_shows_progress_on_a_terminal_and_stops_on_ctrl_c(line):
    ours, theirs = pty.openpty()
    with subprocess.Popen(
        COMMAND + line.split(),
        stderr=theirs,
        env={**os.environ, "TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        os.close(theirs)
        try:
            seen = b""
            while b"left" not in seen:
                seen += os.read(ours, 1000)
            child.send_signal(signal.SIGINT)
            assert child.wait(timeout=60) == 130
        finally:
            child.kill()
    assert b"Traceback" not in os.read(ours, 10_000)
    os.close(ours)
