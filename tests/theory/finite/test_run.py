import dataclasses
import itertools
import json
from pathlib import Path

import numpy as np
import pytest

from dragsim import DragsimWarning, exact_curves, finite_curves, sweep_finite
from dragsim.theory.limit.montecarlo.agreement import agreement

B = np.arange(11) / 2


@pytest.fixture(scope="module")
def result():
    """N = 3n puts the effective ρ, 0.53, far from both the nominal 0.3 and 1."""
    return finite_curves(0.3, b=B, n=800, unlabeled=2400, reps=6000, bags=20, rng=0)


def test_the_procedure_follows_the_closed_forms(result):
    assert result.rho_effective == pytest.approx(1 - (1 - 1 / 3) * 0.7)
    assert result.agreement.within_error
    for estimate in (result.v1, result.v2, result.bag_variance):
        assert abs(estimate.value - estimate.theory) < 4 * estimate.se


@pytest.mark.parametrize("wrong", [{"rho": 0.3}, {"rho": 1.0}, {"bags": 4}])
def test_dragging_would_not_pass_at_the_nominal_rho_or_with_unweighted_bags(result, wrong):
    theory = exact_curves(**{"rho": result.rho_effective, "bags": 20, **wrong}, b=B)
    dragging = result.observed["dragging"]
    assert (abs(dragging.mse - theory["dragging"].mse) > 0.02 + 4 * dragging.mse_se).any()


@pytest.mark.parametrize(
    "options",
    [{"bag_fraction": 0.25}, {"threshold": "sandwich"}, {"degree": 1}, {"x": -2, "bags": 1}],
)
def test_the_theory_follows_each_option(options):
    common = {"b": B, "n": 600, "unlabeled": 2400, "reps": 3000, "bags": 10, "rng": 1}
    changed, plain = finite_curves(0.5, **common | options), finite_curves(0.5, **common)
    assert changed.agreement.within_error
    assert abs(changed.bag_variance.value / changed.bag_variance.theory - 1) < 0.08
    assert (changed.observed["dragging"].mse != plain.observed["dragging"].mse).all()


@pytest.mark.filterwarnings("ignore::dragsim.DragsimWarning")
@pytest.mark.parametrize(
    ("reference", "formula", "simulated"),
    [
        ("unlabeled", [1.7, 1.0, 0.475], [1.714, 1.022, 0.481]),
        ("pooled", [0.767, 0.65, 0.44], [0.766, 0.651, 0.445]),
    ],
)
def test_the_variance_of_dr_ssl_matches_an_independent_simulation(reference, formula, simulated):
    sizes = [200, 400, 1600]
    runs = sweep_finite(
        0.3, b=0, unlabeled=sizes, reps=6000, bags=1, reference=reference, rng=0
    ).runs
    assert [run.rho_effective for run in runs] == pytest.approx(formula, abs=5e-4)
    for run, other in zip(runs, simulated, strict=True):
        assert abs(run.v2.value - other) < 4 * run.v2.se


def test_large_gaps_are_reported():
    result = finite_curves(0.3, n=30, unlabeled=300, reps=3000, bags=10, design="gaussian", rng=0)
    assert not agreement(result.observed, result.theory).within_error
    assert "exceed Monte Carlo error" in str(result)
    assert f"{result.mse_gap.value:.3f}" in str(result)


def test_failures_are_counted_and_kept():
    result = finite_curves(n=4, unlabeled=5, reps=4000, bags=5, rng=0)
    # A cubic separates the samples if their sorted rows fall into at most four runs.
    runs = [np.diff(np.isin(range(9), at)).sum() + 1 for at in itertools.combinations(range(9), 4)]
    assert result.failures / 4000 == pytest.approx(np.mean(np.array(runs) <= 4), abs=0.03)
    assert f"{result.failures:,} of 4,000" in " ".join(str(result).split())
    assert all(np.isfinite(result.observed[name].mse_se).all() for name in result.observed)


def test_few_unlabelled_rows_get_a_warning_that_names_the_remedy():
    with pytest.warns(DragsimWarning, match='reference="pooled"'):
        finite_curves(n=50, unlabeled=50, reps=2)


