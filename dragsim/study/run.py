"""Choose a study's cells, and run their trials."""

import logging
import re
from collections.abc import Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import sklearn

from dragsim.learn.learners import LEARNERS, Learner, as_learner
from dragsim.learn.weighted import new_ratio
from dragsim.runtime import checks
from dragsim.runtime.backends import open_backend
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed, resolve_seed
from dragsim.runtime.store import Store
from dragsim.runtime.units import run_units
from dragsim.study import sources
from dragsim.study.cell import Tally
from dragsim.study.datasets import SYNTHETIC, Dataset
from dragsim.study.protocol import LARGEST_L, SPLITS, Plan, Trial, default_unlabeled, slug
from dragsim.study.report import Study

QUICK_LEARNERS = ("linear", "logistic", "svm", "tree")


def run_study(
    datasets: str | Dataset | Iterable[str | Dataset] | None = None,
    learners: str | Learner | Iterable[str | Learner] | None = None,
    *,
    labeled: int | Iterable[int] | None = None,
    unlabeled: int | None = None,
    trials: int = 30,
    bags: int = 25,
    ratio: Any = "kulsif",
    split: str = "fixed",
    all: bool = False,
    data_dir: PathLike | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
) -> Study:
    """Run the protocol of the paper's section 5, which gave its Tables 1 and 2.

    A data set is split into training and test rows. Each trial draws L labelled and U unlabelled
    training rows, tunes the learner, fits base, DR-SSL, bagging and dragging, and records their
    test losses. Dragging is tested against bagging by t = mean(d)/s.e.(d), where d is the
    difference of their losses within a trial.

    Parameters
    ----------
    datasets : str, Dataset or a sequence of them, optional
        By default the four synthetic sets, and any real ones in `data_dir`.
    learners : str, Learner or a sequence of them, optional
        By default all but the slow "forest". Each runs on the sets whose task it can do.
    labeled : int or sequence of int, optional
        L. By default 10 and, where it leaves test rows, 100.
    unlabeled : int, optional
        U. By default 1000, or 300 for a set of 1,300 rows or fewer.
    trials, bags : int
    ratio : {"kulsif", "loglinear", "calibrated"} or object
    split : {"fixed", "fresh"}
        The paper's one split, or a new one for each trial.
    all : bool
        Whether the defaults are all 14 data sets and all five learners.
    data_dir : path, optional
        A folder with the real sets. Without it they are downloaded from OpenML, and cached.
    store : path, optional
        A folder for finished trials. A later call goes on from it, also with more trials or cells.
    scheduler : str or distributed.Client, optional
        A Dask cluster to run on, instead of `workers` processes.
    rng, workers, progress
        As in `dragsim.mc_curves`.

    Returns
    -------
    Result
        With ``cells``. A cell has ``dataset``, ``learner``, ``labeled``, ``unlabeled``,
        ``trials``, ``failures``, ``losses`` by method and the ``difference`` of dragging from
        bagging (each with ``value`` and ``se``), and ``p_value``.

    Examples
    --------
    >>> from dragsim.study import run_study
    >>> study = run_study("friedman1", "tree", labeled=100, trials=3, bags=10, rng=0, workers=1)
    >>> losses = study.cells[0].losses
    >>> losses["bagging"].value < losses["base"].value
    True
    """
    trials = checks.integer("trials", trials, at_most=100_000)
    if store is not None and rng is None:
        raise ValueError("store needs a seed, so that the run can go on: give rng")
    new_ratio(ratio, classes=False)
    if unlabeled is not None:
        unlabeled = checks.integer("unlabeled", unlabeled, at_least=2, at_most=1_000_000)
    shared: dict[str, Any] = {
        "bags": checks.integer("bags", bags, at_most=10_000),
        "ratio": ratio,
        "split": checks.choice("split", split, SPLITS),
        "seed": resolve_seed(rng),
    }
    sizes = None
    if labeled is not None:
        given = checks.one_or_many("labeled", labeled)
        sizes = [checks.integer("labeled", size, at_least=2, at_most=100_000) for size in given]
    default = LEARNERS if all else QUICK_LEARNERS
    chosen = [
        as_learner(one) for one in _several("learner", default if learners is None else learners)
    ]
    sets = _datasets(datasets, data_dir, everything=all)
    _check_names(sets, chosen, learners_given=learners is not None)
    plans = _plans(sets, chosen, sizes, unlabeled, shared)
    settings = {**shared, "ratio": _described(ratio), "unlabeled": unlabeled}

    tallies = [Tally(plan) for plan in plans]
    with open_backend(workers, scheduler, processes=True) as backend:
        results = run_units(
            # Trial by trial, so that the time left is judged on a fair mix of cells.
            lambda: (Trial(plan, c, t) for t in range(trials) for c, plan in enumerate(plans)),
            backend,
            None if store is None else _opened(store, settings, plans),
            label="Trials",
            progress=progress,
        )
        with closing(results):
            for trial, outcome in results:
                tallies[trial.cell].add(trial.index, outcome)
    cells = tuple(tally.cell() for tally in tallies)
    return Study(cells, trials, settings["bags"], settings["ratio"], split, settings["seed"])


