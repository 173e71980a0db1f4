"""Run a study's trials."""

from collections.abc import Iterable, Iterator
from typing import Any

from dragsim import defaults
from dragsim.estimators.dragging.learners import Learner
from dragsim.estimators.ratios.choice import RatioChoice
from dragsim.runtime.assumptions import Assume
from dragsim.runtime.files import PathLike
from dragsim.runtime.seeds import Seed
from dragsim.runtime.units import Execution
from dragsim.study import plan, sources
from dragsim.study.datasets import Dataset
from dragsim.study.identity import REPLAYS, described, identity
from dragsim.study.protocol import Trial
from dragsim.study.result import Study, Tally, cells


def run_study(
    datasets: str | Dataset | Iterable[str | Dataset] | None = None,
    learners: str | Learner | Iterable[str | Learner] | None = None,
    *,
    labeled: int | Iterable[int] | None = None,
    unlabeled: int | None = None,
    trials: int = defaults.TRIALS,
    bags: int = defaults.LEARNER_BAGS,
    ratio: RatioChoice = defaults.PAPER_RATIO,
    split: str = defaults.SPLIT,
    all: bool = False,
    data_dir: PathLike | None = None,
    store: PathLike | None = None,
    scheduler: Any = None,
    rng: Seed = None,
    workers: int | None = None,
    progress: bool = False,
    assume: Assume = None,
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
        The number L of labelled rows. By default 10 and, where it leaves test rows, 100.
    unlabeled : int, optional
        The number U of unlabelled rows. By default 1000, or 300 for a set of 1,300 rows or fewer.
    trials, bags : int
        The number of trials in each cell, and that of bags.
    ratio : {"kulsif", "loglinear", "calibrated"} or object
        The density ratio that gives the weights.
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
    assume : {"unchanged"}, optional
        As in `dragsim.simulate`.
    rng, workers, progress
        As in `dragsim.mc_curves`.

    Returns
    -------
    Study

    References
    ----------
    Tan, Y. and Zhu, X. (2013). Dragging: Density-Ratio Bagging. University of Wisconsin-Madison.

    Examples
    --------
    >>> from dragsim.study import run_study
    >>> study = run_study("friedman1", "tree", labeled=100, trials=3, bags=10, rng=0, workers=1)
    >>> losses = study.cells[0].losses
    >>> losses["bagging"].value < losses["base"].value
    True
    """
    settings = plan.Settings.checked(
        labeled=labeled, unlabeled=unlabeled, trials=trials, bags=bags, ratio=ratio, split=split
    )
    execution = Execution.checked(rng, workers, store, scheduler, progress, assume)
    seed = execution.seed
    chosen = plan.chosen_learners(learners, everything=all)
    sets = plan.chosen_datasets(datasets, data_dir, everything=all)
    if learners is not None:
        plan.check_all_used(chosen, sets)
    plans = plan.plans(sets, chosen, settings, seed)

    def units() -> Iterator[Trial]:
        """Go trial by trial, so that the time left is judged on a fair mix of cells."""
        for index in range(settings.trials):
            for cell, one in enumerate(plans):
                yield Trial(one, cell, index)

    tallies = [Tally(one) for one in plans]
    with execution.running(
        units,
        label="Trials",
        processes=True,
        identity=lambda: identity(settings, plans, seed),
        replays=REPLAYS,
    ) as results:
        for trial, outcome in results:
            tallies[trial.cell].add(trial.index, outcome)
    files = sources.files_in(data_dir)
    return Study(
        cells(tallies),
        settings.trials,
        settings.bags,
        described(ratio),
        split,
        seed,
        files,
        assumed=execution.assume,
    )
