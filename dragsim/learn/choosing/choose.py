"""Choose the rows to label next."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from dragsim.arrays import Floats, Indices, Mask
from dragsim.data import own_rows
from dragsim.data.files.sheet import key
from dragsim.data.frames import Rows
from dragsim.data.gathering import CHANCES, MARKS
from dragsim.data.sample import Data
from dragsim.learn.choosing.priorities import priorities
from dragsim.learn.models.isolation import isolated
from dragsim.learn.models.protocols import Estimator
from dragsim.learn.predictor.blend import predictor_for
from dragsim.learn.sampling.sampled import DesignArgument, Sampled, sampled
from dragsim.learn.terms.target import checked_family
from dragsim.report.result import Result
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError
from dragsim.runtime.files import PathLike, check_not_input, write_atomic
from dragsim.runtime.seeds import Seed, resolve_seed, stream
from dragsim.weights import inclusion_chances

_DRAW_STREAM = 6  # after that of the ties
_UNIFORM = 0.25  # the part of the labels that is spread evenly, so that no weight is extreme


@dataclass(frozen=True, eq=False, repr=False)
class Choice(Result):
    """What `choose` found.

    Attributes
    ----------
    rows : ndarray
        The chosen rows' positions among those without a target, in rising order.
    probability : ndarray
        Each row's chance of having a label after this round, the labelled rows first.
    frame : DataFrame
        All rows in their own columns and order, with ``to_label`` (1 or 0) and
        ``label_probability``. ``to_csv`` writes it. Fill in the marked rows for `infer`.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import choose
    >>> X = np.random.default_rng(0).normal(size=(1000, 1))
    >>> choice = choose(X[:50], X[:50, 0] > 0, X[50:], count=100)
    >>> list(choice.frame), int(choice.frame["to_label"].sum())
    (['x0', 'y', 'to_label', 'label_probability'], 100)
    """

    view_name = "dragsim.learn.choosing.view:ChoiceView"

    sampled: Sampled
    # These three are for every row of the user's table, in its order.
    chances: Floats
    chosen: Mask
    marked: Mask  # also those of an earlier round that are still empty
    purpose: str
    seed: int

    @property
    def _has_target(self) -> Mask:
        return self.sampled.data.table.target.notna().to_numpy()

    @property
    def rows(self) -> Indices:
        """The chosen rows' positions among the unlabelled ones."""
        return np.flatnonzero(self.chosen[~self._has_target])

    @property
    def probability(self) -> Floats:
        """Each row's chance of a label, the labelled rows first."""
        return np.concatenate([self.chances[self._has_target], self.chances[~self._has_target]])

    @property
    def frame(self) -> pd.DataFrame:
        """The user's rows, with the marks and the chances."""
        data = self.sampled.data
        is_kept = ~data.copies
        frame = own_rows.cells_of(data.table, is_kept)
        target = data.table.target
        if target.name in frame and data.source:  # a second file's own targets were not read
            frame[target.name] = frame[target.name].where(self._has_target[is_kept], "")
        else:
            name = own_rows.free_name(str(target.name), frame)
            frame[name] = target[is_kept].infer_objects().to_numpy()
        earlier = [name for name in frame if key(str(name)) in (key(MARKS), key(CHANCES))]
        added = {MARKS: self.marked[is_kept].astype(int), CHANCES: self.chances[is_kept]}
        return frame.drop(columns=earlier).assign(**added)

    def _inputs(self) -> list[Path | None]:
        return [sheet.path for sheet in self.sampled.data.table.sources]

    def to_csv(self, path: PathLike | None = None) -> str:
        """Return `frame`, with the separator and decimal mark of the user's file.

        Text that a spreadsheet would run gets a leading apostrophe. No input is overwritten.
        """
        check_not_input("path", path, self._inputs())
        table = self.sampled.data.table
        text = own_rows.as_csv(self.frame, Path(path or "").suffix, table.sources[0], table)
        if path is not None:
            write_atomic(path, text)
        return text


