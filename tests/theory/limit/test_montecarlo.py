import multiprocessing
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import stats

from dragsim import exact_curves, mc_curves, sweep_curves
from dragsim.methods import METHODS
from dragsim.theory.limit.montecarlo.agreement import agreement

B = [-1.5, 0, 1, 2, 4]


@pytest.mark.parametrize(
    "setting",
    [
        {},
        {"rho": 0.05, "x": -2},
        {"rho": 3, "c": 0},
        {"rho": 1e-9, "c": 2},
        {"bags": 1},
        {"bags": 10, "bag_fraction": 0.5},
        {"bag_fraction": 300},
        {"c": 1e6, "b": [1e6 - 1, 1e6, 1e6 + 2, 1e300, 5e5]},
        {"x": 0},
        {"rho": 0.3, "test_se": "own"},
        {"bag_fraction": 0.6, "replace": False},
        {"bags": 4, "bag_fraction": 0.6, "replace": False, "test_se": "own"},
    ],
)
@pytest.mark.parametrize("rule", ["hard", "soft", "scad"])
@pytest.mark.filterwarnings("error")
def test_the_engines_agree(setting, rule):
    setting = {"b": B, "rule": rule, "methods": list(METHODS), **setting}
    simulated = mc_curves(**setting, draws=200_000, rng=1)
    assert agreement(simulated, exact_curves(**setting)).largest < 4


def test_a_wrong_theory_is_noticed():
    assert not agreement(mc_curves(0.8, rng=0), exact_curves(0.79)).within_error


@pytest.mark.parametrize("bags", [None, 5])
def test_standard_errors_match_the_spread_of_repeated_runs(bags):
    runs = [mc_curves(b=[0, 1, 3], x=2, bags=bags, draws=3000, rng=s) for s in range(400)]
    for name in runs[0]:
        for metric in ("bias", "bias2", "variance", "mse"):
            values, errors = np.moveaxis([run[name].with_error(metric) for run in runs], 1, 0)
            ratio = values.std(axis=0) / np.sqrt(np.mean(errors**2, axis=0))
            # The spread of 400 runs is known to 3.5%. At b = 0 the squared bias is all noise.
            np.testing.assert_allclose(ratio[int(metric == "bias2") :], 1, atol=0.14)


@pytest.mark.parametrize("seed", range(5))
def test_agreement_survives_events_too_rare_to_be_drawn(seed):
    sweep = sweep_curves(c=6, draws=20_000, rng=seed)
    assert sweep.mc[0]["base"].variance_se[0] == 0 < sweep.exact[0]["base"].variance[0]
    assert sweep.agreement[0].within_error
    assert "too rare" in str(sweep)


def simulate(workers=2, bags=None):
    return mc_curves(b=B, bags=bags, draws=300_001, rng=7, workers=workers).to_csv()


@pytest.mark.parametrize("bags", [None, 3])
def test_bits_do_not_depend_on_workers(bags):
    assert simulate(1, bags) == simulate(2, bags) == simulate(5, bags)


def test_every_method_and_b_sees_the_same_draws():
    everything = mc_curves(1.0, b=[2, 0, 2], draws=5000, rng=3, bags=4)
    alone = mc_curves(0.5, b=2, methods="base", draws=5000, rng=3)
    assert everything["dr-ssl"].mse[0] == everything["base"].mse[2]
    assert everything["base"].mse[2] == pytest.approx(alone["base"].mse[0], abs=1e-13)  # other bins
    assert (everything["dragging"].mse == everything["bagging"].mse).all()


@pytest.mark.parametrize("rng", [None, np.random.default_rng(0)])
def test_the_recorded_seed_reproduces_the_run(rng):
    first = mc_curves(b=B, draws=100, rng=rng)
    assert mc_curves(b=B, draws=100, rng=first.seed).to_csv() == first.to_csv()


def test_calls_from_several_threads():
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(simulate, [2] * 4)) == {simulate()}


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_child_can_simulate():
    expected, context = simulate(), multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(simulate()))
    child.start()
    assert queue.get(timeout=120) == expected
    child.join()


def test_memory_does_not_grow_with_draws():
    def peak(draws):
        tracemalloc.start()
        mc_curves(b=B, draws=draws, rng=0, workers=1)
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return size

    simulate()
    assert peak(10**7) < 1.2 * peak(10**6)


def test_a_run_of_weeks_is_refused():
    with pytest.raises(ValueError, match="must be at most 1e"):
        mc_curves(draws=1e10, bags=1e6)


def test_the_limit_of_agreement_is_bonferronis_at_a_thousandth():
    gaps = sweep_curves(b=B, draws=100, rng=0).agreement[0]
    assert gaps.values == 3 * 4 * len(B)
    assert gaps.limit == pytest.approx(stats.norm.isf(0.001 / 2 / gaps.values))


def test_corners_that_cannot_be_judged_are_not():
    sweeps = [sweep_curves(b=B, draws=2, rng=seed) for seed in range(40)]
    assert all(sweep.agreement[0].within_error for sweep in sweeps)
    assert "too few to compare" in str(sweeps[0])
    assert sweep_curves(b=B, x=1e-100, draws=1000, rng=0).agreement[0].within_error
    with pytest.raises(ValueError, match="x must be 0, or at least 1e-100"):
        sweep_curves(x=1e-160)
