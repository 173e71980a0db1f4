"""Sampling designs: the plain answer against other software, and the errors that users get."""

import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import stats
from sklearn.base import BaseEstimator
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor

from dragsim.inference.answers.means import mean
from dragsim.inference.predictor.blend import Predictions
from dragsim.inference.predictor.outcomes import Outcome
from dragsim.inference.sampling.sampling import Sampling
from dragsim.learn import infer

# The first rows are whole schools, so they differ from the others where clusters are not given.
KNOWN = {"assume": ["random", "crossed"]}
LABELED = 200
QUESTIONS = [{}, {"quantile": 0.5}, {"by": "band"}, {"terms": ["x"]}]


def pupils(seed=0):
    """100 schools of 8 pupils. Those of the first 25 have a score."""
    rng = np.random.default_rng(seed)
    school = np.repeat(np.arange(100), 8)
    x = rng.normal(size=800) + rng.normal(size=100)[school]
    z = rng.normal(size=800)
    y = 1 + x + z + rng.normal(size=100)[school] + rng.normal(size=800) / 2
    rows = pd.DataFrame({"x": x, "z": z, "school": school, "w": rng.uniform(1, 5, 800)})
    return rows.assign(band=np.digitize(x, [0, 1.5])), y


def hidden(y, is_labeled=None):
    return np.where(np.arange(len(y)) < LABELED if is_labeled is None else is_labeled, y, np.nan)


def quick(X, y, **options):
    return infer(X, y, predictor=LinearRegression(), **KNOWN | options)


def numbers(result):
    return np.array([[one.estimate, one.se, one.plain.estimate, one.plain.se] for one in result])


def oversampled(X, rng):
    """Label more of the rows with a high x. Return the chances, and which rows got a label."""
    chances = np.array([0.1, 0.3, 0.7])[X["band"]]
    return chances, rng.random(len(X)) < chances


# The plain answer


def test_weights_give_weighted_least_squares():
    X, y = pupils()
    result = quick(X, hidden(y), terms=["x"], weights="w")
    ours = X[:LABELED]
    fit = sm.WLS(y[:LABELED], sm.add_constant(ours["x"]), ours["w"]).fit(cov_type="HC3")
    assert numbers(result)[::-1, 2:] == pytest.approx(np.column_stack([fit.params, fit.bse]))


def test_clusters_give_the_jackknife_of_statsmodels():
    X, y = pupils()
    result = quick(X, hidden(y), terms=["x"], cluster="school")
    ours = X[:LABELED]
    fit = sm.OLS(y[:LABELED], sm.add_constant(ours["x"])).fit(
        cov_type="cluster-crv3", cov_kwds={"groups": ours["school"]}
    )
    expected = np.column_stack([fit.params, fit.bse * np.sqrt(25 / 24)])
    assert numbers(result)[::-1, 2:] == pytest.approx(expected)


def test_weighted_clusters_give_the_change_from_leaving_each_out():
    X, y = pupils()
    found = quick(X, hidden(y), cluster="school", weights="w")["mean"].plain
    school, w, y = X["school"][:LABELED], X["w"][:LABELED], y[:LABELED]
    without = [np.average(y[school != k], weights=w[school != k]) for k in range(25)]
    assert found.estimate == pytest.approx(np.average(y, weights=w))
    assert found.se == pytest.approx(np.linalg.norm(np.array(without) - found.estimate))


def test_strata_give_the_variance_of_double_sampling():
    X, y = pupils()
    _, is_labeled = oversampled(X, np.random.default_rng(1))
    found = quick(X, hidden(y, is_labeled), strata="band")["mean"].plain
    W = X["band"].value_counts(normalize=True).sort_index()
    by_band = pd.Series(y)[is_labeled].groupby(X["band"])
    estimate = W @ by_band.mean()
    within = W**2 @ (by_band.var() / by_band.size())
    between = W @ (by_band.mean() - estimate) ** 2 / len(X)
    assert found.estimate == pytest.approx(estimate)
    assert 1 < found.se / np.sqrt(within + between) < 1.02  # HC3 adds about one over each count


_TWOPHASE = """
suppressMessages(library(survey))
rows <- read.csv("rows.csv")
design <- twophase(list(~1, ~1), strata = list(NULL, ~band), subset = ~!is.na(y), data = rows)
average <- svymean(~y, design)
fit <- svyglm(y ~ x, design)
cat(coef(average), SE(average), coef(fit)[2], SE(fit)[2])
"""


