"""Nothing that a command writes is lost, and no value on its line is dropped."""

import json
import os
import resource
import subprocess
import sys
from pathlib import Path

import pytest

import dragsim
from dragsim.report import escape

QUICK = "curves --engine exact --no-figure --b 0,1"


def run(line, **options):
    command = [sys.executable, "-m", "dragsim", *line.split()]
    return subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=120, **options)


def test_dev_stdout_adds_to_a_log():
    Path("log").write_text("earlier\n")
    with Path("log").open("a") as log:
        assert run(f"{QUICK} --out /dev/stdout", stdout=log).returncode == 0
    assert Path("log").read_text("utf-8").startswith("earlier\nExact curves")


@pytest.mark.parametrize("unbuffered", ["", "1"])
def test_a_short_write_is_an_error(unbuffered):
    with Path("out").open("w") as out:
        ended = run(
            "curves --engine exact --no-figure --format csv --quiet",
            stdout=out,
            env={**os.environ, "PYTHONUNBUFFERED": unbuffered, "PYTHONDONTWRITEBYTECODE": "1"},
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000)),
        )
    assert ended.returncode == 2
    assert "could not be written whole" in ended.stderr


@pytest.mark.parametrize(("descriptor", "status"), [(1, 2), (2, 0)])
def test_a_closed_stream_gives_no_traceback(descriptor, status):
    ended = run(f"{QUICK} --format csv", preexec_fn=lambda: os.close(descriptor))
    assert ended.returncode == status
    assert "Traceback" not in ended.stderr


def test_a_stores_files_are_never_replaced(cli):
    line = "finite --n 20 --reps 5 --no-figure --store store"
    assert cli(line).exit_code == 0
    before = Path("store/store.json").read_bytes()
    assert "part of a store" in cli(f"{line} --out store/store.json").stderr
    with pytest.raises(ValueError, match="part of a store"):
        dragsim.exact_curves().to_json(next(Path("store/units").iterdir()))
    assert Path("store/store.json").read_bytes() == before
    assert cli(f"{line} --out store/table.json").exit_code == 0


def test_escape_codes_stay_out_of_csv():
    assert escape.spreadsheet("\x1b=1\x1b[2J\nb") == "' =1 [2J\nb"


def test_a_lack_of_memory_is_a_message(cli, monkeypatch):
    def greedy(law, b):
        raise MemoryError

    monkeypatch.setattr("dragsim.theory.limit.exact.bias_and_variance", greedy)
    result = cli(QUICK)
    assert (result.exit_code, "not enough memory" in result.stderr) == (2, True)


def test_a_second_value_is_refused_where_one_is_taken(cli):
    result = cli(f"{QUICK} --bags 5 --bags=50")
    assert (result.exit_code, "both 5 and 50" in result.stderr) == (2, True)
    assert cli(f"{QUICK} --bags 5 --bags 5").exit_code == 0
    assert (
        "--format csv replaces --format json" in cli(f"{QUICK} --format json --format csv").stderr
    )


def test_a_list_is_read_unless_it_may_be_one_number(cli):
    settings = json.loads(cli(f"{QUICK} --rho 0.2,0.5 --c 1,2,3 --format json").stdout)["settings"]
    assert (settings["rho"], settings["c"]) == ([0.2, 0.5], [1, 2, 3])
    assert "Write 1.96 with a decimal point" in cli(f"{QUICK} --c 1,96").stderr
    assert "separators of thousands" in cli("finite --n 1,000").stderr


def test_the_suffix_sets_the_format_unless_the_option_does(cli):
    cli(f"{QUICK} --out t.TEX")
    assert r"\begin{tabular}" in Path("t.TEX").read_text("utf-8")
    cli(f"{QUICK} --out t.csv --format table")
    assert Path("t.csv").read_text("utf-8").startswith("Exact curves")


def test_too_large_an_n_is_refused_in_its_own_name(cli):
    assert cli("finite --n 1e6").stderr.startswith("Error in --n:")
