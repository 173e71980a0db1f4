"""Differences of groups that share clusters, and designs in strata, against values by hand."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import optimize, stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression

from dragsim.inference.answers.means import mean
from dragsim.inference.estimates.differences import paired_difference
from dragsim.inference.estimates.quantile import quantile, untied_scores
from dragsim.inference.predictor.blend import Predictions
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampling import Sampling
from dragsim.learn import infer


def in_pairs(a, b, m_a, m_b):
    """Return each system's outcome. The first prompts have labels, and all have predictions."""
    G, all_prompts = len(a), len(m_a)
    prompts = np.r_[np.tile(np.arange(G), 2), np.tile(np.arange(G, all_prompts), 2)]
    is_a = np.repeat([True, False, True, False], [G, G, all_prompts - G, all_prompts - G])
    sampling = replace(Sampling.simple(2 * G, 2 * (all_prompts - G)), clusters=prompts)
    predicted = Predictions(np.r_[m_a[:G], m_b[:G]], np.r_[m_a[G:], m_b[G:]])
    both = Outcome(np.r_[a, b], predicted, sampling)
    return both.only(is_a), both.only(~is_a)


def test_a_paired_difference_is_the_corrected_mean_of_the_differences():
    rng = np.random.default_rng(0)
    shared, m_a, m_b = rng.normal(size=(3, 100)) * [[5], [1], [1]]
    m_a[:20] *= 2  # the labelled rows lack no extremes
    m_b[:20] *= 2
    a, b = (shared[:20] + m[:20] + rng.normal(size=20) for m in (m_a, m_b))
    groups = [mean("", one, 0.95, is_share=False) for one in in_pairs(a, b, m_a, m_b)]
    best, plain, gain = paired_difference(*groups, 0.95)

    m = m_a - m_b
    single = Outcome(a - b, Predictions(m[:20], m[20:]), Sampling.simple(20, 80))
    expected = mean("", single, 0.95, is_share=False).estimate
    for found, wanted in ((best, expected), (plain, expected.plain)):
        assert (found.estimate, found.se, found.high) == pytest.approx(
            (wanted.estimate, wanted.se, wanted.high)
        )
    assert gain.rho_effective == pytest.approx(expected.rho_effective)
    assert gain.rho_effective < 0.6


def two_systems(a, b, judge):
    rows = pd.DataFrame({"prompt": np.tile(np.arange(300), 2), "system": np.repeat([*"AB"], 300)})
    y = pd.Series(np.r_[a, b]).where(rows["prompt"] < 60)
    return rows.assign(judge=judge), y


@pytest.mark.parametrize("discordant", [0, 1, 5])
def test_few_discordant_pairs_get_about_bonett_and_prices_interval(discordant):
    rng = np.random.default_rng(0)
    a = 1.0 * (np.arange(300) % 2)
    b = np.where(np.arange(300) < 2 * discordant, 1.0, a)
    rows, y = two_systems(a, b, np.abs(np.r_[a, b] - (rng.random(600) < 0.15)))
    result = infer(rows, y, by="system", cluster="prompt", predictor=LinearRegression())
    found = result.difference("B", "A").plain
    differences = (b - a)[:60]
    assert found.se**2 == pytest.approx(60 * differences.var() / 59**2 + 2 / 60**2)
    margin = 1.96 * np.sqrt(((discordant + 2) / 62 - (discordant / 62) ** 2) / 62)
    assert margin < (found.high - found.low) / 2 < 1.2 * margin
    assert "is corrected by itself" in " ".join(str(result).split())


def test_a_difference_of_paired_medians_moves_with_the_predictions_of_the_difference():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 300))
    b[:60] += 0.4  # the labelled prompts flatter B by chance, and the judge shows it
    rows, y = two_systems(a, b, np.r_[a, b] + 0.1 * rng.normal(size=600))
    options = {"by": "system", "cluster": "prompt", "predictor": LinearRegression()}
    found = infer(rows, y, quantile=0.5, **options).difference("B", "A")
    whole = np.median(b) - np.median(a)
    assert found.plain.estimate == pytest.approx(np.median(b[:60]) - np.median(a[:60]))
    assert abs(found.estimate - whole) < 0.5 * abs(found.plain.estimate - whole)
    assert found.se < 0.8 * found.plain.se


def test_a_quantile_leaves_out_a_whole_cluster():
    """Four clusters of five rows, two wholly below the median and two above it."""
    y = np.arange(20.0)
    sampling = replace(Sampling.simple(20, 20), clusters=np.arange(40) // 5)
    outcome = Outcome(
        untied_scores(y, np.random.default_rng(0)), Predictions(0 * y, 0 * y), sampling
    )
    u = quantile(0.5, y, outcome, 0.95).errors.plain.u.reshape(8, -1)[:4, 4]
    # Without its cluster F falls from 1/2 to 1/3. A simple row's 1/(1 − 1/20) is taken out.
    assert u == pytest.approx(np.array([1, 1, -1, -1]) / 6 * 19 / 20)


def in_strata(labels, sizes):
    y = np.concatenate(
        [
            np.r_[own, np.full(size - len(own), np.nan)]
            for own, size in zip(labels, sizes, strict=True)
        ]
    )
    rows = pd.DataFrame({"stratum": np.repeat(np.arange(len(sizes)), sizes).astype(str)})
    return infer(rows, y, strata="stratum", predictor=DummyRegressor())


def test_a_stratum_without_events_widens_the_interval_as_its_likeliest_share_does():
    result = in_strata([np.zeros(50), np.arange(50) < 45], [1600, 400])
    W, p = np.array([0.8, 0.2]), np.array([0, 0.9])

    def likeliest(theta):
        def loss(first):
            second = (theta - 0.8 * first) / 0.2
            return -stats.binom.logpmf(50 * p, 50, [first, second]).sum()

        bounds = max((theta - 0.2) / 0.8, 0), theta / 0.8
        first = optimize.minimize_scalar(loss, bounds=bounds, options={"xatol": 1e-9}).x
        return np.array([first, (theta - 0.8 * first) / 0.2])

    high = result["mean"].high
    shares = likeliest(high)
    seen = 0.2**2 * 0.09 / 49 + 0.8 * 0.2 * 0.9**2 / 2000  # within strata, and of their sizes
    variance = seen + 0.8 * W**2 @ (shares * (1 - shares) - p * (1 - p)) / 50
    assert high == pytest.approx(0.18 + stats.t.ppf(0.975, 98) * np.sqrt(variance), abs=3e-4)
    assert high > 0.22
    assert "already uses stratum" in " ".join(str(result).split())


def test_a_mean_has_satterthwaites_degrees_of_freedom_over_its_strata():
    """All six strata have the mean 0. One has half of the rows, so its two labels nearly decide."""
    found = in_strata([[-1.0, 1]] * 6, [500, *[100] * 5])["mean"].plain
    W = np.array([0.5, *[0.1] * 5])
    v = (W / (1 - W / 2)) ** 2  # W²·s²/2 with s² = 2, and each row over 1 − its leverage
    assert found.se == pytest.approx(np.sqrt(v.sum()))
    assert found.high == pytest.approx(stats.t.ppf(0.975, v.sum() ** 2 / (v @ v)) * found.se)
