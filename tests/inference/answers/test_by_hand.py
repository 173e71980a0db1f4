"""Errors and degrees of freedom on a few rows, worked out from the steps of docs/method.md."""

import numpy as np
import pytest
from scipy import stats

from dragsim.inference.answers.means import mean
from dragsim.inference.estimates.quantile import quantile, untied_scores
from dragsim.inference.predictor.blend import Predictions
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampling import Sampling

Y = np.array([1.0, 2, 2, 3, 4, 5, 5, 7, 9, 12])


def test_the_plain_mean_has_satterthwaites_degrees_of_freedom():
    y = np.array([0.0] * 8 + [5, 15])
    # The squared deviations are 8 × 4, 9 and 169, of 210. The squares of those shares sum to
    # 28,770/44,100, so the degrees of freedom are 2/(28,770/44,100 − 1/10) = 105/29.
    found = mean(
        "",
        Outcome(y, Predictions(np.zeros(10), np.zeros(5)), Sampling.simple(10, 5)),
        0.95,
        is_share=False,
    ).estimate
    se = np.sqrt(210) / 9  # HC3
    assert found.plain.se == pytest.approx(se)
    assert found.plain.high == pytest.approx(2 + stats.t.ppf(0.975, 105 / 29) * se)


@pytest.mark.parametrize("spread", [0.5, 3])
def test_the_corrected_mean(spread):
    """With the larger spread, the labelled rows lack the extreme predictions."""
    m = np.array([2.0, 1, 3, 3, 3, 6, 4, 8, 8, 11])
    others = 5.5 + spread * np.linspace(-5, 5, 90)
    everywhere = np.r_[m, others]
    u = (Y - Y.mean()) / 9  # each influence is over 1 − leverage
    on_labelled = (m - m.mean()) / 9
    on_all = (everywhere - everywhere.mean()) / 99
    d = on_labelled - on_all[:10]
    rest = on_all[10:] @ on_all[10:]

    weight = min(u @ d / (d @ d + rest), 1)
    shortfall = max(on_all @ on_all * 100 / 10 / (on_labelled @ on_labelled), 1)
    left = (u - weight * d) * shortfall**0.25
    variance = left @ left + weight**2 * rest
    df = min(
        2 * variance**2 / (10 * np.var(left**2)), 2 * (u @ u) ** 2 / (10 * np.var(u**2)), 10 - 1
    )
    estimate = Y.mean() - weight * (m.mean() - everywhere.mean())

    found = mean(
        "", Outcome(Y, Predictions(m, others), Sampling.simple(10, 90)), 0.95, is_share=False
    ).estimate
    assert (shortfall > 4) == (spread == 3)
    assert (found.estimate, found.se) == pytest.approx((estimate, np.sqrt(variance)))
    assert found.high == pytest.approx(estimate + stats.t.ppf(0.975, df) * np.sqrt(variance))


@pytest.mark.parametrize("tau", [0.5, 0.25])
def test_a_quantile_of_evenly_spaced_values(tau):
    """F rises by 1 over the range of 200, so a quantile's error is 200 times that of F."""
    y = np.linspace(0, 200, 101)
    scores = untied_scores(y, np.random.default_rng(0))
    se = 200 * np.sqrt(tau * (1 - tau) / 101)
    margin = stats.t.ppf(0.975, 100) * se

    found = quantile(
        tau, y, Outcome(scores, Predictions(0 * y, 0 * y), Sampling.simple(101, 101)), 0.95
    ).estimate
    assert (found.se, found.low) == pytest.approx((se, 200 * tau - margin))

    noisy = scores + np.tile([0.3, -0.3], 51)[:101]
    found = quantile(
        tau,
        y,
        Outcome(scores, Predictions(noisy, np.tile(noisy, 9)), Sampling.simple(101, 909)),
        0.95,
    ).estimate
    assert (found.plain.se, found.plain.high) == pytest.approx((se, 200 * tau + margin))
    assert found.rho_effective < 0.6
    assert found.se == pytest.approx(se * np.sqrt(found.rho_effective))
