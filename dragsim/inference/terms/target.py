"""Decide whether a target holds numbers or classes, code it, and choose its model's family."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from dragsim.arrays import Targets
from dragsim.data.sample import Data
from dragsim.estimators.models.families import LINEAR, LOGISTIC, POISSON, Family
from dragsim.estimators.models.inputs import task_name
from dragsim.runtime import checks
from dragsim.runtime.errors import InputValueError

FAMILIES = {family.name: family for family in (LINEAR, LOGISTIC, POISSON)}
MAX_CLASSES = 20
_FEW_CODES = 5  # whole numbers with no more values than this are taken as classes


@dataclass(frozen=True)
class Target:
    """The labelled rows' numbers, or their classes' positions in `classes`."""

    name: str
    values: Targets
    classes: tuple[str, ...]
    inferred: bool  # whether the task was left to us

    @property
    def task(self) -> str:
        """The task's name."""
        return task_name(classes=bool(self.classes))


def coded_target(column: "pd.Series[Any]", task: str, *, may_be_constant: bool = False) -> Target:
    """Code the labelled rows' targets for a task, which may be "auto"."""

    def unusable(problem: str) -> InputValueError:
        return InputValueError("target", f"target {column.name!r} {problem}")

    distinct = column.nunique()
    numeric = column.dtype.kind in "fiu"
    if distinct < 2 and not may_be_constant:
        raise unusable(
            f"is constant, with the one value or class {column.tolist()[0]!r} in every labelled "
            "row, so there is nothing to learn"
        )
    if numeric and np.isinf(column).any():
        raise unusable("contains infinity")

    inferred = task == "auto"
    if inferred:
        few_codes = numeric and distinct <= _FEW_CODES and bool((column % 1 == 0).all())
        task = task_name(classes=not numeric or distinct == 2 or few_codes)
    if task == "regression":
        if not numeric and column.dtype.kind != "b":
            raise unusable("does not hold numbers, which regression needs")
        return Target(str(column.name), column.to_numpy(dtype=np.float64), (), inferred)

    if distinct > MAX_CLASSES:
        raise unusable(f"has {distinct:,} classes; the limit is {MAX_CLASSES}")
    labels = sorted(column.unique(), key=None if numeric else str)
    names = tuple(f"{label:.15g}" if numeric else str(label) for label in labels)
    positions = pd.Index(labels).get_indexer(pd.Index(column))
    return Target(str(column.name), positions, names, inferred)


def summarised_target(data: Data, *, is_rate: bool) -> Target:
    """Return the target of a mean, of shares, of a quantile or of a rate. It may be constant."""
    target = _target(data, may_be_constant=True)
    return _as_counts(target, "exposure", "exposure") if is_rate else target


def _target(data: Data, *, may_be_constant: bool = False) -> Target:
    """Return the target as numbers if it holds numbers, however few, and otherwise as classes."""
    task = "regression" if data.y.dtype.kind in "fiub" else "classification"
    return coded_target(data.y, task, may_be_constant=may_be_constant)


def checked_family(family: str, terms: object, exposure: object) -> str:
    """Refuse a family that has no model, or that cannot take an exposure."""
    checks.choice("family", family, ("auto", *FAMILIES))
    if exposure is not None:
        if family not in ("auto", "poisson"):
            raise InputValueError(
                "exposure", f"exposure is for a Poisson model, not a {family} one"
            )
        return "poisson"
    if terms is None and family != "auto":
        raise InputValueError("family", "family is for a model: give its `terms` too")
    return family


def family_and_target(data: Data, name: str) -> tuple[Family, Target]:
    """Return a model's family, which may be left to "auto", and the target as it needs it."""
    target = _target(data)
    two_values = data.y.nunique() == 2
    if name == "auto":
        name = "logistic" if target.classes or two_values else "linear"
    if name == "logistic":
        if not target.classes and not two_values:
            raise _unfit(target, "family", "family logistic", "with classes, or with two values")
        return LOGISTIC, coded_target(data.y, "classification")
    if name == "poisson":
        return POISSON, _as_counts(target, "family", "family poisson")
    return LINEAR, _as_numbers(target, "family", "family linear")


def _as_numbers(target: Target, argument: str, user: str) -> Target:
    if not target.classes:
        return target
    if len(target.classes) != 2:
        raise _unfit(target, argument, user, "of numbers, or with two classes")
    return Target(f"{target.name}={target.classes[1]}", 1.0 * target.values, (), False)


def _as_counts(target: Target, argument: str, user: str) -> Target:
    target = _as_numbers(target, argument, user)
    if target.values.min() < 0:
        raise _unfit(target, argument, user, "that is never negative")
    return target


def _unfit(target: Target, argument: str, user: str, need: str) -> InputValueError:
    return InputValueError(argument, f"{user} needs a target {need}, unlike {target.name!r}")
