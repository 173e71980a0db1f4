"""dragsim tune, dragsim coverage and dragsim curves --summary."""

import json
from pathlib import Path

import pytest
from scipy import stats

import dragsim

VARIANT = "--rho 0.5 --rule soft --test-se own --no-replace --method dragging-refit"
SETTING = {
    "rho": 0.5,
    "rule": "soft",
    "test_se": "own",
    "replace": False,
    "methods": "dragging-refit",
}
CALLS = {
    "tune --criterion bayes --prior t(3) --over bag-fraction --c 1 --fraction-range 0.2:0.6": (
        lambda: dragsim.tune(
            criterion="bayes",
            prior=stats.t(3),
            over="bag_fraction",
            c=1,
            fraction_range=(0.2, 0.6),
            **SETTING,
        )
    ),
    "tune --c-range 1:2 --bags 3 --bag-fraction 0.5": (
        lambda: dragsim.tune(c_range=(1, 2), bags=3, bag_fraction=0.5, **SETTING)
    ),
    "coverage --alpha 1 --b 0,2 --interval smoothed --level 0.9 --bag-fraction 0.5": (
        lambda: dragsim.coverage(
            c=0, b=[0, 2], interval="smoothed", level=0.9, bag_fraction=0.5, **SETTING
        )
    ),
    "curves --summary --c 1 --c 2 --prior 'norm(0, 2)' --bag-fraction 0.5 --draws 10": (
        lambda: dragsim.risk_summary(c=[1, 2], prior=stats.norm(0, 2), bag_fraction=0.5, **SETTING)
    ),
    "curves --b 0,2 --bag-fraction 0.5 --draws 10": (
        lambda: dragsim.sweep_curves(b=[0, 2], bag_fraction=0.5, draws=10, rng=0, **SETTING)
    ),
    "finite --b 0,2 --n 20 --reps 5 --bag-fraction 0.5": (
        lambda: dragsim.sweep_finite(b=[0, 2], n=20, reps=5, bag_fraction=0.5, rng=0, **SETTING)
    ),
}


@pytest.mark.parametrize("line", CALLS)
def test_every_option_reaches_the_library(cli, line):
    result = cli(f"{line} {VARIANT} --format json")
    assert json.loads(result.stdout)["rows"] == json.loads(CALLS[line]().to_json())["rows"]
    assert Path(f"dragsim-{line.split()[0]}.png").exists()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("tune --criterion bayes", "needs a prior on b: give --prior"),
        ("tune --criterion bayes --prior flat", "must be a proper distribution"),
        ("tune --criterion bayes --prior norm(0,inf)", "must be a proper distribution"),
        ("tune --criterion bayes --prior describe(1)", "must be a proper distribution"),
        ("tune --criterion bayes --prior norm(0,0)", "improper"),
        ("tune --c-range 1-2", "must look like 0.5:3"),
        ("coverage --interval percentile --method base", "needs bags"),
        ("curves --no-replace", "--bag-fraction: bag_fraction must be below 1"),
        ("curves --prior norm(0,1)", "no effect without --summary"),
        ("curves --summary --b 0,1 --no-figure", "--b has no effect"),
    ],
)
def test_bad_input(cli, line, message):
    result = cli(line)
    assert (result.exit_code, list(Path().iterdir())) == (2, [])
    assert message in " ".join(result.stderr.split())


def test_exact_work_loads_neither_numba_nor_matplotlib(python):
    script = (
        "import sys, dragsim as d;"
        "print(d.exact_curves(rule=d.Rule(lambda z, c: z)), d.risk_summary());"
        "print(d.tune(methods='base'));"
        "print(d.coverage().to_latex(digits=2), d.distribution('base', 1));"
        "assert not {'numba', 'matplotlib'} & set(sys.modules)"
    )
    assert python("-c", script).returncode == 0