def _several(name: str, values: Any) -> tuple[Any, ...]:
    return (values,) if hasattr(values, "fit") else checks.one_or_many(name, values)


def _datasets(chosen: Any, folder: PathLike | None, *, everything: bool) -> list[Dataset]:
    if folder is not None and not Path(folder).is_dir():
        raise ValueError(f"data_dir {folder} is not a folder")
    if chosen is None:
        real = [n for n in sources.SOURCES if everything or (folder and sources.find(n, folder))]
        chosen = [*SYNTHETIC, *real]
    items = checks.one_or_many("dataset", chosen)
    names = [item for item in items if not isinstance(item, Dataset)]
    for name in names:
        if checks.choice("dataset", name, [*SYNTHETIC, *sources.SOURCES]) not in SYNTHETIC:
            sources.check_available(name, folder)
    loaded = {name: SYNTHETIC.get(name) or sources.load(name, folder) for name in names}
    return [loaded.get(item, item) for item in items]


def _check_names(
    sets: Sequence[Dataset], learners: Sequence[Learner], *, learners_given: bool
) -> None:
    for kind, items in (("dataset", sets), ("learner", learners)):
        if len({item.name for item in items}) < len(items):
            raise ValueError(f"{kind} names must differ: {', '.join(item.name for item in items)}")
    for learner in learners if learners_given else ():
        if not any(learner.estimator(classes=one.classes) is not None for one in sets):
            raise ValueError(
                f"learner {learner.name} cannot do {sets[0].task}, the task of every data set "
                "chosen: name another with --dataset"
            )


def _plans(
    sets: Sequence[Dataset],
    learners: Sequence[Learner],
    sizes: Sequence[int] | None,
    unlabeled: int | None,
    shared: dict[str, Any],
) -> list[Plan]:
    plans, log = [], logging.getLogger("dragsim")
    for dataset in sets:
        others = unlabeled or default_unlabeled(dataset)
        able = [one for one in learners if one.estimator(classes=dataset.classes) is not None]
        if not able:
            log.info("Left out %s: none of the learners does %s.", dataset.name, dataset.task)
        for size in (sizes or (10, LARGEST_L)) if able else ():
            if dataset.y is None or size + others < len(dataset.y):
                plans += [Plan(dataset, one, size, others, **shared) for one in able]
                continue
            problem = (
                f"L + U = {size} + {others} leaves no test rows among the {len(dataset.y)} of "
                f"{dataset.name}"
            )
            if sizes or size != LARGEST_L:
                raise ValueError(f"{problem}: lower --labeled or --unlabeled")
            log.info("Left out one size: %s.", problem)
    return plans


def _described(value: Any) -> str:
    """Describe a user's object in words that are the same in every process."""
    if isinstance(value, str):
        return value
    with sklearn.config_context(print_changed_only=True):
        text = value.__repr__(N_CHAR_MAX=10**6) if hasattr(value, "get_params") else repr(value)
    return " ".join(re.sub(r" at 0x[0-9a-fA-F]+", "", text).split())


def _opened(path: PathLike, settings: dict[str, Any], plans: Sequence[Plan]) -> Store:
    store = Store(path, {"command": "study", **settings})
    for dataset in {plan.dataset.name: plan.dataset for plan in plans}.values():
        store.pin(
            f"dataset-{slug(dataset.name)}", {f"dataset {dataset.name}": dataset.fingerprint()}
        )
    for learner in {plan.learner.name: plan.learner for plan in plans}.values():
        if LEARNERS.get(learner.name) is learner:
            identity = ["built in"]
        else:
            identity = [_described(value) for value in vars(learner).values()]
        store.pin(f"learner-{slug(learner.name)}", {f"learner {learner.name}": identity})
    return store
