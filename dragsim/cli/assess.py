"""dragsim assess."""

from pathlib import Path
from typing import Annotated

import typer

from dragsim import defaults
from dragsim.cli import options
from dragsim.cli.messages import reporting
from dragsim.cli.options import word
from dragsim.cli.output import Output


def assess(
    context: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="CSV, TSV (gzipped too) or xlsx.")],
    target: Annotated[
        str,
        word("--target", "The column to predict. Rows where it is empty are unlabelled.", "COLUMN"),
    ],
    unlabeled: Annotated[
        Path | None, word("--unlabeled", "A second file, of unlabelled rows.", "FILE")
    ] = None,
    feature: Annotated[
        list[str] | None, word("--feature", "Use only this column; repeatable.", "COLUMN")
    ] = None,
    ignore: Annotated[
        list[str] | None, word("--ignore", "Do not use this column; repeatable.", "COLUMN")
    ] = None,
    task: Annotated[str, word("--task", "auto, regression or classification.")] = defaults.TASK,
    learner: Annotated[
        str | None,
        word("--learner", "linear, logistic, svm, tree or forest.  [default: linear or logistic]"),
    ] = None,
    ratio: Annotated[str, word("--ratio", "calibrated, kulsif or loglinear.")] = defaults.OUR_RATIO,
    bags: Annotated[int, options.count("--bags", "The number of bags.")] = defaults.LEARNER_BAGS,
    categorical: Annotated[
        list[str] | None,
        word("--categorical", "Take this column's numbers as categories; repeatable.", "COLUMN"),
    ] = None,
    missing: Annotated[
        list[str] | None, word("--missing", "A further mark for a gap; repeatable.", "MARK")
    ] = None,
    decimal: Annotated[
        str | None, word("--decimal", "point or comma, if the file leaves it open.")
    ] = None,
    dates: Annotated[str | None, word("--dates", "dmy or mdy, if the file leaves it open.")] = None,
    encoding: Annotated[
        str | None, word("--encoding", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    sheet: Annotated[str | None, word("--sheet", "The sheet of a workbook.")] = None,
    format: options.Format = "table",
    out: options.Out = None,
    figure: options.Figure = None,
    no_figure: options.NoFigure = False,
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
        output = Output(context, format, out, figure, no_figure)
        output.protect(file, unlabeled)
        from dragsim import learn

        data = learn.read_data(
            file,
            target,
            unlabeled=unlabeled,
            features=feature,
            ignore=ignore,
            categorical=categorical,
            missing=missing,
            decimal=decimal,
            dates=dates,
            encoding=encoding,
            sheet=sheet,
        )
        result = learn.assess(
            data,
            task=task,
            learner=learner,
            ratio=ratio,
            bags=bags,
            rng=seed,
            workers=workers,
            progress=not quiet,
        )
        output.deliver(result)
