"""`methods_for`, against the engines, plain loops, and what resampling must give."""

import numba
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.formula.api as smf
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import PolynomialFeatures

import dragsim
from dragsim import DragsimWarning, InputError, Method
from dragsim.estimators.ratios.loglinear import monomials
from dragsim.learn import CalibratedRatio, KuLSIF, LogLinearRatio, methods_for

SUBAGGING = Method("subagging", like="bagging", bag_fraction=0.5, replace=False)
SUBDRAGGING = Method("subdragging", like="dragging", bag_fraction=0.25, replace=False)
FIVE = ["base", "bagging", "dr-ssl", "dragging", "dragging-refit"]


def line(rng, n=60):
    x = rng.random(6 * n)
    return x[:n], 2 * x[:n] + rng.normal(size=n) / 2, x[n:]


def weighted_mean(x, y, weights=None):
    return np.average(y, weights=weights)


def apply(estimator, method, data, seed=0, keywords=(), **options):
    (function,) = methods_for(estimator, method, **options).values()
    return function(data, rng=np.random.default_rng(seed), **dict(keywords))


def estimates(study):
    return np.array([row["estimate"] for row in study.replications()])


def weights_of(data, **options):
    return apply(lambda X, y, weights: weights, "dr-ssl", data, **options)


def test_the_rules_as_plain_functions_agree_with_finite_curves():
    n, c, b = 100, 1.96, 2.0

    def draw(rng):
        x = np.sqrt(3) * rng.uniform(-1, 1, 6 * n)
        curve = np.sqrt(0.5 * 35 / 44) * (x[:n] ** 2 - 1)
        return x[:n], b / np.sqrt(n) * x[:n] + curve + np.sqrt(0.5) * rng.normal(size=n), x[n:]

    def rules(x, y, weights):
        z = np.sqrt(n) * (weights * x) @ y / ((weights * x) @ x)
        cut = c * np.sqrt(n / len(x))  # a smaller bag has a larger standard error
        return np.array([z * (abs(z) > cut), np.sign(z) * max(abs(z) - cut, 0)])

    methods = [*FIVE, SUBAGGING]
    functions = methods_for(rules, methods, bags=6)
    ours = dragsim.simulate(draw, functions, [b, b], reps=800, rng=0, workers=1)
    options = {"n": n, "unlabeled": 5 * n, "bags": 6, "degree": 3, "reference": "pooled"}
    for part, rule in enumerate(["hard", "soft"]):
        theirs = dragsim.finite_curves(
            0.5, c, b, **options, rule=rule, methods=methods, reps=6000, rng=0, workers=1
        )
        for name in functions:
            for metric in ("mse", "variance"):
                one, other = ours[name], theirs[name]
                se = np.hypot(getattr(one, f"{metric}_se")[part], getattr(other, f"{metric}_se"))
                assert abs(getattr(one, metric)[part] - getattr(other, metric)) < 3.5 * se


@pytest.mark.parametrize("method", ["bagging", "dragging", SUBAGGING, SUBDRAGGING])
def test_a_row_is_drawn_in_proportion_to_its_weight(method):
    x, _, unlabeled = line(np.random.default_rng(0))
    data = x, np.arange(60), unlabeled**1.6
    shares = apply(lambda x, y: np.bincount(y, minlength=60) / len(y), method, data, bags=20_000)
    is_weighted = method in ("dragging", SUBDRAGGING)
    assert np.ptp(weights_of(data)) > 0.5
    assert 60 * shares == pytest.approx(weights_of(data) if is_weighted else np.ones(60), abs=0.05)


def test_bags_have_their_size_and_subagging_repeats_no_row():
    def counts(rows):
        return len(rows), len(set(rows))

    assert apply(counts, SUBAGGING, np.arange(40)).tolist() == [20, 20]
    size, distinct = apply(counts, Method("m", like="bagging", bag_fraction=2), np.arange(40))
    assert (size, distinct) == pytest.approx((80, 40 * (1 - (39 / 40) ** 80)), abs=0.6)


