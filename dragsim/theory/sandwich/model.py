"""A user's score and data, as functions of plain arrays."""

from collections.abc import Callable, Mapping, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from dragsim.arrays import Floats, frozen
from dragsim.data.names import Names, names_of
from dragsim.report.words import listed
from dragsim.resampling.parts import taken
from dragsim.runtime.errors import InputTypeError, InputValueError
from dragsim.runtime.generators import seed_globals
from dragsim.runtime.seeds import stream
from dragsim.simulation.running.arguments import wanted
from dragsim.simulation.running.components import as_floats
from dragsim.simulation.running.data_sets import protected, takes_no_views

BLOCK = 20_000  # the rows that are drawn at a time
MAX_PARAMETERS = 60


@dataclass(frozen=True)
class Form:
    """How `start` was given. The score gets θ in that form, and so does the user."""

    kind: str  # "number", "vector", "dict" or "series"
    size: int
    names: Names | None

    @classmethod
    def of(cls, start: Any) -> tuple["Form", Floats]:
        """Return it, and the numbers."""
        values = as_floats(start)
        if values is None or values.ndim > 1 or not values.size or not np.isfinite(values).all():
            message = "start must be a finite number, a vector, or a dict or Series of numbers"
            raise InputValueError("start", f"{message}, not {start!r:.60}")
        if values.size > MAX_PARAMETERS:
            message = f"start has {values.size:,} parameters, above the limit of {MAX_PARAMETERS}"
            raise InputValueError("start", message)
        names = names_of(start) if isinstance(start, Mapping) or hasattr(start, "iloc") else None
        named = "dict" if isinstance(start, Mapping) else "series"
        kind = named if names else "vector" if values.ndim else "number"
        return cls(kind, values.size, names), np.array(values, ndmin=1)

    @property
    def labels(self) -> list[str]:
        """What the parameters are called in tables."""
        return ["θ"] if self.kind == "number" else list(map(str, self.names or range(self.size)))

    def vector(self, values: Floats) -> Any:
        """Return a value for each parameter; or, from rows of those, a column for each."""
        if self.kind == "number":
            return values[..., 0][()]
        if self.kind == "dict":
            return dict(zip(self.names or (), values.T, strict=True))
        if self.kind == "vector":
            return values
        import pandas as pd

        names = list(self.names or ())
        return pd.Series(values, names) if values.ndim == 1 else pd.DataFrame(values, columns=names)

    def matrix(self, values: Floats) -> Any:
        """Return a number, an array, or for a Series a frame."""
        if self.kind == "series":
            return self.vector(values).set_axis(list(self.names or ()))
        return float(values[0, 0]) if self.kind == "number" else frozen(values)

    def in_words(self, theta: Floats) -> str:
        """Return "θ = (0.5, 2)"."""
        numbers = ", ".join(f"{one:.4g}" for one in theta[:6]) + (", …" if self.size > 6 else "")
        return f"θ = ({numbers})" if self.size > 1 else f"θ = {numbers}"


@dataclass(frozen=True)
class ScoreModel:
    """The arguments of `sandwich`."""

    score: Callable[..., Any]
    draw: Callable[..., Any]
    outcome: Callable[..., Any] | None
    form: Form
    seed: int

    def __post_init__(self) -> None:
        wanted("score", "score(theta, data)", self.score, (), first=2, rest=False)
        if "n" not in wanted("draw", "draw", self.draw, ["n"], first=1, rest=True).keywords:
            raise InputValueError("draw", "draw must take n, as draw(rng, n) does")
        if self.outcome is not None:
            wanted("outcome", "outcome(rng, X)", self.outcome, (), first=2, rest=False)

    def block(self, *key: int, n: int = BLOCK) -> Any:
        """Return the data set that a key stands for."""
        seed_globals(f"{self.seed}|{key}")
        return self.draw(stream(self.seed, 0, *key), n=n)

    def redrawn(self, data: Any, *key: int) -> Any:
        """Return the data set with another y for the same X."""
        assert self.outcome is not None
        is_pair = isinstance(data, tuple | list) and len(data) in (2, 3)
        if not is_pair or not all(_rows_of(part) == BLOCK for part in data[:2]):
            message = "outcome draws y anew, so draw must return (X, y) or (X, y, X_unlabeled)"
            raise InputValueError("outcome", f"{message}, with n rows in X and y")
        X, y, *others = data
        seed_globals(f"{self.seed}|{key}|outcome")
        anew = self.outcome(
            stream(self.seed, 1, *key), protected(X, {}, writable=takes_no_views(self.outcome))
        )
        if np.shape(anew) != np.shape(y):
            message = f"outcome returned the shape {np.shape(anew)}, and draw's y has {np.shape(y)}"
            raise InputValueError("outcome", message)
        if hasattr(y, "iloc") and isinstance(anew, np.ndarray):
            anew = type(y)(
                anew, y.index, **({"name": y.name} if y.ndim == 1 else {"columns": y.columns})
            )
        return getattr(data, "_make", type(data))([X, anew, *others])

    def scores(self, theta: Floats, data: Any, rows: int | None = BLOCK) -> Floats:
        """Return u, with a row for each equation and a column for each row of the data."""
        return scores_of(self.score, self.form, theta, data, rows)

    def finite_scores(self, theta: Floats, data: Any) -> Floats:
        """Return the same, where it must be a number."""
        u = self.scores(theta, data)
        if not np.isfinite(u.sum()):
            count = np.sum(~np.isfinite(u).all(axis=0))
            raise InputValueError(
                "score",
                f"score is NaN or infinite in {count:,} of {BLOCK:,} rows, at "
                f"{self.form.in_words(theta)}. A row that is to count for nothing must get 0. If "
                "that θ is outside the model, let `start` be your estimate from a large sample.",
            )
        return u


