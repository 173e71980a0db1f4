"""The error and coverage of `infer` with good judges, and under each sampling design.

Run it from this folder:  python designs.py [SECTION ...] [--draws COUNT]
"""

import argparse
import functools
import warnings

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.linear_model import LinearRegression
from tables import CLUSTERED, FOR_CHOOSING, STRATIFIED
from threadpoolctl import threadpool_limits
from timing import best_times, report, size

import dragsim
from dragsim.learn import choose, infer

SEED = 3  # the defaults were chosen on draws with others
FIGURES = ("error", "coverage", "plain coverage", "width", "s.e./spread", "plain s.e./spread")


def measured(draw, truth, draws):
    """Return each quantity's figures. `draw` gives estimates, and those to compare them with."""

    def quietly(rng):
        warnings.simplefilter("ignore")
        return draw(rng)

    def side(which):
        keys = ("estimate", "se", "low", "high")
        return lambda pair: {key: [getattr(one, key) for one in pair[which]] for key in keys}

    methods = {"ours": side(0), "other": side(1)}
    result = dragsim.simulate(quietly, methods, truth, reps=draws, rng=SEED, workers=size(None, 1))
    ours, other = result["ours"], result["other"]
    assert not ours.failures + other.failures
    figures = [
        ours.mse / other.mse,
        100 * ours.coverage,
        100 * other.coverage,
        ours.length / other.length,
        ours.model_se / np.sqrt(ours.variance),
        other.model_se / np.sqrt(other.variance),
    ]
    return np.array(figures)


def beside_plain(estimates):
    return estimates, [one.plain for one in estimates]


def show(label, figures):
    cells = [
        " / ".join(f"{value:.{1 if 'coverage' in name else 2}f}" for value in row)
        for name, row in zip(FIGURES, figures, strict=True)
    ]
    print(f"{label:24}" + " | ".join(cells), flush=True)


def over_tables(title, cases, draw, draws):
    print(f"\n{title}, {draws} draws; the mean / the slope\n{' | '.join(FIGURES)}")
    each = []
    for case in cases[: size(None, 1)]:
        each.append(measured(functools.partial(draw, case), case.truth(), draws))
        show(case.item, each[-1])
    for label, part in (("the first three", each[:3]), ("all", each)):
        show(f"geometric mean, {label}"[:23], np.exp(np.log(part).mean(axis=0)))


def mean_and_slope(case, X, y, **design):
    design["assume"] = ["random", "crossed"]  # without the first, one draw in 10,000 is refused
    model = infer(X, y, terms=case.terms.split(), family=case.family, **design)
    return [infer(X, y, **design)["mean"], model.estimates[0]]


# Columns that are nearly always right


def judged(rng, lenient):
    passes = rng.random(20_100) < 0.8
    return passes | (rng.random(len(passes)) < lenient), passes


def honest(rng):
    good = rng.random(20_100) < 0.7
    return good ^ (rng.random(len(good)) < 0.02), good


def audited(rng):
    book = rng.lognormal(0, 0.7, 20_100)
    return book, book * (rng.random(len(book)) > 0.015)


def rare(rng):
    return rng.normal(size=5100), rng.random(5100) < 0.01


def skewed(rng):
    return rng.normal(size=660), rng.lognormal(0, 1.5, 660)


def judges(draws):
    print(f"\nOne column, {draws} draws; by default / assumed blind\n{' | '.join(FIGURES)}")
    for label, rows, n, truth in [
        ("passes 5% of failures", functools.partial(judged, lenient=0.05), 100, 0.8),
        ("passes 10% of failures", functools.partial(judged, lenient=0.1), 100, 0.8),
        ("right in 98% of rows", honest, 100, 0.7),
        ("1.5% are worth 0", audited, 100, 0.985 * np.exp(0.7**2 / 2)),
        ("a 1% event", rare, 100, 0.01),
        ("log-normal, n = 60", skewed, 60, np.exp(1.5**2 / 2)),
    ]:

        def draw(rng, rows=rows, n=n):
            x, y = (one.astype(float) for one in rows(rng))
            words = (None, "blind")
            return beside_plain(
                [infer(x[:n, None], y[:n], x[n:, None], assume=one)["mean"] for one in words]
            )

        show(label, measured(draw, [truth] * 2, draws))


# Designs. Each returns the rows, the target with NaN where it has no label, and infer's keywords.


@functools.cache
def members(case):
    return list(case.population()[0].groupby(case.groups).indices.values())


def by_cluster(case, rng):
    """30 labelled and 300 unlabelled clusters, with replacement."""
    X, y = case.population()
    drawn = [members(case)[k] for k in rng.integers(len(members(case)), size=330)]
    rows = np.concatenate(drawn)
    cluster = np.repeat(np.arange(330), [len(one) for one in drawn])
    X = X.iloc[rows].assign(**{case.groups: cluster})
    return X, np.where(cluster < 30, y[rows], np.nan), {"cluster": case.groups}


def bands(case):
    """Return each row's band of the model's term: the lower 60%, the next 30%, and the rest."""
    ranks = case.population()[0][case.terms].rank(method="first", pct=True)
    return np.digitize(ranks, [0.6, 0.9])


def by_strata(case, rng):
    """100 labels in each band, among 3,000 rows."""
    X, y = case.population()
    rows = rng.integers(len(y), size=3000)
    band = bands(case)[rows]
    is_labeled = pd.Series(band).groupby(band).cumcount() < 100
    return X.iloc[rows].assign(band=band), np.where(is_labeled, y[rows], np.nan), {"strata": "band"}


