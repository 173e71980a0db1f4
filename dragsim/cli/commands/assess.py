"""dragsim assess."""

from typing import Annotated

import typer

from dragsim import defaults
from dragsim.cli import options
from dragsim.cli.messages import reporting
from dragsim.cli.options import word
from dragsim.cli.output import Output, with_output_options


@with_output_options
@options.with_file_options
def assess(
    context: typer.Context,
    file: options.File,
    target: options.Target,
    unlabeled: options.Unlabeled = None,
    task: Annotated[str, word("--task", "auto, regression or classification.")] = defaults.TASK,
    learner: Annotated[
        str | None,
        word("--learner", "linear, logistic, svm, tree or forest.  [default: linear or logistic]"),
    ] = None,
    ratio: Annotated[str, word("--ratio", "calibrated, kulsif or loglinear.")] = defaults.OUR_RATIO,
    bags: Annotated[int, options.count("--bags", "The number of bags.")] = defaults.LEARNER_BAGS,
    assume: options.Assume = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Tell whether your unlabelled rows would help, and by how much.

    It estimates rho for each coefficient, cross-validates the four methods, tests whether both
    samples come from one distribution, and gives a verdict.

    \b
    Examples:
      dragsim assess houses.csv --target price
      dragsim assess seen.xlsx --target ill --unlabeled rest.csv --learner tree
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        output = Output(context)
        output.protect(file, unlabeled)
        from dragsim import learn

        data = options.data_of(context)
        result = learn.assess(
            data,
            task=task,
            learner=learner,
            ratio=ratio,
            bags=bags,
            assume=assume,
            rng=seed,
            workers=workers,
            progress=not quiet,
        )
        output.deliver(result)