@pytest.mark.parametrize(("columns", "degree"), [(1, 3), (3, 3), (4, 2), (6, 2), (7, 1)])
def test_auto_is_the_log_linear_ratio_against_the_pooled_rows(columns, degree):
    rows = 5 + np.random.default_rng(0).random((900, columns))
    X, U = rows[:300], rows[300:]
    expected = LogLinearRatio(degree, reference="pooled").fit(X, X_unlabeled=U).weights_
    for table in (np.array, pd.DataFrame, pl.DataFrame):
        assert weights_of((table(X), X[:, 0], table(U))) == pytest.approx(expected, rel=1e-8)


def test_a_refitted_ratio_gets_each_bags_own_y(monkeypatch):
    x, _, unlabeled = line(np.random.default_rng(0))
    seen = []
    fit = CalibratedRatio.fit

    def watched(ratio, X, y, **more):
        seen.append(np.array_equal(np.ravel(X) ** 2, y))
        return fit(ratio, X, y, **more)

    monkeypatch.setattr(CalibratedRatio, "fit", watched)
    apply(weighted_mean, "dragging-refit", (x, x**2, unlabeled), bags=3, ratio="calibrated")
    assert seen == [True] * 3


def test_refitted_weights_are_solved_in_each_bag_against_the_same_rows():
    x, y, unlabeled = line(np.random.default_rng(0))
    pooled = np.append(x, unlabeled)[:, None]

    def gap(x, y, weights):
        return np.abs(
            weights - LogLinearRatio(3).fit(x[:, None], X_unlabeled=pooled).weights_
        ).max()

    assert apply(gap, "dragging-refit", (x, y, unlabeled), bags=3) < 1e-8


@pytest.mark.parametrize(
    ("ratio", "twin"),
    [("kulsif", KuLSIF()), (CalibratedRatio(random_state=None), CalibratedRatio())],
)
def test_other_ratios_give_their_own_weights_with_a_fixed_seed(ratio, twin):
    x, y, unlabeled = line(np.random.default_rng(0))
    expected = twin.fit(x[:, None], y**2, X_unlabeled=unlabeled[:, None]).weights_
    assert weights_of((x, y**2, unlabeled), ratio=ratio) == pytest.approx(expected)


class Counting:
    fits = 0

    def fit(self, X, y, X_unlabeled):
        Counting.fits += 1
        self.weights_ = 1 + X[:, 0] + X_unlabeled[0, 0]


def test_weights_are_learned_once_for_a_data_set_and_go_by_its_content():
    methods = methods_for(weighted_mean, bags=2, ratio=Counting())
    rng = np.random.default_rng(0)
    x, y, unlabeled = line(rng)
    before = Counting.fits
    for method in methods.values():
        method((x.copy(), y, unlabeled), rng=rng)
    assert (list(methods), Counting.fits - before) == (FIVE[:4], 1)
    unlabeled[0] = 7
    assert methods["dr-ssl"]((x, y, unlabeled), rng=rng) == pytest.approx(
        np.average(y, weights=8 + x)
    )


def test_without_a_solution_the_weights_match_what_they_can():
    x, y, unlabeled = line(np.random.default_rng(0))
    rare = np.arange(300) < 2  # a category that only unlabelled rows have
    with pytest.warns(DragsimWarning, match="only a part of their basis"):
        found = weights_of((np.c_[0 * x, x], y, np.c_[rare, unlabeled]))
    assert found == pytest.approx(weights_of((x, y, unlabeled)))

    rows = np.random.default_rng(0).normal(size=(60, 2))
    with pytest.warns(DragsimWarning, match="only a part"):  # a cubic in two columns has ten terms
        found = weights_of((rows[:8], rows[:8, 0], rows[8:]))
    assert found == pytest.approx(
        LogLinearRatio(reference="pooled").fit(rows[:8], X_unlabeled=rows[8:]).weights_
    )
    with pytest.raises(InputError, match="there are no weights"):
        weights_of((0 * x, y, 1.0 * rare))


