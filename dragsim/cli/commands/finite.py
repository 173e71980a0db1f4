"""dragsim finite."""

from typing import Annotated, Any

import typer

import dragsim
from dragsim import defaults
from dragsim.cli import options, parsing
from dragsim.cli.command import GIVEN
from dragsim.cli.messages import reporting
from dragsim.cli.output import Output, with_output_options
from dragsim.traits import FOUR


@with_output_options
def finite(
    context: typer.Context,
    rho: options.Rho = None,
    c: options.C = None,
    alpha: options.Alpha = None,
    b: options.B = None,
    x: options.X = defaults.X,
    method: options.Method = None,
    n: Annotated[
        list[int] | None,
        options.count("--n", f"Labelled rows; repeatable.  [default: {defaults.N_LABELED}]"),
    ] = None,
    unlabeled: Annotated[
        list[int] | None,
        options.count("--unlabeled", "Unlabelled rows; repeatable.  [default: 10 n]"),
    ] = None,
    reps: Annotated[int, options.count("--reps", "Replications.")] = defaults.REPS,
    target_se: Annotated[
        float | None,
        options.number(
            "--target-se", "Run until no MSE has a larger standard error, or up to a given --reps."
        ),
    ] = None,
    bags: Annotated[int, options.count("--bags", "The number of bags.")] = defaults.FINITE_BAGS,
    bag_fraction: options.BagFraction = defaults.BAG_FRACTION,
    rule: options.Rule = defaults.RULE,
    test_se: options.TestSe = defaults.TEST_SE,
    no_replace: options.NoReplace = False,
    design: Annotated[str, options.word("--design", "x is uniform or gaussian.")] = defaults.DESIGN,
    degree: Annotated[
        int, options.count("--degree", "The degree of the weights' basis.")
    ] = defaults.DEGREE,
    reference: Annotated[
        str, options.word("--reference", "The sample that the weights match: unlabeled or pooled.")
    ] = defaults.REFERENCE,
    threshold: Annotated[
        str, options.word("--threshold", "The test's V1: oracle (true) or sandwich (estimated).")
    ] = defaults.THRESHOLD,
    store: options.Store = None,
    scheduler: options.Scheduler = None,
    assume: options.Assume = None,
    metric: options.Metric = None,
    unthresholded: options.Unthresholded = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Run the real procedure at finite n, beside the closed forms.

    Each replication draws data, solves eq. 2 for the weights, draws real bootstrap bags, refits
    and thresholds. Paired differences tell where each method wins.

    \b
    Examples:
      dragsim finite --rho 0.3
      dragsim finite --design gaussian --n 100 --n 400 --reps 5000
      dragsim finite --unlabeled 200 --reference pooled
      dragsim finite --target-se 0.02 --metric mse
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        output = Output(context)
        output.check_sweep(rho, c or alpha, n, unlabeled)
        given_reps: dict[str, Any] = {"reps": reps} if "--reps" in context.meta[GIVEN] else {}
        result = dragsim.sweep_finite(
            rho or defaults.RHO,
            c or None,
            parsing.grid(b),
            alpha=alpha or None,
            n=n or defaults.N_LABELED,
            unlabeled=unlabeled or None,
            **given_reps,
            target_se=target_se,
            bags=bags,
            bag_fraction=bag_fraction,
            rule=rule,
            test_se=test_se,
            replace=not no_replace,
            design=design,
            degree=degree,
            reference=reference,
            threshold=threshold,
            x=x,
            methods=parsing.methods(method) or FOUR,
            rng=seed,
            workers=workers,
            store=store,
            scheduler=scheduler,
            assume=assume,
            progress=not quiet,
        )
        output.deliver(result)
