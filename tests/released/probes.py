"""What a release promises, read off the installed package through its public names alone.

Run as a script at a release's commit, it prints the record that later code is held to:

    python tests/released/probes.py > tests/data/releases/VERSION.json

Later releases add probes. One that a record holds is never changed.
"""

import csv
import enum
import functools
import importlib
import inspect
import io
import json
import re
import shlex
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import typer
from scipy import stats
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from typer.testing import CliRunner

import dragsim
from dragsim import learn, study
from dragsim.cli import app

PACKAGES = ("dragsim", "dragsim.learn", "dragsim.study")


def parameters(function):
    return [
        [parameter.name, parameter.kind.name, repr(parameter.default)]
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "version"  # a result's default version is each release's own
    ]


def signatures():
    """Each public function and class, and each method that dragsim itself gives a class."""
    found = {}
    for package in PACKAGES:
        module = importlib.import_module(package)
        for name in module.__all__:
            public = getattr(module, name)
            if inspect.isclass(public) and issubclass(public, BaseException):
                found[f"{package}.{name}"] = []
                continue
            found[f"{package}.{name}"] = parameters(public)
            for method, function in inspect.getmembers(public, inspect.isfunction):
                if function.__module__.startswith("dragsim") and not method.startswith("_"):
                    found[f"{package}.{name}.{method}"] = parameters(function)
    return found


def flags():
    """Each command's options and arguments."""
    found = {}
    for name, command in typer.main.get_command(app).commands.items():
        for parameter in command.params:
            found[f"{name} {parameter.opts[0]}"] = {
                "default": repr(parameter.default).replace("WindowsPath", "PosixPath"),
                "required": parameter.required,
                "repeatable": parameter.multiple,
                "switch": getattr(parameter, "is_flag", False),
            }
    return found


def rows():
    """Return X, y, its two classes, and unlabelled rows, from a model that is not linear."""
    rng = np.random.default_rng(11)
    X = rng.normal(size=(60, 3))
    U = rng.normal(0.1, 1, size=(300, 3))
    y = X[:, 0] + X[:, 1] ** 2 + 0.3 * rng.normal(size=60)
    return X, y, np.where(y > 0.8, "high", "low"), U


def write_table(folder):
    """Write those rows as a file with a category, a date, a gap and an identifier."""
    X, y, _, U = rows()
    table = pd.DataFrame(np.vstack([X, U]).round(4), columns=["a", "b", "c"])
    table["kind"] = np.where(table.pop("c") > 0, "oak", "elm")
    table["day"] = pd.Timestamp("2021-03-01") + pd.to_timedelta(np.arange(360) * 7 % 45, "D")
    table["id"] = np.arange(360) + 1000
    table["y"] = pd.Series(y.round(4))
    table.loc[5, "a"] = np.nan
    path = Path(folder, "table.csv")
    table.to_csv(path, index=False)
    return path


def draw(rng):
    X = rng.normal(size=(60, 2))
    return X[:20], X[:20, 0] ** 2 + rng.normal(size=20), X[20:]


def bias_variance(source):
    test = np.linspace(-1, 1, 10).reshape(5, 2)
    compare = {"dragged": learn.DraggingRegressor(Ridge(), n_estimators=3)}
    return learn.bias_variance(
        Ridge(), source, test, test[:, 0] ** 2, rounds=5, compare=compare, random_state=1
    )


def assessment():
    X, y, _, U = rows()
    return learn.assess(X, y, U, bags=3, rng=2, workers=1)


def table_data():
    with tempfile.TemporaryDirectory() as folder:
        return learn.read_data(write_table(folder), "y")


def later_rows():
    cells = {"a": [0.5, -1.0], "b": [2.0, 0.25], "kind": ["oak", "elm"], "day": ["2021-03-09"] * 2}
    return pd.DataFrame(cells)


def inference(target=None, **options):
    X, y, _, U = rows()
    return learn.infer(X, y if target is None else target(y), U, rng=3, **options)


def designed(**options):
    """Return `infer` on 40 clusters of nine rows, of which each third row has a label."""
    rng = np.random.default_rng(12)
    cluster = np.repeat(np.arange(40), 9)
    table = pd.DataFrame({"x": rng.normal(size=360), "z": rng.normal(size=360)})
    y = 2 * table["x"] + table["z"] ** 2 + rng.normal(size=40)[cluster]
    columns = {
        "cluster": cluster,
        "strata": np.where(table["z"] > 0, "upper", "lower"),
        "probability": np.where(table["z"] > 0, 0.3, 0.4),
        "weights": rng.uniform(1, 3, 360),
    }
    design = {name: columns[name] for name in columns if options.pop(name, False)}
    return learn.infer(table, y.where(np.arange(360) % 3 == 0), **design, **options)


