"""dragsim study."""

from pathlib import Path
from typing import Annotated

import typer

from dragsim import defaults
from dragsim.cli import options
from dragsim.cli.messages import reporting
from dragsim.cli.output import Output, with_output_options


@with_output_options
def study(
    context: typer.Context,
    dataset: Annotated[
        list[str] | None,
        options.word(
            "--dataset",
            "friedman1, friedman2, friedman3, drssl1, boston, breast_cancer, diabetes, ionosphere, "
            "spambase, abalone, cmc, g241c, g241n or digit1; repeatable.",
        ),
    ] = None,
    learner: Annotated[
        list[str] | None,
        options.word("--learner", "linear, logistic, svm, tree or forest; repeatable."),
    ] = None,
    everything: Annotated[
        bool, typer.Option("--all", help="Both tables whole, which takes about an hour.")
    ] = False,
    labeled: Annotated[
        list[int] | None, options.count("--labeled", "L; repeatable.  [default: 10 and 100]")
    ] = None,
    unlabeled: Annotated[
        int | None, options.count("--unlabeled", "U.  [default: 1000, or 300 for small sets]")
    ] = None,
    trials: Annotated[int, options.count("--trials", "Trials in each cell.")] = defaults.TRIALS,
    bags: Annotated[int, options.count("--bags", "The number of bags.")] = defaults.LEARNER_BAGS,
    ratio: Annotated[
        str, options.word("--ratio", "kulsif, loglinear or calibrated.")
    ] = defaults.PAPER_RATIO,
    split: Annotated[
        str, options.word("--split", "fixed, as in the paper, or fresh for each trial.")
    ] = defaults.SPLIT,
    data_dir: Annotated[
        Path | None,
        options.word("--data-dir", "A folder with the real sets.  [default: use OpenML]", "PATH"),
    ] = None,
    store: options.Store = None,
    scheduler: options.Scheduler = None,
    assume: options.Assume = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Run the paper's Tables 1 and 2, beside the published ones.

    With no options it runs the four synthetic sets, offline, with all learners but the forest.

    \b
    Examples:
      dragsim study
      dragsim study --dataset drssl1 --learner linear --ratio calibrated
      dragsim study --all --data-dir data --split fresh --store runs
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        output = Output(context)
        from dragsim.study import run_study, sources

        output.protect(*sources.files_in(data_dir))
        result = run_study(
            dataset or None,
            learner or None,
            labeled=labeled or None,
            unlabeled=unlabeled,
            trials=trials,
            bags=bags,
            ratio=ratio,
            split=split,
            all=everything,
            data_dir=data_dir,
            store=store,
            scheduler=scheduler,
            assume=assume,
            rng=seed,
            workers=workers,
            progress=not quiet,
        )
        output.deliver(result)