def test_a_numba_function_gives_the_numbers_of_its_python_twin():
    def noisy(x, y, rng, shift, weights, power=2):
        return np.array([np.sum(weights * x * y) + shift, np.sum(x**power) + rng.random()])

    compiled = numba.njit(noisy)
    data = line(np.random.default_rng(0), 700)  # two blocks of bags
    ours, twin = (
        apply(one, "dragging", data, keywords={"shift": 3.0}) for one in (compiled, noisy)
    )
    assert ours == pytest.approx(twin, rel=1e-12)
    largest = numba.njit("f8(f8[::1])")(lambda rows: rows.max())
    study = dragsim.simulate(
        lambda rng: rng.random(9), methods_for(largest, FIVE[:2]), 1, reps=5, rng=0
    )
    twin = dragsim.simulate(
        lambda rng: rng.random(9), methods_for(np.max, FIVE[:2]), 1, reps=5, rng=0
    )
    assert estimates(study) == pytest.approx(estimates(twin), rel=1e-12)


@pytest.mark.parametrize("compiled", [lambda function: function, numba.njit])
def test_no_bag_sees_what_the_estimator_did_to_another(compiled):
    def untidy(rows, weights, out):
        weights *= rows
        out[0] = weights.mean()
        return out

    rows = np.arange(9.0)
    found = apply(compiled(untidy), "bagging", rows, keywords={"out": np.zeros(1)})
    assert found == pytest.approx([apply(np.mean, "bagging", rows)])


@given(n=st.integers(2, 30), bags=st.integers(1, 9), seed=st.integers(0, 99))
@settings(max_examples=20, deadline=None)
def test_frames_get_the_bags_of_arrays_and_rows_stay_together(n, bags, seed):
    X = np.random.default_rng(seed).normal(size=(n, 2))

    def estimator(X, y):
        assert np.array_equal(np.asarray(X)[:, 0], np.asarray(y))
        return np.asarray(X).max(axis=0)

    index = np.arange(n)[::-1]
    expected = apply(estimator, "bagging", (X, X[:, 0]), seed, bags=bags)
    for data in (
        (pd.DataFrame(X, index=index), pd.Series(X[:, 0], index=index)),
        (pl.DataFrame(X, orient="row"), pl.Series(X[:, 0])),
        (X.tolist(), X[:, 0].tolist()),
    ):
        assert apply(estimator, "bagging", data, seed, bags=bags) == pytest.approx(expected)


def test_a_bag_keeps_an_index_that_means_something():
    rows = pd.DataFrame({"y": [0.0] * 30 + [1.0] * 10}, pd.Index([7] * 30 + [9] * 10, name="group"))
    assert apply(lambda bag: bag.groupby("group").y.mean().mean(), "bagging", rows, bags=5) == 0.5


def test_named_components_are_averaged_by_name_and_a_bags_error_is_left_out():
    def shuffled(rows, rng):
        return {"estimate": pd.Series({"a": 1.0, "b": 5.0}).iloc[rng.permutation(2)], "se": 1.0}

    assert apply(shuffled, "bagging", np.arange(9)).to_dict() == {"a": 1, "b": 5}


def test_a_bag_that_lacks_a_category_fails_its_replication():
    def draw(rng):
        return pd.DataFrame({"group": list("aaaaaabbbbbbc"), "y": rng.normal(size=13)})

    def ols(rows):
        return smf.ols("y ~ group", rows).fit().params

    methods = methods_for(ols, "bagging", bags=20)
    rng = np.random.default_rng(0)
    with pytest.raises(ValueError, match="lacks a category"):
        methods["bagging"](draw(rng), rng=rng)


def test_one_failed_bag_is_one_failed_replication():
    def picky(rows):
        return np.nan if rows.sum() == 0 else 1.0

    methods = methods_for(picky, "bagging", bags=2)
    study = dragsim.simulate(lambda rng: np.array([0, 1]), methods, 1, reps=1000, rng=0)
    assert study["bagging"].failures / 1000 == pytest.approx(1 - 0.75**2, abs=0.05)


def test_workers_and_a_store_change_nothing_and_an_edit_is_noticed(tmp_path):
    def run(estimator, **options):
        methods = methods_for(estimator, bags=3)
        study = dragsim.simulate(line, methods, 1, grid={"n": [40]}, reps=60, rng=0, **options)
        return estimates(study)

    expected = run(weighted_mean, workers=1)
    assert np.array_equal(run(weighted_mean, workers=2, store=tmp_path), expected)
    files = sorted(tmp_path.rglob("*"))
    assert np.array_equal(run(weighted_mean, store=tmp_path), expected)
    assert sorted(tmp_path.rglob("*")) == files

    def doubled(x, y, weights=None):
        return 2 * weighted_mean(x, y, weights)

    with pytest.warns(DragsimWarning, match="has changed"):
        assert run(doubled, store=tmp_path) == pytest.approx(2 * expected)