def chosen(**options):
    X, y, _, U = rows()
    return learn.choose(X, y, U, count=40, rng=7, **options)


def sample(rng, n, law):
    return law.rvs(n, random_state=rng)


def z_interval(x, n):
    return {"estimate": x.mean() if x[0] < 2 else np.nan, "se": x.std(ddof=1) / np.sqrt(n)}


def jittered(x, rng):
    return np.median(x) + rng.normal()


def simulation(**options):
    grid = {"n": [5, 20], "law": [stats.t(3), stats.norm(scale=2)]}
    return dragsim.simulate(
        sample, [z_interval, jittered], 0, grid=grid, rng=8, workers=1, **options
    )


def levels():
    """Return a study whose levels have each kind of label that seeds its data."""
    Law = enum.Enum("Law", ["WIDE"], module="probes")
    kinds = [None, "t", True, 0.5, np.inf, (1, 2.0), np.abs, sample, Law.WIDE, {"a": 1}]
    return dragsim.simulate(
        lambda rng, law: rng.normal(size=2), np.sort, [0, 1], grid={"law": kinds}, reps=5, rng=9
    )


def selection(**options):
    V = np.array([[1, 0.5, 0], [0.5, 2, 0.3], [0, 0.3, 1]])
    problem = dragsim.Problem([2, 0, -1], V, V / 2, keep=options.pop("keep", ()))
    return dragsim.selection_curves(problem, scale=[0, 1.5], draws=3000, rng=10, **options)


def finite_selection(target, **options):
    X = rows()[3]
    y = X[:, 0] + X[:, 1] ** 2 + np.random.default_rng(13).normal(size=300)
    sizes = {"n": 60, "unlabeled": 200, "bags": 5, "reps": 4, "workers": 1}
    return learn.finite_selection(X, target(y), **sizes, **options)