def choose(
    X: Rows | Data,
    y: ArrayLike | None = None,
    X_unlabeled: Rows | None = None,
    *,
    count: int,
    terms: str | Sequence[str | int] | None = None,
    family: str = "auto",
    cluster: DesignArgument = None,
    probability: DesignArgument = None,
    strata: DesignArgument = None,
    weights: DesignArgument = None,
    exposure: DesignArgument = None,
    predictor: Estimator | None = None,
    rng: Seed = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Choice:
    """Choose which rows to label next, at random and with known chances.

    A row is drawn with a chance q that grows with its expected error times its reach on the mean
    and on the model's slopes. If it had the chance π₀ of being labelled already, it now has

        π = π₀ + (1 − π₀)·q,

    and `infer` weights it by 1/π. That holds for the rows that were labelled first, too.

    Parameters
    ----------
    X, y, X_unlabeled
        As in `infer`. The first labels must be a random sample, or come with their design.
    count : int
        The number of rows to choose.
    terms, family
        The model that you will ask `infer` for. Without one, the rows serve the mean or the shares.
    cluster, probability, strata, weights, exposure, predictor, rng, workers, progress
        As in `infer`. They describe the labels so far; rows are always chosen one by one.

    Returns
    -------
    Choice

    References
    ----------
    Zrnic, T. and Candès, E. (2024). Active statistical inference. ICML.

    Examples
    --------
    >>> import numpy as np
    >>> from dragsim.learn import choose, infer
    >>> rng = np.random.default_rng(0)
    >>> x = rng.exponential(size=(2000, 1))
    >>> truth = x[:, 0] * rng.normal(2, 1, 2000)
    >>> y = np.where(np.arange(2000) < 100, truth, np.nan)
    >>> rows = choose(x, y, count=200, terms=[0]).frame
    >>> rows["y"] = rows["y"].mask(rows["to_label"] == 1, truth)
    >>> slope = infer(rows.drop(columns="y"), rows["y"], terms=["x0"])["x0"]
    >>> slope.low < 2 < slope.high
    True
    """
    count = checks.integer("count", count)
    family = checked_family(family, terms, exposure)
    seed = resolve_seed(rng)
    rows = sampled(
        X,
        y,
        X_unlabeled,
        cluster=cluster,
        probability=probability,
        strata=strata,
        weights=weights,
        exposure=exposure,
    )
    data = rows.data
    is_open = (np.arange(len(rows.owed)) >= len(data.X)) & ~rows.owed
    if count > is_open.sum():
        message = f"count is {count:,}, but only {is_open.sum():,} rows are left to choose from"
        raise InputValueError("count", message)

    with isolated():
        m = predictor_for(data, predictor, seed, workers, progress, rows.sampling)
        priority = priorities(rows, m, terms, family)
    q = inclusion_chances(_UNIFORM + (1 - _UNIFORM) * priority / priority.mean(), count, is_open)
    drawn = _drawn(q[is_open], stream(seed, _DRAW_STREAM))

    order = np.concatenate([data.labeled_rows, data.unlabeled_rows])
    chances = np.ones(len(data.table.target))  # a row that was left out stands for no other
    chances[order] = np.minimum(rows.drawn_chances + (1 - rows.drawn_chances) * q, 1)
    positions = np.arange(len(chances))
    chosen = np.isin(positions, order[is_open][drawn])
    marked = chosen | np.isin(positions, order[rows.owed])
    purpose = "the mean" if terms is None else "the mean and the model's slopes"
    return Choice(rows, chances, chosen, marked, purpose, seed)


def _drawn(q: Floats, rng: np.random.Generator) -> Indices:
    """Draw exactly Σq rows, each with its chance q: systematic sampling in a random order."""
    order = rng.permutation(len(q))
    ends = np.cumsum(q[order])
    marks = rng.uniform(1e-6, 1 - 1e-6) + np.arange(round(ends[-1]))
    return np.asarray(order[np.searchsorted(ends, marks)])
