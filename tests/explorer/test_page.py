"""The command, which needs no browser."""

import json
import re
import webbrowser
from pathlib import Path

import matplotlib as mpl
import pytest

PAGE = Path("dragsim-explore.html")


def test_it_writes_one_small_file_and_opens_it(cli, monkeypatch):
    opened = []
    monkeypatch.setattr(webbrowser, "open", opened.append)
    result = cli("explore")
    assert (result.exit_code, opened) == (0, [PAGE.resolve().as_uri()])
    assert "No browser could be started" in result.stderr
    assert list(Path().iterdir()) == [PAGE]
    assert PAGE.stat().st_size < 300_000
    assert cli("explore --no-open").exit_code == 0
    assert len(opened) == 1


def test_the_lines_are_dashed_as_matplotlibs(cli):
    cli("explore --no-open")
    config = json.loads(re.search('id="config">(.*)</script>', PAGE.read_text("utf-8"))[1])
    patterns = [
        mpl.rcParamsDefault[f"lines.{name}_pattern"] for name in ("dotted", "dashed", "dashdot")
    ]
    assert [method["dashes"] for method in config["methods"]] == [*patterns, [], [7, 2]]


def test_it_needs_only_the_core(python):
    script = (
        "import sys; from dragsim.cli import app;"
        "app(['explore', '--no-open'], standalone_mode=False);"
        "assert not {'numba', 'matplotlib', 'sklearn', 'pandas'} & set(sys.modules)"
    )
    assert python("-c", script).returncode == 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rho 2", "--rho: rho must be from 0.01 to 1 in the explorer"),
        ("--c 7", "from 0 to 6"),
        ("--b -1", "from 0 to 150"),
        ("--no-replace", "below 1 for subagging"),
        ("--no-replace --bag-fraction 0.99", "from 0.05 to 0.95"),
        ("--rule lasso", "hard, soft, scad"),
        ("--out page.csv", "must end in .html"),
        ("--out no/page.html", "does not exist"),
    ],
)
def test_bad_input(cli, options, message):
    result = cli(f"explore --no-open {options}")
    assert (result.exit_code, list(Path().iterdir())) == (2, [])
    assert message in " ".join(result.stderr.split())