B = [-1, 0, 2.5]
SMALL = {"b": B, "reps": 120, "bags": 6, "rng": 3}
CELL = {"labeled": 30, "unlabeled": 60, "trials": 3, "bags": 4, "rng": 5, "workers": 1}
SKEWED = dragsim.Design(stats.beta(2, 5), np.abs, noise=stats.t(8))
RESULTS = {
    "exact_curves": lambda: dragsim.exact_curves(0.6, 2.5, B, x=2, bags=7, bag_fraction=0.5),
    "mc_curves": lambda: dragsim.mc_curves(b=B, draws=150_000, rng=1),
    "mc_curves with bags": lambda: dragsim.mc_curves(
        0.4, 1, B, methods="dragging-refit", bags=5, draws=70_000, rng=2
    ),
    "sweep_curves": lambda: dragsim.sweep_curves(
        [0.3, 0.8], b=[1], alpha=0.01, methods=["bagging", "dragging"], draws=2000, rng=4
    ),
    "finite_curves": lambda: dragsim.finite_curves(b=B, reps=700, rng=0),
    "finite_curves with options": lambda: dragsim.finite_curves(
        0.5,
        n=40,
        unlabeled=90,
        bag_fraction=0.5,
        design="gaussian",
        degree=2,
        reference="pooled",
        threshold="sandwich",
        **SMALL,
    ),
    "finite_curves with a design": lambda: dragsim.finite_curves(
        0.5, n=50, unlabeled=200, design=SKEWED, methods="dragging", **SMALL
    ),
    "sweep_finite": lambda: dragsim.sweep_finite(n=[20, 40], methods="dr-ssl", **SMALL),
    "run_study": lambda: study.run_study("friedman1", "linear", **CELL),
    "run_study with classes": lambda: study.run_study(
        study.Dataset("mine", "classification", rows()[3], rows()[3][:, 0] ** 2 > 0.5),
        ["svm", "tree"],
        split="fresh",
        **CELL,
    ),
    "ambiguity": lambda: learn.ambiguity(rows()[0], rows()[1]),
    "bias_variance": lambda: bias_variance(draw),
    "bias_variance of fixed rows": lambda: bias_variance(draw(np.random.default_rng(0))),
    "assess": assessment,
    "assess of classes": lambda: learn.assess(rows()[0], rows()[2], rows()[3], bags=3, workers=1),
    "exact_curves with a rule": lambda: dragsim.exact_curves(
        0.5, 1.5, B, rule="scad", test_se="own", bag_fraction=0.5, replace=False
    ),
    "exact_curves with an own rule": lambda: dragsim.exact_curves(
        b=B, rule=dragsim.Rule(lambda z, c: z**3 / (c**2 + z**2))
    ),
    "mc_curves with a rule": lambda: dragsim.mc_curves(b=B, rule="soft", draws=50_000, rng=6),
    "finite_curves with a refit": lambda: dragsim.finite_curves(
        n=40, unlabeled=90, methods=["bagging", "dragging-refit"], rule="soft", **SMALL
    ),
    "risk_summary": lambda: dragsim.risk_summary([0.3, 0.8], prior=stats.norm(0, 2)),
    "tune": lambda: dragsim.tune(methods=["base", "dragging"]),
    "coverage": lambda: dragsim.coverage(b=B, interval="smoothed"),
    "distribution": lambda: dragsim.distribution("bagging", 2.0),
    "infer": lambda: inference(half_width=0.2),
    "infer of shares": lambda: inference(lambda y: np.where(y > 0.8, "high", "low")),
    "infer of a quantile": lambda: inference(quantile=0.4),
    "infer of a linear model": lambda: inference(terms=[0, 1]),
    "infer of a logistic model": lambda: inference(lambda y: y > 0.8, terms=[0]),
    "infer of a Poisson model": lambda: inference(np.exp, terms=[0], family="poisson"),
    "infer with a predictor": lambda: inference(predictor=KNeighborsRegressor()),
    "infer by groups": lambda: learn.infer(table_data(), by="kind"),
    "infer of a formula": lambda: learn.infer(
        table_data(), terms="y ~ a * C(kind) + I(b^2) + log(abs(b)) + I(a > 0)"
    ),
    "predict": lambda: learn.predict(table_data(), rows=later_rows()),
    "predict by dragging": lambda: learn.predict(
        table_data(), rows=later_rows(), method="dragging", bags=4, workers=1
    ),
    "simulate": lambda: simulation(reps=60),
    "simulate to a target": lambda: simulation(target_se={"bias": 0.06}).at(n=5, law="t(3)"),
    "simulate with levels": levels,
    "summarise": lambda: dragsim.summarise(
        simulation(reps=30).replications(), 0, se="se", method="method", by=["n", "law"]
    ),
    "selection_curves": selection,
    "selection_curves backward": lambda: selection(rule="backward", bags=4, keep=[0]),
    "selection_curves subset": lambda: selection(rule="subset", test_se="own"),
    "selection_curves soft": lambda: selection(rule="soft", focus="b1"),
    "finite_selection": lambda: finite_selection(np.array),
    "finite_selection of classes": lambda: finite_selection(lambda y: y > 1, rule="backward"),
    "choose": chosen,
    "choose for slopes": lambda: chosen(terms=[0, 1]),
    "infer in clusters": lambda: designed(cluster=True, terms=["x"]),
    "infer in strata": lambda: designed(strata=True, terms=["x"]),
    "infer with chances": lambda: designed(probability=True),
    "infer with weights": lambda: designed(weights=True, quantile=0.5),
    "infer in weighted clusters": lambda: designed(cluster=True, weights=True),
}


@functools.cache
def result(name):
    return RESULTS[name]()


def attributes(value):
    """Return the public attributes of a result, and of the records that it holds."""
    found = set()
    for name in dir(value):
        if name.startswith("_"):
            continue
        found.add(name)
        inner = getattr(value, name)
        if isinstance(inner, tuple) and inner:
            inner = inner[0]
        if type(inner).__module__.startswith("dragsim") and name != "setting":
            found |= {f"{name}.{further}" for further in attributes(inner)}
    return sorted(found)


def without_words(document):
    """Return a JSON result without its version, and with only the keys of its sentences."""
    kept = {key: value for key, value in document.items() if key != "version"}
    return kept | {key: "any" for key in ("notes", "verdict", "code") if key in kept}


def json_document(name):
    return without_words(json.loads(result(name).to_json()))


def csv_header(name):
    return next(csv.reader(io.StringIO(result(name).to_csv())))


COMMANDS = [
    "curves --b 0,2",
    "finite --b 0,2 --n 30 --reps 200 --method dragging",
    "curves --b 0,2 --rule soft --test-se own",
    "coverage --b 0,2 --interval smoothed",
    "study --dataset drssl1 --learner linear --labeled 10 --trials 2 --workers 1",
]