def test_asymptotics_gives_the_estimator_its_factors_and_checks_the_bootstrap():
    def shifted(rows, n, shift):
        return rows.mean() + shift / np.sqrt(n)

    found = dragsim.asymptotics(
        lambda rng, n: rng.normal(size=n),
        methods_for(shifted, FIVE[:2], bags=4),
        0,
        n=[10, 20, 40],
        tuning={"shift": [0, 3]},
        bootstrap=dragsim.Resampling(resamples=9),
        level=0.8,
        reps=400,
        rng=0,
        workers=1,
    )
    scaled = found.at(shift=3)["bagging"].scaled
    assert (scaled.bias[-1], scaled.variance[-1]) == pytest.approx((3, 1 + 1 / 4), abs=0.25)
    assert found.at(shift=3)["bagging"].bootstrap.coverage[-1] < 0.4  # it cannot see the bias
    assert found.at(shift=0)["bagging"].bootstrap.coverage[-1] == pytest.approx(0.8, abs=0.1)
    assert "Ellipsis" not in str(found.simulation)


@pytest.mark.parametrize(
    ("estimator", "options", "words"),
    [
        (np.mean, {"methods": "dr-ssl"}, "no parameter `weights`"),
        (np.mean, {"methods": "dragging-refit"}, "no parameter `weights`"),
        (np.mean, {"methods": Method("lasso", rule="soft")}, "belong in the estimator"),
        (np.mean, {"methods": Method("high", c=3)}, "belong in the estimator"),
        (np.mean, {"methods": Method("m", like="bagging", bags=np.inf)}, "infinitely many"),
        (np.mean, {"methods": Method("m", like="bagging", replace=False)}, "below 1"),
        (np.mean, {"ratio": "kulsiff"}, "kulsif"),
        (np.mean, {"bags": 0}, "bags"),
        (KuLSIF(), {}, "must be a function"),
    ],
)
def test_bad_choices_are_refused(estimator, options, words):
    with pytest.raises(InputError, match=words):
        methods_for(estimator, **options)


X, Y = np.ones((8, 2)), np.ones(8)


@pytest.mark.parametrize(
    ("data", "options", "words"),
    [
        ((X, Y), {}, "needs unlabelled rows"),
        ((X, Y, X[:0]), {}, "needs unlabelled rows"),
        ((X, Y[:7], X), {}, "parts of a data set have 8, 7 rows"),
        ((X, Y, Y), {}, "has 1 columns, but X has 2"),
        ((X, Y, 3.0), {}, "three parts"),
        ((X, Y, X, Y), {}, "not 4 parts"),
        (X, {}, "which gets the rows, cannot be called"),
        ((X, Y, X), {"batch": 8}, "batch cannot be used"),
    ],
)
def test_bad_data_sets_are_refused_before_any_estimate(data, options, words):
    calls = []
    methods = methods_for(lambda X, y: calls.append(1))
    with pytest.raises(InputError, match=words):
        dragsim.simulate(lambda rng, size=1: data, methods, 0, **options)
    assert not calls


def test_y_is_not_taken_for_an_option():
    def study(estimator):
        return dragsim.simulate(lambda rng: (Y, 3 * Y), methods_for(estimator, "base"), 0, reps=2)

    with pytest.raises(InputError, match="its option `axis`"):
        study(np.median)
    with pytest.raises(InputError, match="its option `shrink`"):
        study(lambda x, shrink=0.5: np.mean(shrink * x))
    assert study(lambda x, y=None: np.mean(y))["base"].bias == 3


@pytest.mark.parametrize(("columns", "degree"), [(1, 5), (3, 3), (5, 1)])
def test_monomials_are_scikit_learns(columns, degree):
    rows = np.random.default_rng(0).normal(size=(7, columns))
    assert monomials(rows, degree) == pytest.approx(PolynomialFeatures(degree).fit_transform(rows))


