"""Options that several commands share."""

import functools
import inspect
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from dragsim import defaults
from dragsim.cli import parsing
from dragsim.runtime.errors import InputValueError
from dragsim.traits import TRAITS

if TYPE_CHECKING:
    from dragsim.data.sample import Data


def number(name: str, text: str) -> Any:
    """Declare an option that takes a finite number."""
    return typer.Option(name, parser=parsing.number, metavar="NUMBER", help=text)


def count(name: str, text: str) -> Any:
    """Declare an option that takes a whole number."""
    return typer.Option(name, parser=parsing.count, metavar="COUNT", help=text)


def word(name: str, text: str, metavar: str = "NAME") -> Any:
    """Declare an option that takes a word or a path, which the library checks."""
    return typer.Option(name, metavar=metavar, help=text)


def shared(declared: Callable[..., None]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Turn a function's parameters into a decorator that gives a command those options too.

    The command does not get their values. They are read from its context.
    """

    def decorator(command: Callable[..., None]) -> Callable[..., None]:
        own = inspect.signature(command).parameters

        @functools.wraps(command)
        def run(**given: Any) -> None:
            command(**{name: given[name] for name in own})

        # Typer reads both the signature and the annotations.
        parameters = [*own.values(), *inspect.signature(declared).parameters.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = command.__annotations__ | declared.__annotations__
        return run

    return decorator


Metric = Annotated[
    list[str] | None, word("--metric", "Show only bias, bias2, variance or mse; repeatable.")
]
Unthresholded = Annotated[
    bool, typer.Option("--unthresholded", help="Mark the risks without a threshold, 1 and rho.")
]
Seed = Annotated[int, count("--seed", "The seed of all random draws.")]
Workers = Annotated[int | None, count("--workers", "Cores to use.  [default: all]")]
Quiet = Annotated[bool, typer.Option("--quiet", help="No progress or notes; warnings remain.")]

Rho = Annotated[
    list[float] | None,
    number("--rho", f"The variance ratio V2/V1; repeatable.  [default: {defaults.RHO}]"),
]
C = Annotated[
    list[float] | None, number("--c", f"The threshold; repeatable.  [default: {defaults.C}]")
]
_ALPHA = (
    "The plain test's two-sided level, instead of --c{}. The paper's weighted test is not at this "
    "level: see --test-se."
)
Alpha = Annotated[list[float] | None, number("--alpha", _ALPHA.format("; repeatable"))]
OneRho = Annotated[float, number("--rho", "The variance ratio V2/V1.")]
OneC = Annotated[float | None, number("--c", f"The threshold.  [default: {defaults.C}]")]
OneAlpha = Annotated[float | None, number("--alpha", _ALPHA.format(""))]
B = Annotated[
    str | None,
    word(
        "--b",
        "START:STOP:POINTS, perhaps +MORE; or a list such as 0,1,2.5.  [default: 0:5:101]",
        "GRID",
    ),
]
X = Annotated[float, number("--x", "The point of prediction.")]
BagFraction = Annotated[float, number("--bag-fraction", "A bag's size over n.")]
Bags = Annotated[int | None, count("--bags", "The number of bags.  [default: infinitely many]")]
FIVE_METHODS = ", ".join(TRAITS)
Method = Annotated[
    list[str] | None,
    word(
        "--method",
        f"{FIVE_METHODS}; repeatable. Or your own, as NAME:KEY=VALUE,... with the keys like, rule, "
        "c, bags, bag-fraction, replace and test-se.  [default: the first four]",
    ),
]
Corr = Annotated[
    float, number("--corr", "The correlation of the estimate of interest with the tested one.")
]
Rule = Annotated[str, word("--rule", "hard, soft or scad.")]
TestSe = Annotated[
    str,
    word(
        "--test-se",
        "Test a weighted fit at the plain fit's standard error, as the paper does, or at its own.",
        "plain|own",
    ),
]
NoReplace = Annotated[
    bool,
    typer.Option("--no-replace", help="Subagging: draw without replacement. Needs --bag-fraction."),
]
Prior = Annotated[
    str | None,
    word("--prior", "A scipy.stats law of b, such as norm(0,2) or laplace(0,1).", "LAW"),
]

File = Annotated[
    Path, typer.Argument(metavar="FILE", help="CSV or TSV (gzipped too), xlsx or Parquet.")
]
Target = Annotated[
    str, word("--target", "The column of labels. Rows where it is empty are unlabelled.", "COLUMN")
]
Unlabeled = Annotated[
    Path | None, word("--unlabeled", "A second file, of unlabelled rows.", "FILE")
]
Term = Annotated[list[str] | None, word("--term", "A column of the model; repeatable.", "COLUMN")]
Formula = Annotated[str | None, word("--formula", 'The model, as in "a + log(b) + C(c)".', "TEXT")]
Family = Annotated[str, word("--family", "auto, linear, logistic or poisson.")]

Cluster = Annotated[
    str | None, word("--cluster", "Rows with the same value here are dependent.", "COLUMN")
]
Strata = Annotated[
    str | None, word("--strata", "Labels were drawn at random within each value.", "COLUMN")
]
Probability = Annotated[
    str | None,
    word("--probability", "Each row's chance of a label.  [default: label_probability]", "COLUMN"),
]
Weights = Annotated[
    str | None, word("--weights", "Survey weights: the units that a row stands for.", "COLUMN")
]
Exposure = Annotated[
    str | None, word("--exposure", "The time or size over which a row was counted.", "COLUMN")
]
OwnFile = Annotated[Path, word("--out", "The CSV file to write, or - to print it.", "PATH")]

Store = Annotated[
    Path | None, word("--store", "Save finished work in this folder, and go on from it.", "PATH")
]
Assume = Annotated[
    list[str] | None, word("--assume", "What you know, where a refusal asks; repeatable.", "WORD")
]
Scheduler = Annotated[
    str | None, word("--scheduler", "Run on a Dask cluster: tcp://HOST:8786.", "ADDRESS")
]


def terms_of(term: list[str] | None, formula: str | None) -> list[str] | str | None:
    """Return the model that --term or --formula gives."""
    if term and formula is not None:
        raise InputValueError("formula", "formula cannot be given together with --term")
    return term or formula


@shared
def with_file_options(
    feature: Annotated[
        list[str] | None, word("--feature", "Use only this column; repeatable.", "COLUMN")
    ] = None,
    ignore: Annotated[
        list[str] | None, word("--ignore", "Do not use this column; repeatable.", "COLUMN")
    ] = None,
    categorical: Annotated[
        list[str] | None,
        word("--categorical", "Take this column's cells as categories; repeatable.", "COLUMN"),
    ] = None,
    missing: Annotated[
        list[str] | None, word("--missing", "A further mark for a gap; repeatable.", "MARK")
    ] = None,
    decimal: Annotated[
        str | None, word("--decimal", "point or comma, if the file leaves it open.")
    ] = None,
    dates: Annotated[
        str | None, word("--dates", "dmy, mdy or ymd, if the file leaves it open.")
    ] = None,
    encoding: Annotated[
        str | None, word("--encoding", "If not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
    sheet: Annotated[str | None, word("--sheet", "The sheet of a workbook.")] = None,
    header_rows: Annotated[
        int | None, count("--header-rows", "The rows of the header; 0 if there is none.")
    ] = None,
) -> None:
    """Declare the options on how a file is read. `data_of` reads them."""


def data_of(
    context: typer.Context, *, needs_unlabeled: bool = True, needs_labeled: bool = True
) -> "Data":
    """Read the rows that a command's file options describe."""
    from dragsim import learn

    given = context.params
    alike = [
        "ignore",
        "categorical",
        "missing",
        "decimal",
        "dates",
        "encoding",
        "sheet",
        "header_rows",
    ]
    settings = {name: given[name] for name in alike}
    settings["needs_labeled"] = needs_labeled
    settings["assume"] = [word for word in given["assume"] or () if word == "values"]
    settings |= {"unlabeled": given["unlabeled"]} if needs_unlabeled else {"needs_unlabeled": False}
    return learn.read_data(given["file"], given["target"], features=given["feature"], **settings)