@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R, with its survey package")
def test_strata_agree_with_twophase_of_r():
    X, y = pupils()
    y = hidden(y, oversampled(X, np.random.default_rng(1))[1])
    X.assign(y=y).to_csv("rows.csv", index=False)
    done = subprocess.run(["Rscript", "-e", _TWOPHASE], capture_output=True, text=True)
    if "there is no package called" in done.stderr:
        pytest.skip("needs R's survey package")
    theirs = np.array(done.stdout.split(), float).reshape(2, 2)
    ours = [quick(X, y, strata="band", **one).estimates[0].plain for one in ({}, {"terms": "x"})]
    assert [one.estimate for one in ours] == pytest.approx(theirs[:, 0], rel=1e-6)
    assert [one.se for one in ours] == pytest.approx(theirs[:, 1], rel=0.04)


def test_an_exposure_is_the_offset_of_a_poisson_model():
    X, _ = pupils()
    counts = np.random.default_rng(0).poisson(X["w"] * np.exp(X["x"] / 2 + X["z"] / 2))
    ours, theirs = X[:LABELED], counts[:LABELED]
    fit = sm.GLM(theirs, sm.add_constant(ours["x"]), sm.families.Poisson(), exposure=ours["w"])
    model = infer(X, hidden(counts), terms=["x"], exposure="w", **KNOWN)
    assert numbers(model)[::-1, 2] == pytest.approx(fit.fit().params.to_numpy())
    assert model["x"].se < 0.9 * model["x"].plain.se
    rate = infer(X, hidden(counts), exposure="w", **KNOWN)["rate"]
    assert rate.plain.estimate == pytest.approx(theirs.sum() / ours["w"].sum())


def test_a_weighted_median_is_that_of_the_repeated_rows():
    X, y = pupils()
    X["w"] = np.where(y > 1, 4, 1)
    found = quick(X, hidden(y), quantile=0.5, weights="w")["quantile"]
    assert found.plain.estimate == pytest.approx(np.median(np.repeat(y, X["w"])[:500]), abs=0.1)
    assert found.plain.estimate > np.median(y) + 0.5


# The corrected answer


def test_the_corrected_mean_of_weighted_clusters_by_hand():
    rng = np.random.default_rng(0)
    cluster, w = np.repeat(np.arange(30), 2), rng.uniform(1, 2, 60)
    m = np.r_[2 * rng.normal(size=24), rng.normal(size=36)]  # the labelled rows lack no extremes
    y = m[:24] + rng.normal(size=24)

    def changes(values):
        """The mean, and how much each cluster adds to it."""
        own, ids = w[: len(values)], cluster[: len(values)]
        whole = np.average(values, weights=own)
        without = [np.average(values[ids != k], weights=own[ids != k]) for k in range(30)]
        return whole, whole - np.array(without)

    (beta, u), (ours, on_ours), (pooled, on_pooled) = changes(y), changes(m[:24]), changes(m)
    d = on_ours - on_pooled
    weight = min(u @ d / (d @ d), 1)
    sampling = Sampling(w, np.full(60, 0.4), np.full(24, 2.5), np.arange(60), cluster)
    found = mean(
        "", Outcome(y, Predictions(m[:24], m[24:]), sampling), 0.95, is_share=False
    ).estimate
    assert found.estimate == pytest.approx(beta - weight * (ours - pooled))
    assert found.se == pytest.approx(np.linalg.norm(u - weight * d))


@pytest.mark.parametrize("question", QUESTIONS)
def test_a_design_that_says_nothing_changes_nothing(question):
    X, y = pupils()
    X = X[["x", "z", "band"]]
    expected = numbers(quick(X, hidden(y), **question))
    for design in ({"weights": 7.0}, {"probability": 0.25}, {"cluster": np.arange(800)}):
        values = {key: np.broadcast_to(one, 800) for key, one in design.items()}
        assert numbers(quick(X, hidden(y), **question, **values)) == pytest.approx(expected)


