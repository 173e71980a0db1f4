"""dragsim choose."""

from typing import Annotated

import typer

from dragsim.cli import options
from dragsim.cli.messages import reporting
from dragsim.cli.output import Output


@options.with_file_options
def choose(
    context: typer.Context,
    file: options.File,
    target: options.Target,
    count: Annotated[int, options.count("--count", "The number of rows to choose.")],
    out: options.OwnFile,
    unlabeled: options.Unlabeled = None,
    term: options.Term = None,
    formula: options.Formula = None,
    family: options.Family = "auto",
    cluster: options.Cluster = None,
    strata: options.Strata = None,
    probability: options.Probability = None,
    weights: options.Weights = None,
    exposure: options.Exposure = None,
    assume: options.Assume = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Choose which rows to label next.

    It writes your rows with a few more columns. Fill in the target where to_label is 1, and give
    that file to dragsim infer, which finds each row's chance and your options in it.

    \b
    Examples:
      dragsim choose houses.csv --target price --count 300 --out next.csv
      dragsim choose next.csv --target price --term area --count 99 --out last.csv
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        terms = options.terms_of(term, formula)
        output = Output.of_own_rows(context, out)
        output.protect(file, unlabeled)
        from dragsim import learn

        result = learn.choose(
            options.data_of(context, needs_labeled=False),
            count=count,
            terms=terms,
            family=family,
            cluster=cluster,
            strata=strata,
            probability=probability,
            weights=weights,
            exposure=exposure,
            assume=assume,
            rng=seed,
            workers=workers,
            progress=not quiet,
        )
        output.deliver_own_rows(result)
