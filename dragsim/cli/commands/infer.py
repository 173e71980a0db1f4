"""dragsim infer."""

from typing import Annotated

import typer

from dragsim import defaults
from dragsim.cli import options
from dragsim.cli.messages import reporting
from dragsim.cli.options import number, word
from dragsim.cli.output import Output, with_output_options


@with_output_options
@options.with_file_options
def infer(
    context: typer.Context,
    file: options.File,
    target: options.Target,
    unlabeled: options.Unlabeled = None,
    term: options.Term = None,
    formula: options.Formula = None,
    family: options.Family = "auto",
    quantile: Annotated[
        float | None, number("--quantile", "Estimate this quantile, such as 0.5.")
    ] = None,
    by: Annotated[
        str | None, word("--by", "Estimate for each value of this column.", "COLUMN")
    ] = None,
    versus: Annotated[
        str | None, word("--versus", "Add each group's difference from this one.", "GROUP")
    ] = None,
    cluster: options.Cluster = None,
    strata: options.Strata = None,
    probability: options.Probability = None,
    weights: options.Weights = None,
    exposure: options.Exposure = None,
    level: Annotated[float, number("--level", "The intervals' level.")] = defaults.LEVEL,
    half_width: Annotated[
        float | None, number("--half-width", "Tell how many labels this half-width needs.")
    ] = None,
    assume: options.Assume = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Estimate a mean, shares, a quantile or a model, with intervals.

    All columns serve to predict the target, so the unlabelled rows can shorten the intervals. The
    labelled rows are taken as a simple random sample of independent rows, unless --cluster,
    --strata, --probability or --weights says how they were drawn.

    \b
    Examples:
      dragsim infer houses.csv --target price
      dragsim infer houses.csv --target price --quantile 0.5 --by district
      dragsim infer houses.csv --target price --formula "log(area) + C(rooms)"
      dragsim infer pupils.csv --target score --cluster school --by sex --versus F
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        terms = options.terms_of(term, formula)
        output = Output(context)
        output.protect(file, unlabeled)
        from dragsim import learn

        data = options.data_of(context)
        result = learn.infer(
            data,
            terms=terms,
            family=family,
            quantile=quantile,
            by=by,
            versus=versus,
            cluster=cluster,
            strata=strata,
            probability=probability,
            weights=weights,
            exposure=exposure,
            level=level,
            half_width=half_width,
            assume=assume,
            rng=seed,
            workers=workers,
            progress=not quiet,
        )
        output.deliver(result)