@pytest.mark.parametrize("question", QUESTIONS)
def test_the_unit_of_the_weights_and_the_clusters_names_do_not_matter(question):
    X, y = pupils()
    options = {"cluster": "school", "weights": "w", **question}
    expected = numbers(quick(X, hidden(y), **options))
    for scale in (1e-6, 0.37, 1e9):
        other = X.assign(w=X["w"] * scale, school=[f"s{99 - k}" for k in X["school"]])
        assert numbers(quick(other, hidden(y), **options)) == pytest.approx(expected, rel=1e-6)


class ColumnM(BaseEstimator):
    """A predictor that learns nothing, so that its predictions are known."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        return X["m"]


@pytest.mark.parametrize("design", ["cluster", "strata", "probability"])
def test_each_designs_standard_errors_by_hand(design):
    """benchmarks/designs.py sets these standard errors beside the spread of repeated draws."""
    rng = np.random.default_rng(0)
    n, rows = 24, np.arange(60)
    m = np.r_[2 * rng.normal(size=n), rng.normal(size=36)]  # the labelled rows lack no extremes
    y = m[:n] + rng.normal(size=n)
    band = np.repeat([0, 1, 0, 1], [8, 16, 32, 4])
    chance = np.full(60, 0.4) if design == "cluster" else np.array([8 / 40, 16 / 20])[band]
    unit = rows // 2 if design == "cluster" else rows

    def changes(values, w):
        """The mean, and how much each unit adds to it."""
        ids = unit[: len(values)]
        whole = np.average(values, weights=w)
        without = [np.average(values[ids != k], weights=w[ids != k]) for k in np.unique(unit)]
        return whole, whole - np.array(without)

    def of_labeled(values):
        whole, a = changes(values, 1 / chance[:n])
        if design == "strata":  # G labelled rows vary about their mean, and all rows share the sum
            for inside in (band == 0, band == 1):
                ours = inside & (rows < n)
                total, G = a[ours].sum(), ours.sum()
                a[ours] = (a[ours] - total / G) * np.sqrt(G / (G - 1))
                a[inside] += total / inside.sum()
        return whole, a

    (beta, u), (ours, on_ours) = of_labeled(y), of_labeled(m[:n])
    pooled, on_pooled = changes(m, np.ones(60))
    d = on_ours - on_pooled
    weight = min(u @ d / (d @ d), 1)
    column = {"cluster": unit, "strata": band, "probability": chance}[design]
    X = pd.DataFrame({"m": m, "design": column})
    result = infer(X, np.r_[y, np.full(36, np.nan)], predictor=ColumnM(), **{design: "design"})
    se, plain_se = np.linalg.norm(u - weight * d), np.linalg.norm(u)
    assert numbers(result)[0] == pytest.approx(
        [beta - weight * (ours - pooled), se, beta, plain_se]
    )
    assert se < 0.85 * plain_se


def test_a_predictor_cannot_learn_a_clusters_own_effect():
    rng = np.random.default_rng(0)
    school = np.repeat(np.arange(200), 8)
    X = pd.DataFrame({"size": rng.random(200)[school], "school": school})
    y = hidden(rng.normal(size=200)[school])
    found = infer(X, y, cluster="school", predictor=KNeighborsRegressor(1))
    assert found.answer.explained < 0.1


def test_only_the_strata_help_to_predict():
    X, y = pupils()
    result = quick(X, hidden(y), cluster="school", weights="w", strata="band")
    assert list(result.data.X) == ["x", "z", "band"]


def test_the_samples_may_differ_as_much_as_their_design_allows():
    X, y = pupils()
    X["chance"], is_labeled = oversampled(X, np.random.default_rng(1))
    y = hidden(y, is_labeled)
    assert not quick(X, y, probability="chance").shift.detected
    assert not quick(X, y, strata="band").shift.detected
    for wrong in ({}, {"probability": X["chance"].to_numpy()[::-1]}):
        with pytest.raises(ValueError, match="rows differ"):
            quick(X, y, **wrong, assume=None)


@pytest.mark.parametrize(
    "question", [{}, {"quantile": 0.5}, {"terms": [0]}, {"by": 1, "versus": 0}]
)
@pytest.mark.parametrize(("least", "has_intervals"), [(0.002, False), (0.02, True)])
def test_chances_too_uneven_for_an_interval_give_none(question, least, has_intervals):
    rng = np.random.default_rng(1)
    z = rng.normal(size=2000)
    chances = least ** stats.norm.sf(z)
    y = hidden(z + rng.normal(size=2000), rng.random(2000) < chances)
    found = quick(np.c_[z, np.arange(2000) % 2], y, probability=chances, assume=None, **question)
    ends = [[one.low, one.se, one.p_value, one.plain.high] for one in found]
    assert (np.isfinite(ends) == has_intervals).all()
    assert ("chances are too uneven" in found.to_csv()) != has_intervals
    assert found.plot().axes


def test_uneven_chances_that_are_right_are_no_shift():
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(30):
        z = rng.normal(size=600)
        chances = 0.002 ** stats.norm.sf(z)
        y = hidden(z + rng.normal(size=600), rng.random(600) < chances)
        p_values.append(quick(z[:, None], y, probability=chances).shift.p_value)
    assert min(p_values) >= 0.01  # below that, a shift is reported


def test_a_few_heavy_labels_do_not_make_nearly_certain_ones_look_unequal():
    rng = np.random.default_rng(1)
    z = rng.normal(size=3000)
    chances = 0.002 ** stats.norm.sf(z)
    has_label = rng.random(3000) < chances
    has_label[np.argsort(z)[:600:150]] = True  # these stand for a third of all rows
    y = hidden(z + rng.normal(size=3000), has_label)
    assert quick(z[:, None], y, probability=chances).shift.p_value > 0.05


def test_labelled_clusters_are_no_shift():
    drawn = map(pupils, range(15))
    p_values = [quick(X, hidden(y), cluster="school").shift.p_value for X, y in drawn]
    assert min(p_values) > 0.01


# What the user is told


def changed(column, value, row=4):
    X, y = pupils()
    X["chance"] = 0.25
    X[column] = X[column].astype(object).mask(X.index == row, value).infer_objects()
    return X, hidden(y)


@pytest.mark.parametrize(
    ("rows", "design", "message"),
    [
        (changed("chance", 1.5), {"probability": "chance"}, r"\(0, 1\].* row 4 has '1.5'"),
        (changed("chance", 0.0), {"probability": "chance"}, r"\(0, 1\].* row 4 has '0"),
        (changed("w", -2.0), {"weights": "w"}, "row 4 has '-2"),
        (changed("w", np.nan), {"weights": "w"}, "row 4 has no value"),
        (changed("w", 0.0), {"exposure": "w"}, "above 0.* row 4"),
        (changed("school", np.nan), {"cluster": "school"}, "row 4 has no value"),
        (changed("band", 7, row=700), {"strata": "band"}, "band has none in '7'"),
        (changed("x", 0), {"cluster": "chance"}, "single cluster '0.25'"),
        (changed("x", 0), {"weights": [1, 2]}, "each of the 800 rows"),
        (changed("x", 0), {"cluster": "shcool"}, "shcool"),
    ],
)
def test_a_bad_design_is_refused_by_its_row_or_value(rows, design, message):
    with pytest.raises((ValueError, KeyError), match=message):
        quick(*rows, **design)


def test_few_clusters_and_extreme_weights_get_a_note():
    X, y = changed("w", 500.0)
    X["school"] //= 5
    text = infer(X, y, cluster="school", weights="w", predictor=DummyRegressor()).to_text()
    assert "Only 5 clusters" in text
    assert "The weights are extreme" in text


def test_a_command_follows_the_design_and_names_it(cli):
    X, y = pupils()
    X["school"] = [f"{k // 20}.{k % 20}" for k in X["school"]]  # 1.1 and 1.10 are two schools
    X.assign(y=hidden(y)).to_csv("pupils.csv", index=False)
    line = "infer pupils.csv --target y --no-figure"
    cli(f"{line} --cluster School --weights w --out found.csv")
    expected = infer(X, hidden(y), cluster="school", weights="w")["mean"]
    assert pd.read_csv("found.csv")["se"][0] == pytest.approx(expected.se)
    said = " ".join(cli(f"{line} --ignore school").stdout.split())
    assert "simple random sample" in said
    assert "--cluster, --strata, --probability or --weights" in said


def test_labels_within_clusters_allow_no_plan():
    X, y = pupils()
    assert quick(X, hidden(y), cluster="school").labels_needed("mean", 0.3).plain > LABELED
    result = quick(X, hidden(y, X.index % 4 == 0), cluster="school", half_width=0.05)
    assert "cannot be planned" in " ".join(result.to_text().split())
    with pytest.raises(ValueError, match="within clusters"):
        result.labels_needed("mean", 0.05)