def command_document(line):
    run = CliRunner().invoke(app, shlex.split(f"{line} --format json --no-figure --quiet"))
    return without_words(json.loads(run.stdout))


def estimators():
    """Return seeded fits of every estimator."""
    X, y, labels, U = rows()
    new = U[:6]
    found = {}
    for ratio in (learn.KuLSIF(), learn.LogLinearRatio(2), learn.CalibratedRatio()):
        found[type(ratio).__name__] = ratio.fit(X, y, X_unlabeled=U).weights_[:12]
    forest = learn.CalibratedRatio(KNeighborsRegressor(3), random_state=4)
    found["CalibratedRatio with a model"] = forest.fit(X[:, :2], y, U[:, :2]).weights_[:12]
    ring = np.hypot(U[:, 0], U[:, 1]) > 1.1
    found["CalibratedRatio of classes"] = (
        learn.CalibratedRatio().fit(U[:150], ring[:150], U[150:]).weights_[:12]
    )
    regressors = [("line", Ridge()), ("near", KNeighborsRegressor())]
    classifiers = [("line", LogisticRegression(tol=1e-10)), ("near", KNeighborsClassifier())]
    for name, model in {
        "DensityRatioRegressor": learn.DensityRatioRegressor(),
        "DraggingRegressor": learn.DraggingRegressor(n_estimators=5, random_state=0),
        "DraggingRegressor of half bags": learn.DraggingRegressor(
            Ridge(), ratio="calibrated", n_estimators=5, max_samples=0.5, random_state=1
        ),
    }.items():
        found[name] = model.fit(X, y, X_unlabeled=U).predict(new)
    for name, model in {
        "DensityRatioClassifier": learn.DensityRatioClassifier(),
        "DraggingClassifier": learn.DraggingClassifier(n_estimators=9, random_state=0),
    }.items():
        found[name] = model.fit(X, labels, X_unlabeled=U).predict_proba(new)
    for blend in ("select", "uniform", "linear", "conditional"):
        model = learn.BlendingRegressor(regressors, blend=blend, random_state=0)
        found[f"BlendingRegressor {blend}"] = model.fit(X, y).predict(new)
        model = learn.BlendingClassifier(classifiers, blend=blend, random_state=0)
        found[f"BlendingClassifier {blend}"] = model.fit(X, labels).predict_proba(new)
    for pocket in (True, False):
        model = learn.PocketPerceptron(50, pocket=pocket, random_state=0)
        found[f"PocketPerceptron {pocket}"] = model.fit(X, labels).decision_function(new)
    stump = learn.DecisionStump().fit(X, labels)
    found["DecisionStump"] = [stump.feature_, stump.threshold_]
    return {name: np.asarray(values).tolist() for name, values in found.items()}


def table_as_read():
    X, y, U = table_data()
    return {
        "X": X.head(7).to_dict("split"),
        "y": y.head(7).to_dict(),
        "X_unlabeled": U.tail(2).to_dict("split"),
    }


def promised_signatures():
    """Leave out what docs/api.md calls internal: the constructors of results and their parts."""
    results = [
        f"{package}.{name}"
        for package in PACKAGES
        for name, public in inspect.getmembers(importlib.import_module(package), inspect.isclass)
        if issubclass(public, dragsim.Result) or name in ("Data", "Estimate", "Moments")
    ]
    internal = {*results, "dragsim.learn.Data.opened", "dragsim.learn.Data.coded"}
    return {name: found for name, found in signatures().items() if name not in internal}


def promised_attributes(value):
    """Keep the attributes that the public docstrings name, and those of every result."""
    publics = (type(value), learn.Data, learn.Estimate, dragsim.Moments)
    words = set(re.findall(r"\w+", " ".join(public.__doc__ for public in publics)))
    words |= set(dir(dragsim.Result))
    return [path for path in attributes(value) if set(path.split(".")) <= words]


def record():
    return {
        "signatures": promised_signatures(),
        "flags": flags(),
        "attributes": {name: promised_attributes(result(name)) for name in RESULTS},
        "csv": {name: csv_header(name) for name in RESULTS},
        "json": {name: json_document(name) for name in RESULTS},
        "commands": {line: command_document(line) for line in COMMANDS},
        "estimators": estimators(),
        "read_data": table_as_read(),
    }


if __name__ == "__main__":
    print(json.dumps(record()))
