"""The bootstrap's check, given the sample, on cases whose answers are known."""

import pickle

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

from dragsim import InputError, Resampling, asymptotics
from dragsim.simulation.asymptotics.bootstrap import _given_the_sample
from dragsim.simulation.asymptotics.resampled import ResampledMethod

pytestmark = pytest.mark.filterwarnings("error")
RUN = {"n": [25, 100, 400], "reps": 800, "rng": 0, "workers": 1}
SMALL = {"n": [10, 20, 40], "reps": 40, "rng": 0, "workers": 1}


def normal(rng, n):
    return rng.normal(size=n)


def check(draw, method, truth, bootstrap=True, **options):
    return asymptotics(draw, {"m": method}, truth, bootstrap=bootstrap, **RUN | options)[
        "m"
    ].bootstrap


def test_samples_that_share_one_law_vary_only_by_chance():
    rng = np.random.default_rng(0)
    found = [_given_the_sample(rng.random((100, 39)), 10**9) for _ in range(300)]
    z = [one.varying / one.varying_se for one in found]
    assert (np.mean(z), np.std(z)) == pytest.approx((0, 1), abs=0.15)
    assert np.mean([one.chi_squared for one in found]) == pytest.approx(4, abs=0.5)


def test_laws_that_are_right_only_on_average_have_a_gap():
    """With u in one half for each sample, its first term is ±√3/2, and its third ∓√7/8."""
    u = (np.random.default_rng(0).random((2000, 39)) + np.arange(2000)[:, None] % 2) / 2
    found = _given_the_sample(u, 10**9)
    assert not found.is_chance
    assert found.gap == pytest.approx(np.sqrt(3 / 4 + 7 / 64), abs=0.01)


def test_a_mean_without_a_variance_disagrees_although_its_resamples_look_right_together():
    found = check(lambda rng, n: rng.standard_t(1.5, n), np.mean, 0)
    assert found.verdict == "disagrees"
    assert "varies from sample to sample" in found.sentence


def test_a_maximum_needs_smaller_resamples():
    def draw(rng, n):
        return rng.random(n)

    plain, fewer = (check(draw, np.max, 1, one, rate=1) for one in (True, Resampling(np.sqrt)))
    assert (plain.verdict, plain.percentile_coverage.max()) == ("disagrees", 0)
    assert plain.coverage[-1] < 0.92 < fewer.coverage[-1]
    assert fewer.gap[-1] < plain.gap[-1] / 5


def test_a_time_series_needs_blocks():
    def draw(rng, n):
        return lfilter([1], [1, -0.5], rng.normal(size=n))

    blocks = Resampling(block=lambda n: 2 * n ** (1 / 3))
    rows, cured = (check(draw, np.mean, 0, one, n=[100, 400, 1600]) for one in (True, blocks))
    assert (rows.verdict, cured.verdict) == ("disagrees", "agrees")
    # Its variance is a third of the right one, and the ends of 39 resamples are at ±2.15 sd.
    assert (rows.coverage[-1], cured.coverage[-1]) == pytest.approx((0.77, 0.95), abs=0.06)