def by_chances(case, rng):
    """Labels with the chances 0.05, 0.15 and 0.3 in the bands, among 3,000 rows."""
    X, y = case.population()
    rows = rng.integers(len(y), size=3000)
    chance = np.array([0.05, 0.15, 0.3])[bands(case)[rows]]
    labels = np.where(rng.random(3000) < chance, y[rows], np.nan)
    return X.iloc[rows].assign(chance=chance), labels, {"probability": "chance"}


def by_weights(case, rng):
    """A survey of 3,000 that draws high targets 3 times as often, with 300 random labels."""
    X, y = case.population()
    odds = np.where(y > y.mean(), 3.0, 1.0)
    rows = rng.choice(len(y), 3000, p=odds / odds.sum())
    labels = np.where(np.arange(3000) < 300, y[rows], np.nan)
    return X.iloc[rows].assign(weight=1 / odds[rows]), labels, {"weights": "weight"}


def all_together(case, rng):
    """300 clusters, larger ones more often. Rows get labels by their band, in 60 of them."""
    X, y = case.population()
    odds = np.sqrt([len(one) for one in members(case)])
    picked = rng.choice(len(odds), 300, p=odds / odds.sum())
    sizes = [len(members(case)[k]) for k in picked]
    rows = np.concatenate([members(case)[k] for k in picked])
    cluster = np.repeat(np.arange(300), sizes)
    band = bands(case)[rows]
    is_labeled = (cluster < 60) & (rng.random(len(rows)) < np.array([0.25, 0.5, 1])[band])
    added = {case.groups: cluster, "band": band, "weight": np.repeat(1 / odds[picked], sizes)}
    design = {"cluster": case.groups, "strata": "band", "weights": "weight"}
    return X.iloc[rows].assign(**added), np.where(is_labeled, y[rows], np.nan), design


DESIGNS = {
    "clusters": (by_cluster, CLUSTERED),
    "strata": (by_strata, STRATIFIED),
    "chances": (by_chances, STRATIFIED),
    "weights": (by_weights, STRATIFIED),
    "together": (all_together, CLUSTERED[2:]),
}


def under(name, draws):
    rows, cases = DESIGNS[name]

    def draw(case, rng):
        X, y, design = rows(case, rng)
        return beside_plain(mean_and_slope(case, X, y, **design))

    over_tables(rows.__doc__, cases, draw, draws)


def uneven(draws):
    """Log-uniform chances up to 1 among 2,000 rows, and a target that follows them."""

    def draw(rng, least):
        z = rng.normal(size=2000)
        chances = least ** stats.norm.sf(z)
        y = np.where(rng.random(2000) < chances, 3 * z + rng.normal(size=2000), np.nan)
        options = {"predictor": LinearRegression(), "assume": "random"}
        return infer(z[:, None], y, probability=chances, **options)["mean"]

    methods = {"ours": lambda one: one, "plain": lambda one: one.plain}
    methods = {
        name: lambda one, of=of: {key: getattr(of(one), key) for key in ("estimate", "low", "high")}
        for name, of in methods.items()
    }
    grid = {"least": size([0.002, 0.005, 0.01, 0.02], [0.02])}
    print(
        dragsim.simulate(
            draw, methods, 0, grid=grid, reps=draws, rng=SEED, workers=size(None, 1)
        ).pivot("coverage")
    )


def choosing(draws):
    def draw(case, rng):
        X, y = case.population()
        rows = rng.integers(len(y), size=4100)
        X, y, place = X.iloc[rows], y[rows], np.arange(4100)
        first = np.where(place < 100, y, np.nan)
        choice = choose(X, first, count=300, terms=case.terms.split(), family=case.family, rng=rng)
        chosen = np.where((place < 100) | np.isin(place, 100 + choice.rows), y, np.nan)
        return (
            mean_and_slope(case, X, chosen, probability=choice.probability),
            mean_and_slope(case, X, np.where(place < 400, y, np.nan)),
        )

    over_tables("100 random and 300 chosen labels, against 400 random", FOR_CHOOSING, draw, draws)


def speed(_draws):
    print("\nTime with a design, over that of the same call without one")
    warnings.simplefilter("ignore")
    for name, (rows, cases) in DESIGNS.items():
        for case in cases[: size(3, 1)]:
            X, y, design = rows(case, np.random.default_rng(SEED))
            bare = X.drop(columns=[column for key, column in design.items() if key != "strata"])
            with threadpool_limits(1):
                ours, plain = best_times(
                    functools.partial(mean_and_slope, case, X, y, **design),
                    functools.partial(mean_and_slope, case, bare, y),
                )
            report(f"{name}, {case.item}", ours / plain, at_most=1.5, detail=f"{ours / 2:.2f} s")


SECTIONS = {
    "judges": judges,
    **{name: functools.partial(under, name) for name in DESIGNS},
    "uneven": uneven,
    "choosing": choosing,
    "speed": speed,
}
TINY_SECTIONS = ["judges", "strata", "uneven", "choosing"]

if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("sections", nargs="*", default=size(list(SECTIONS), TINY_SECTIONS))
    parser.add_argument("--draws", type=int, default=size(400, 2))
    parser.add_argument("--seed", type=int, default=SEED)
    arguments = parser.parse_args()
    SEED = arguments.seed
    for section in arguments.sections:
        SECTIONS[section](arguments.draws)
