"""dragsim curves."""

from typing import Annotated

import typer

import dragsim
from dragsim import defaults
from dragsim.cli import options, parsing
from dragsim.cli.messages import reporting
from dragsim.cli.output import Output
from dragsim.methods import FOUR, METHODS


def curves(
    context: typer.Context,
    rho: options.Rho = None,
    c: options.C = None,
    alpha: options.Alpha = None,
    b: options.B = None,
    x: options.X = defaults.X,
    method: Annotated[
        list[str] | None,
        options.word("--method", f"{', '.join(METHODS)}; repeatable.  [default: the first four]"),
    ] = None,
    bags: Annotated[
        int | None, options.count("--bags", "The number of bags.  [default: infinitely many]")
    ] = None,
    bag_fraction: options.BagFraction = defaults.BAG_FRACTION,
    engine: Annotated[str, options.word("--engine", "both, exact or mc.")] = defaults.ENGINE,
    draws: Annotated[
        int | None, options.count("--draws", "Monte Carlo draws.  [default: 1e6]")
    ] = None,
    format: options.Format = "table",
    out: options.Out = None,
    figure: options.Figure = None,
    no_figure: options.NoFigure = False,
    seed: options.Seed = 0,
    workers: options.Workers = None,
    quiet: options.Quiet = False,
) -> None:
    """Draw the paper's Figure 1, and print its table.

    The table has the limiting squared bias, variance and MSE of base, bagging (bag), DR-SSL (dr)
    and dragging (drag) against the scaled coefficient b.

    \b
    Examples:
      dragsim curves --rho 0.8 --c 1.96
      dragsim curves --rho 0.3 --rho 0.8 --alpha 0.01 --figure sweep.pdf
      dragsim curves --bags 25 --b 0:5:11 --format latex --no-figure
      dragsim curves --engine exact --format csv --out curves.csv
    """  # noqa: D301
    with reporting(context, quiet=quiet):
        output = Output(context, format, out, figure, no_figure)
        output.check_sweep(rho, c or alpha)
        result = dragsim.sweep_curves(
            rho or defaults.RHO,
            c or None,
            parsing.grid(b),
            alpha=alpha or None,
            x=x,
            methods=method or FOUR,
            bags=bags,
            bag_fraction=bag_fraction,
            engine=engine,
            draws=draws,
            rng=seed,
            workers=workers,
            progress=not quiet,
        )
        output.deliver(result)
