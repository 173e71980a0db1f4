"""The paper's Tables 1 and 2."""

import csv
import functools
from importlib import resources

COLUMNS = ("base", "dr-ssl", "bagging", "dragging", "p_value")


@functools.cache
def _cells() -> dict[tuple[str, int, str], dict[str, float]]:
    text = resources.files("dragsim.study").joinpath("published.csv").read_text(encoding="utf-8")
    return {
        (row["dataset"], int(row["labeled"]), row["learner"]): {
            column: float(row[column]) for column in COLUMNS if row[column]
        }
        for row in csv.DictReader(text.splitlines())
    }


def published(dataset: str, labeled: int, learner: str) -> dict[str, float]:
    """Return a published cell's losses and p-value; nothing if the paper has no such cell."""
    return _cells().get((dataset, labeled, learner), {})
