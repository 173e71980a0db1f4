import csv
import io
import json
from pathlib import Path

import pytest

import dragsim


def rows(result):
    assert result.exit_code == 0, result.stderr
    return list(csv.DictReader(io.StringIO(result.stdout)))


def test_the_main_job_fits_one_screen(cli):
    result = cli("curves --rho 0.8 --c 1.96")
    lines = result.stdout.splitlines()
    assert len(lines) <= 22
    assert max(map(len, lines)) <= 80
    assert "2.0  0.324 0.176 0.370 0.198  2.112 1.204 1.959 1.006  2.437 1.380 2.329 1.204" in lines
    assert "dragging for 0.390 < b < 3.556" in result.stdout
    assert "never above" in result.stdout
    assert "Monte Carlo agrees" in result.stdout
    assert "dragsim-curves.png" in result.stderr
    assert Path("dragsim-curves.png").read_bytes().startswith(b"\x89PNG")


def test_it_says_where_dragging_loses_and_when_weights_add_variance(cli):
    text = cli("curves --c 4 --engine exact --no-figure").stdout
    assert "higher MSE than bagging for 0.567 < b < 2.839" in text
    assert "add variance" in cli("curves --rho 2 --engine exact --no-figure --format csv").stderr


def test_every_option_reaches_both_engines(cli):
    found = rows(
        cli(
            "curves --rho 0.5 --c 1 --b -1,2.5 --x 2 --method dragging-refit --bags 3 "
            "--bag-fraction 0.5 --draws 1e3 --seed 4 --workers 1 --format csv --no-figure"
        )
    )
    setting = {"x": 2, "methods": "dragging-refit", "bags": 3, "bag_fraction": 0.5}
    expected = [
        dragsim.exact_curves(0.5, 1, [-1, 2.5], **setting),
        dragsim.mc_curves(0.5, 1, [-1, 2.5], **setting, draws=1000, rng=4),
    ]
    assert [float(row["mse"]) for row in found] == [
        value for curves in expected for value in curves["dragging-refit"].mse
    ]


def test_a_sweep_with_alpha(cli):
    line = "curves --rho 0.3 --rho 0.8 --alpha 0.05 --alpha 1 --b 0:0.3:7 --draws 100"
    quiet = cli(f"{line} --format json --out o.json --figure f.svg --quiet")
    assert quiet.stdout + quiet.stderr == ""
    document = json.loads(Path("o.json").read_text())
    assert document["settings"]["c"] == pytest.approx([1.959963984540054, 0])
    assert [row["b"] for row in document["rows"][:7]] == [0, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3]
    assert len(document["rows"]) == 4 * 2 * 4 * 7
    assert Path("f.svg").exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--rho 0", "--rho: rho must be above 0, not 0"),
        ("--c -1", "--c: c must be at least 0"),
        ("--rho nan", "not a finite number"),
        ("--c 1e999", "not a finite number"),
        ("--rho 0_8", "not a finite number"),
        ("--rho 0,8", "Write 0.8 with a decimal point"),
        ("--draws 1.5", "not a whole number"),
        ("--draws 1e30", "--draws: draws must be at most"),
        ("--b ''", "--b: b must hold at least one value"),
        ("--b 0:5:1e12", "--b: b must hold from 1 to 100,001"),
        ("--b 0:5", "must look like 0:5:101"),
        ("--b 0:5:1", "one point"),
        ("--b 1,inf", "not a finite number"),
        ("--method lasso", "--method: method must be one of base, bagging"),
        ("--format xml", "--format: format must be one of table, csv"),
        ("--engine fast", "--engine"),
        ("--c 2 --alpha 0.05", "give only one"),
        ("--alpha 2", "alpha must be at most 1"),
        ("--seed -1", "--seed"),
        ("--workers 0", "--workers"),
        ("--figure no/such.png", "the folder no does not exist"),
        ("--figure f.jpg", "must end in .png, .svg or .pdf"),
        ("--figure f.png --no-figure", "together"),
        ("--out .", "it is a folder"),
        ("--out a.png --figure a.png", "the same file"),
        ("--engine exact --draws 9", "no effect"),
        ("--method base --bags 9", "no effect"),
        (" ".join(f"--c {c}" for c in range(30)), "at most 24 settings"),
    ],
)
def test_bad_input_changes_nothing(cli, options, message):
    Path("kept").write_text("old")
    result = cli(f"curves --out kept {options}")
    assert (result.exit_code, result.stdout) == (2, "")
    assert message in " ".join(result.stderr.split())
    assert [(path.name, path.read_text()) for path in Path().iterdir()] == [("kept", "old")]
