"""Write the folder of figures, or check it against freshly computed numbers."""

import hashlib
import json
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from dragsim.figures import estimators, finite, lecture, limit, selection, study
from dragsim.figures.recipe import Numbers, Recipe
from dragsim.report import drawing, style
from dragsim.report.chart import Chart
from dragsim.report.display import Display
from dragsim.report.formats import jsonable
from dragsim.runtime import checks
from dragsim.runtime.errors import DragsimWarning, InputValueError
from dragsim.runtime.files import PathLike, check_writable, write_atomic
from dragsim.runtime.lazy import has_extra, install_hint, require
from dragsim.runtime.progress import progress_bar

FORMAT_VERSION = 1
RECIPES = {
    recipe.name: recipe
    for module in (limit, finite, selection, estimators, lecture, study)
    for recipe in module.RECIPES
}


def write_figures(
    out: PathLike = "figures", *, only: str | Iterable[str] | None = None, progress: bool = False
) -> list[Path]:
    """Regenerate the project's figures: NAME.png, and its numbers in NAME.json.

    Parameters
    ----------
    out : path
        The folder, which is made if need be.
    only : str or sequence of str, optional
        The figures' names. By default all; those whose extra is not installed are then left out,
        with a warning.
    progress : bool
        Whether to show a progress bar, on a terminal.

    Returns
    -------
    list of Path
        The pictures written.

    Examples
    --------
    >>> import dragsim
    >>> [path.name for path in dragsim.write_figures("figures", only="predictors")]
    ['predictors.png']
    """
    recipes = _selected(only)
    folder = Path(out)
    if folder.exists() and not folder.is_dir():
        raise InputValueError("out", f"out must be a folder, and {folder} is a file")
    folder.mkdir(parents=True, exist_ok=True)
    for recipe in recipes:
        for ending in ("png", "json"):
            check_writable("out", folder / f"{recipe.name}.{ending}")
    for recipe, numbers, picture in _made(recipes, progress):
        document = {
            "format_version": FORMAT_VERSION,
            "picture_sha256": hashlib.sha256(picture).hexdigest(),
            "numbers": numbers,
        }
        write_atomic(folder / f"{recipe.name}.png", picture)
        write_atomic(folder / f"{recipe.name}.json", json.dumps(document, allow_nan=False) + "\n")
    return [folder / f"{recipe.name}.png" for recipe in recipes]


def check_figures(
    out: PathLike = "figures", *, only: str | Iterable[str] | None = None, progress: bool = False
) -> dict[str, str]:
    """Recompute and redraw the project's figures, and name those that are stale.

    Numbers are compared within each figure's tolerance. Pictures are not compared with fresh
    ones, since their bytes depend on matplotlib's version, but each must be the one that was
    written with its numbers. Nothing is written.

    Parameters
    ----------
    out, only, progress
        As in `write_figures`.

    Returns
    -------
    dict
        The reason for each stale figure; empty if all are up to date.

    Examples
    --------
    >>> import dragsim
    >>> dragsim.check_figures("nowhere", only="predictors")
    {'predictors': 'predictors.json is missing'}
    """
    reasons = {
        recipe.name: _staleness(Path(out), recipe, numbers)
        for recipe, numbers, _ in _made(_selected(only), progress)
    }
    return {name: reason for name, reason in reasons.items() if reason}


def _selected(only: str | Iterable[str] | None) -> list[Recipe]:
    if only is not None:
        names = [checks.choice("only", name, RECIPES) for name in checks.one_or_many("only", only)]
        for name in names:
            if RECIPES[name].needs_learn:
                require("learn", f"the figure {name}")
        return [RECIPES[name] for name in names]
    skipped = [name for name in RECIPES if RECIPES[name].needs_learn and not has_extra("learn")]
    if skipped:
        message = f"skipping {', '.join(skipped)}: {install_hint('learn')} to include them"
        warnings.warn(message, DragsimWarning, stacklevel=3)
    return [recipe for name, recipe in RECIPES.items() if name not in skipped]


def _made(recipes: list[Recipe], progress: bool) -> Iterator[tuple[Recipe, Numbers, bytes]]:
    with progress_bar("Figures", len(recipes), enabled=progress) as advance:
        for recipe in recipes:
            numbers = jsonable(recipe.compute())
            with style.styled():
                drawn = recipe.draw(numbers)
                figure = drawing.figure_of(drawn, Display()) if isinstance(drawn, Chart) else drawn
                picture = style.figure_bytes(figure, "png")
            yield recipe, numbers, picture
            advance()


def _staleness(folder: Path, recipe: Recipe, numbers: Numbers) -> str | None:
    record = folder / f"{recipe.name}.json"
    picture = folder / f"{recipe.name}.png"
    for path in (record, picture):
        if not path.is_file():
            return f"{path.name} is missing"
    try:
        stored = json.loads(record.read_bytes())
        if stored["format_version"] != FORMAT_VERSION:
            return f"{record.name} has format {stored['format_version']}, not {FORMAT_VERSION}"
        old = stored["numbers"]
        digest = stored["picture_sha256"]
    except (ValueError, KeyError, TypeError):
        return f"{record.name} is damaged"
    if difference := _difference(old, numbers, recipe.tolerance, "numbers"):
        return difference
    if hashlib.sha256(picture.read_bytes()).hexdigest() != digest:
        return f"{picture.name} is not the picture that was drawn from {record.name}"
    return None


def _difference(old: Any, new: Any, tolerance: float, where: str) -> str | None:
    """Describe the first place at which two JSON values differ by more than the tolerance."""
    if isinstance(old, list) and isinstance(new, list):
        old = dict(enumerate(old))
        new = dict(enumerate(new))
    if isinstance(old, dict) and isinstance(new, dict):
        if old.keys() != new.keys():
            return f"{where} has other entries than the stored ones"
        found = (_difference(old[key], new[key], tolerance, f"{where}[{key!r}]") for key in new)
        return next(filter(None, found), None)
    if isinstance(old, int | float) and isinstance(new, int | float):
        same = abs(old - new) <= tolerance * max(1, abs(new))
    else:
        same = old == new
    return None if same else f"{where} is stored as {old!r:.40} but is now {new!r:.40}"