def test_bits_do_not_depend_on_workers_or_on_the_sweep():
    options = {"b": [3, 1], "reps": 900, "rng": 5}
    one, three = (finite_curves(**options, workers=workers).to_json() for workers in (1, 3))
    assert one == three == sweep_finite(n=[20, 400], **options).runs[1].to_json()


def test_results_are_frozen(result):
    with pytest.raises(dataclasses.FrozenInstanceError):
        result.failures = 1


def test_a_store_is_reused_when_reps_rise(caplog):
    caplog.set_level("INFO")
    finite_curves(b=B, reps=700, rng=0, store="store")
    resumed = finite_curves(b=B, reps=1000, rng=0, store="store")
    assert "Reusing 2 of 3 units" in caplog.text
    assert resumed.to_json() == finite_curves(b=B, reps=1000, rng=0).to_json()
    with pytest.raises(ValueError, match=r"rho is \[0.8\] there and \[0.5\] here"):
        finite_curves(0.5, b=B, rng=0, store="store")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rho": 1.1}, "rho must be at most 1"),
        ({"n": 3}, "n must be at least the 4 basis functions"),
        ({"unlabeled": 10**9}, "unlabeled must be at most"),
        ({"bag_fraction": 1e-4}, "bags of 1 to"),
        ({"reps": 10**9, "bags": 10**6}, "limit of about a day"),
        ({"methods": "lasso"}, "methods must be one of"),
        ({"design": "normal"}, "uniform, gaussian"),
        ({"store": "store"}, "needs a seed"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        finite_curves(**options)


def test_the_command(cli):
    line = (
        "finite --n 20 --n 40 --unlabeled 90 --reps 50 --bags 3 --bag-fraction 2 --rho 0.5 --c 1 "
        "--b 0,2 --x 3 --method dragging --design gaussian --degree 2 --reference pooled "
        "--threshold sandwich --seed 4"
    )
    text = cli(line).stdout
    assert "Convergence" in text
    assert max(map(len, text.splitlines())) <= 80
    assert Path("dragsim-finite.png").exists()
    expected = sweep_finite(
        0.5,
        1,
        [0, 2],
        n=[20, 40],
        unlabeled=90,
        reps=50,
        bags=3,
        bag_fraction=2,
        x=3,
        methods="dragging",
        design="gaussian",
        degree=2,
        reference="pooled",
        threshold="sandwich",
        rng=4,
    )
    assert json.loads(cli(f"{line} --format json --no-figure").stdout) == json.loads(
        expected.to_json()
    )
    assert cli("finite --rho 2").exit_code == 2


def test_the_largest_gap_may_be_below_the_theory(result):
    swapped = dataclasses.replace(result, observed=result.theory, theory=result.observed)
    assert swapped.mse_gap.value == -result.mse_gap.value != 0


@pytest.mark.parametrize(
    "change",
    [
        {"c": 1},
        {"b": [0, 1]},
        {"n": 21},
        {"unlabeled": 51},
        {"bags": 4},
        {"bag_fraction": 0.5},
        {"design": "gaussian"},
        {"degree": 2},
        {"reference": "pooled"},
        {"threshold": "sandwich"},
        {"rng": 1},
        {"rule": "soft"},
        {"test_se": "own"},
    ],
)
def test_a_store_is_held_to_every_setting_that_changes_a_replication(change):
    options = {"b": [0, 2], "n": 20, "unlabeled": 50, "reps": 5, "bags": 3, "rng": 0, "store": "s"}
    finite_curves(**options)
    with pytest.raises(ValueError, match="was made with other settings"):
        finite_curves(**options | change)


@pytest.mark.filterwarnings("error")
def test_raising_n_alone_gets_a_warning():
    assert finite_curves(n=3200, unlabeled=4000, reps=2, bags=1).unlabeled == 4000
    with pytest.warns(DragsimWarning, match="unlabeled stays at its default of 4,000"):
        assert finite_curves(n=3200, reps=2, bags=1).unlabeled == 4000