def scores_of(
    score: Callable[..., Any], form: Form, theta: Floats, data: Any, rows: int | None
) -> Floats:
    """Call a score. It may return a matrix, a frame, or a tuple, list or dict of columns."""
    given = score(form.vector(theta.copy()), protected(data, {}, writable=takes_no_views(score)))
    u = None
    if isinstance(given, Mapping) or (
        isinstance(given, tuple | list)
        and len(given) <= MAX_PARAMETERS
        and (rows or len(given) == form.size > 1)
    ):
        entries = given.values() if isinstance(given, Mapping) else given
        columns = [one for one in map(as_floats, entries) if one is not None]
        if len(columns) == len(given):
            try:
                u = np.column_stack(np.broadcast_arrays(*columns))
            except ValueError:
                shapes = listed([one.shape for one in columns], 6)
                message = f"score's columns have the shapes {shapes}, and must each have n rows"
                advice = "For two samples, draw one whose rows say which group they are in."
                raise InputValueError("score", f"{message}. {advice}") from None
    else:
        u = as_floats(given)
    if u is None:
        raise InputTypeError("score", f"score must return an array of numbers, not {given!r:.60}")
    shape = u.shape
    u = u[:, None] if u.ndim == 1 else u
    if u.ndim == 2 and rows in (None, len(u)) and u.shape[1] > form.size:
        raise InputValueError(
            "score",
            f"score has {u.shape[1]:,} equations for {form.size:,} parameters. With more equations "
            "than parameters, the limit depends on their weights: combine them into one for each.",
        )
    if u.shape != (rows or len(u) if u.ndim else 0, form.size):
        wanted_shape = f"({rows or 'rows'}, {form.size})"
        hint = ": transpose it" if shape == (form.size, rows) else ""
        raise InputValueError(
            "score",
            f"score returned the shape {shape}, and must have a row for each of the data's n rows "
            f"and a column for each parameter, which is {wanted_shape}{hint}",
        )
    return u.T


def _rows_of(part: Any) -> int | None:
    if shape := getattr(part, "shape", None):
        return int(shape[0])
    return len(part) if isinstance(part, Sized) and shape is None else None


def first_half(data: Any) -> Any:
    """Return half of a block's rows. A part of another length stays as it is."""
    if _rows_of(data) == BLOCK:
        return taken(data, np.arange(BLOCK // 2))
    if isinstance(data, Mapping):
        return {name: first_half(part) for name, part in data.items()}
    if isinstance(data, tuple | list):
        return getattr(data, "_make", type(data))(map(first_half, data))
    return data


def columns_of(data: Any, most: int) -> dict[str, Any]:
    """Return the first columns of a block by their names, as arrays of numbers or of text."""
    if isinstance(data, Mapping):
        parts = dict(data)
    elif isinstance(data, tuple | list) and len(data) < BLOCK:
        names = getattr(data, "_fields", ["x", "y", *(f"part {k}" for k in range(2, len(data)))])
        parts = dict(zip(names, data, strict=False))
    else:
        parts = {"x": data}
    found: dict[str, Any] = {}
    for name, part in parts.items():
        if _rows_of(part) != BLOCK:
            continue
        if (own := getattr(part, "column_names", getattr(part, "columns", None))) is not None:
            found |= {str(one): np.asarray(part[one]) for one in list(own)[:most]}
            continue
        table = part.tocsc()[:, :most].toarray() if hasattr(part, "tocsc") else np.asarray(part)
        table = table.reshape(BLOCK, -1).T[:most]
        title = str(getattr(part, "name", None) or name)
        found |= (
            {title: table[0]}
            if len(table) == 1
            else {f"{title}{k}": one for k, one in enumerate(table)}
        )
    return {
        name: one.astype(float if one.dtype.kind in "fiub" else str)
        for name, one in found.items()
        if one.ndim == 1
    }
