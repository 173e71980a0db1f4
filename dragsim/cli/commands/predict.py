"""dragsim predict."""

from pathlib import Path
from typing import Annotated

import typer

from dragsim import defaults
from dragsim.cli import options
from dragsim.cli.messages import reporting
from dragsim.cli.options import word
from dragsim.cli.output import Output


@options.with_file_options
def predict(
    context: typer.Context,
    file: options.File,
    target: options.Target,
    out: options.OwnFile,
    unlabeled: options.Unlabeled = None,
    rows: Annotated[
        Path | None, word("--rows", "Predict this later file's rows instead.", "PATH")
    ] = None,
    learner: Annotated[
        str | None, word("--learner", "linear, logistic, svm, tree or forest.")
    ] = None,
    method: Annotated[str | None, word("--method", "base, bagging, dr-ssl or dragging.")] = None,
    ratio: Annotated[str, word("--ratio", "calibrated, kulsif or loglinear.")] = defaults.OUR_RATIO,
    task: Annotated[str, word("--task", "auto, regression or classification.")] = defaults.TASK,
    bags: Annotated[int, options.count("--bags", "The number of bags.")] = defaults.LEARNER_BAGS,
    assume: options.Assume = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Write the unlabelled rows with their predictions beside them.

    It uses a blend of flexible models, unless --learner or --method asks for one of the paper's.

    \b
    Examples:
      dragsim predict houses.csv --target price --out priced.csv
      dragsim predict seen.csv --target ill --unlabeled rest.csv --out risk.csv
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        output = Output.of_own_rows(context, out)
        output.protect(file, unlabeled, rows)
        from dragsim import learn

        data = options.data_of(context)
        result = learn.predict(
            data,
            rows=rows,
            learner=learner,
            method=method,
            ratio=ratio,
            task=task,
            bags=bags,
            assume=assume,
            rng=seed,
            workers=workers,
            progress=not quiet,
        )
        output.deliver_own_rows(result)
