"""dragsim selection."""

from typing import Annotated

import typer

from dragsim import defaults
from dragsim.cli import options, parsing
from dragsim.cli.messages import reporting
from dragsim.cli.options import count, number, word
from dragsim.cli.output import Output, with_output_options


@with_output_options
@options.with_file_options
def selection(
    context: typer.Context,
    file: options.File,
    target: Annotated[str, word("--target", "The column that the model explains.", "COLUMN")],
    term: options.Term = None,
    formula: options.Formula = None,
    keep: Annotated[
        list[str] | None, word("--keep", "A term that is never dropped; repeatable.", "TERM")
    ] = None,
    n: Annotated[
        list[str] | None,
        word(
            "--n",
            f"Labelled rows, as in 100,400.  [default: {defaults.N_LABELED}, or half]",
            "COUNTS",
        ),
    ] = None,
    unlabeled: Annotated[int, count("--unlabeled", "Unlabelled rows.")] = defaults.N_UNLABELED,
    rule: Annotated[str, word("--rule", "hard, backward, subset or soft.")] = defaults.RULE,
    c: Annotated[float, number("--c", "The threshold.")] = defaults.C,
    family: Annotated[str, word("--family", "auto, linear or logistic.")] = "auto",
    ratio: Annotated[str, word("--ratio", "calibrated, kulsif or loglinear.")] = defaults.OUR_RATIO,
    bags: Annotated[int, count("--bags", "The number of bags.")] = defaults.SELECTION_BAGS,
    reps: Annotated[int, count("--reps", "Replications at each n.")] = defaults.SELECTION_REPS,
    store: options.Store = None,
    scheduler: options.Scheduler = None,
    assume: options.Assume = None,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Tell whether dragging beats bagging on your regression.

    The file's labelled rows stand for the population. Samples are drawn from them, and each method
    selects among the terms. The limit's prediction stands beside what really happens.

    \b
    Examples:
      dragsim selection concrete.csv --target strength
      dragsim selection wages.csv --target wage --n 100,400 --rule backward
      dragsim selection wages.csv --target wage --formula "age + C(job)" --keep age
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        terms = options.terms_of(term, formula)
        sizes = [size for text in n or () for size in parsing.counts("n", text)]
        output = Output(context)
        output.protect(file)
        from dragsim import learn

        data = options.data_of(context, needs_unlabeled=False)
        result = learn.finite_selection(
            data,
            terms=terms,
            keep=keep or (),
            n=sizes or None,
            unlabeled=unlabeled,
            c=c,
            rule=rule,
            family=family,
            ratio=ratio,
            bags=bags,
            reps=reps,
            rng=seed,
            workers=workers,
            store=store,
            scheduler=scheduler,
            assume=assume,
            progress=not quiet,
        )
        output.deliver(result)