@pytest.mark.parametrize(
    ("method", "variance"),
    [
        ("bagging", 7 / 12),
        (SUBAGGING, 7 / 12),
        ("dragging", 1 / 4 + 1 / 3 / 6),
        (SUBDRAGGING, 11 / 36),
    ],
)
def test_a_means_standard_error_is_that_of_eqs_5_and_7(method, variance):
    found = [
        apply(weighted_mean, method, line(np.random.default_rng(seed), 200), seed, se=True)["se"]
        for seed in range(12)
    ]
    assert np.sqrt(200 * np.mean(np.square(found)) / variance) == pytest.approx(1, abs=0.06)


def test_errors_keep_their_names_and_a_constant_has_none():
    def three(x, y, rng):
        return pd.Series({"y": y.mean(), "twice": 2 * y.mean(), "one": 1.0}).iloc[
            rng.permutation(3)
        ]

    data = line(np.random.default_rng(0), 16)
    ratio = LogLinearRatio(2, reference="pooled")
    se = apply(three, "dragging", data, se=True, bags=80, ratio=ratio)["se"]
    assert (se["twice"] / se["y"], se["one"]) == pytest.approx((2, 0))


def test_bags_follow_the_calls_resampling_unless_a_method_has_its_own():
    def facts(rows):
        return len(rows), np.mean(np.diff(rows) % 40 == 1)

    blocks = {"resampling": dragsim.Resampling(size=10, block=10, resamples=3)}
    assert apply(facts, "bagging", np.arange(40), **blocks).tolist() == [10, 1]
    assert apply(facts, SUBAGGING, np.arange(40), **blocks)[0] == 20
    assert apply(np.mean, "bagging", np.ones(5), resampling=lambda rng, data: data + 1) == 2


def test_two_samples_as_a_list_or_of_unequal_sizes():
    a, b = np.ones(6), np.zeros(6)
    assert apply(lambda two: two[0].mean() - two[1].mean(), "bagging", [a, b]) == 1
    assert apply(lambda X, y: X.mean() - y.mean(), "bagging", [a, b]) == 1
    apart = dragsim.Resampling(size=3, samples=(0, 1))
    assert apply(
        lambda X, y: (len(X), len(y)), "bagging", (a, b[:4]), resampling=apart
    ).tolist() == [3, 2]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"resampling": dragsim.Resampling(block=3)}, "only a size and replace for dragging"),
        (
            {"se": True, "methods": "bagging", "resampling": dragsim.Resampling(block=3)},
            "no formula",
        ),
        ({"se": True, "methods": "bagging", "resampling": lambda rng, data: data}, "no formula"),
        (
            {"se": True, "methods": "bagging", "resampling": dragsim.Resampling(samples=(0, 1))},
            "several",
        ),
        ({"se": True, "methods": "dragging-refit"}, "no formula"),
        ({"se": True, "ratio": "kulsif"}, "only with"),
        ({"se": True, "ratio": LogLinearRatio()}, "only with"),
        ({"se": True, "bags": 100}, "at least 155"),
        ({"bags": 5, "resampling": dragsim.Resampling(resamples=6)}, "only one of them"),
        ({"methods": "bagging", "resampling": dragsim.Resampling(samples=(0, 0, 1))}, "third part"),
    ],
)
def test_what_has_no_formula_or_cannot_be_drawn_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        dragsim.simulate(line, methods_for(weighted_mean, **options), 1, reps=2)


def test_an_estimator_with_its_own_truth_is_refused():
    methods = methods_for(lambda x, y: {"estimate": y.mean(), "truth": 1}, "bagging")
    with pytest.raises(InputError, match=r"^estimator returns its own truth"):
        dragsim.simulate(line, methods, 0, reps=2)


@pytest.mark.parametrize("table", [np.array, pd.DataFrame])
@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_weights_do_not_depend_on_the_units(table, unit):
    rows = np.random.default_rng(0).random((300, 2))
    usual, extreme = (
        weights_of((table(one[:100]), rows[:100, 0], table(one[100:])))
        for one in (rows, unit * rows)
    )
    assert extreme == pytest.approx(usual, rel=1e-6)
