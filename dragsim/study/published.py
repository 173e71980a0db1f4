"""The tables in the package: the paper's Tables 1 and 2, and our full runs of them."""

import contextlib
import csv
import functools
from importlib import resources
from typing import Any

METHOD_ORDER = ("base", "dr-ssl", "bagging", "dragging")  # in the paper's tables


def _typed(cell: str) -> Any:
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            return kind(cell)
    return cell or None


def read_table(name: str) -> list[dict[str, Any]]:
    """Return the rows of "published", "kulsif" or "calibrated"."""
    text = resources.files("dragsim.study").joinpath(f"tables/{name}.csv").read_text("utf-8")
    rows = csv.DictReader(text.splitlines())
    return [{column: _typed(cell) for column, cell in row.items()} for row in rows]


@functools.cache
def _cells() -> dict[tuple[str, int, str], dict[str, Any]]:
    return {(r["dataset"], r["labeled"], r["learner"]): r for r in read_table("published")}


def published(dataset: str, labeled: int, learner: str) -> dict[str, Any]:
    """Return a published cell; nothing if the paper has no such cell."""
    return _cells().get((dataset, labeled, learner), {})