def test_half_samples_are_scaled_and_the_method_gets_their_n():
    def mean(x, n):
        assert len(x) == n
        return x.sum() / n

    found = check(normal, mean, 0, Resampling(lambda n: n // 2, replace=False), rate=1 / 2)
    assert found.verdict == "agrees"
    assert "failed" not in found.sentence


def test_unequal_arms_are_resampled_apart_unless_one_is_to_stay():
    def draw(rng, n):
        return {"a": normal(rng, n), "b": normal(rng, n // 2)}

    def contrast(arms):
        return arms["a"].mean() - arms["b"].mean()

    both = asymptotics(draw, contrast, 0, bootstrap=True, **RUN)
    assert both["contrast"].bootstrap.verdict == "agrees"
    assert "of part 'a' and, apart from those, of part 'b'" in " ".join(str(both).split())
    assert check(draw, contrast, 0, Resampling(samples={"a": 0, "b": None})).verdict == "disagrees"


def test_a_function_is_a_scheme_and_cannot_spoil_the_sample():
    def draw(rng, n, spread):
        x = normal(rng, n)
        return pd.DataFrame({"x": x, "y": spread * x * normal(rng, n)}).to_dict("series")

    def slope(data):
        return data["x"].to_numpy() @ data["y"].to_numpy() / np.sum(data["x"].to_numpy() ** 2)

    def wild(rng, data, n):
        fitted = slope(data) * data["x"].to_numpy()
        data["y"].iloc[:] = fitted + (data["y"].to_numpy() - fitted) * rng.choice([-1, 1], n)
        return data

    options = {"grid": {"spread": [2]}, "reps": 60}
    found = check(draw, slope, 0, wild, **options)
    assert found.verdict == "agrees"
    assert found.coverage[-1] > 0.85


@pytest.mark.parametrize("batch", [None, 50])
def test_named_components_follow_the_truth_also_in_a_store(batch):
    def draw(rng, size=None, n=0):
        return rng.random((size, n) if batch else n)

    def both(x):
        found = {"max": x.max(axis=-1), "mean": x.mean(axis=-1)}
        return pd.DataFrame(found) if batch else found

    options = RUN | {"reps": 100, "batch": batch, "bootstrap": True, "store": "store"}
    for truth in ({"mean": 0.5, "max": 1}, {"max": 1, "mean": 0.5}):
        found = asymptotics(draw, both, truth, **options)
        verdicts = [found["both", name].bootstrap.verdict for name in ("mean", "max")]
        assert verdicts == ["agrees", "disagrees"]
        assert found["both", "max"].bootstrap.percentile_coverage.max() == 0


def test_workers_and_a_store_change_nothing_and_the_store_gains_the_resamples():
    def run(**options):
        return asymptotics(normal, np.mean, 0, **SMALL | {"bootstrap": True} | options)

    expected = run().to_csv()
    run(bootstrap=False, store="store")
    assert run(store="store", workers=2).to_csv() == run(store="store").to_csv() == expected
    assert pickle.loads(pickle.dumps(run())).to_csv() == expected


def test_failed_resamples_forbid_an_agreement_and_are_counted():
    def fragile(x):
        if np.sum(x == x[0]) > 3:
            raise ValueError("too many ties")
        return x.mean()

    found = check(normal, fragile, 0)
    assert found.verdict == "undetermined"
    assert "8% failed" in found.sentence  # P(Poisson(1) ≥ 3) = 0.080
    assert "ValueError: too many ties" in found.sentence


def test_the_ends_are_the_order_statistics_that_the_level_needs():
    counter = iter(range(10**9))

    def counting(rng, data):
        return np.array([next(counter) % 199 - 99.0])

    # The resamples are −99 to 99, and k = 200 · 0.025 = 5.
    found = ResampledMethod(np.mean, {}, counting, None, 199, 0.95, None)(np.zeros(1), rng=None)
    assert (found["low"], found["high"]) == (-95, 95)


def test_both_coverages_are_in_the_table_and_in_the_figure():
    found = asymptotics(normal, np.mean, 0, bootstrap=True, level=0.99, **SMALL)
    one = found["mean"].bootstrap
    assert "199 resamples" in " ".join(found.to_latex().split())
    assert found.to_pandas()["percentile_coverage"].tolist() == one.percentile_coverage.tolist()
    assert f"{one.coverage[0]:.3f}" in str(found)
    basic, _ = found.plot().axes[-1].containers
    assert basic[0].get_ydata().tolist() == one.coverage.tolist()
    plt.close("all")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"bootstrap": Resampling(block=15)}, "longer than a sample of 10"),
        ({"bootstrap": Resampling(15, replace=False), "rate": 0.5}, "must be shorter"),
        ({"bootstrap": Resampling(np.sqrt)}, "rate is needed"),
        ({"bootstrap": Resampling(samples=(0, 1))}, "samples is for the parts 0, 1"),
        ({"bootstrap": Resampling(resamples=20)}, "at least 39"),
        ({"bootstrap": True, "level": 1 - 1e-7}, "at most 100,000"),
        ({"bootstrap": lambda data: data}, r"called as bootstrap\(rng, data\)"),
        ({"bootstrap": lambda rng, data: rng.shuffle(data)}, "returned None"),
        ({"bootstrap": "wild"}, "must be a dragsim.Resampling"),
        ({"bootstrap": Resampling}, "must be a dragsim.Resampling"),
        ({"bootstrap": True, "truth": None}, "truth is needed"),
        ({"bootstrap": True, "draw": lambda rng, n: 1.0}, "needs rows"),
        ({"bootstrap": True, "draw": lambda rng, n: 1 / 0}, "draw failed with ZeroDivisionError"),
        (
            {
                "bootstrap": Resampling(samples=(0, 0)),
                "draw": lambda rng, n: (np.ones(n), np.ones(10)),
            },
            "joins parts that have 20, 10 rows",
        ),
    ],
)
def test_bad_input_ends_the_run_at_once(options, words):
    calls = []
    study = {"draw": normal, "methods": lambda x: calls.append(1) or 0.0, "truth": 0}
    with pytest.raises(InputError, match=words):
        asymptotics(**study | SMALL | options)
    assert len(calls) <= 3
