"""A formula's terms, by formulaic.

formulaic evaluates parts of a formula as Python. So it gets a copy in which every column and
category is a placeholder, and which holds nothing else but numbers, operators and `FUNCTIONS`.
"""

import re

import numpy as np
import pandas as pd
from formulaic import model_matrix
from formulaic.errors import FormulaicError

from dragsim.arrays import Floats
from dragsim.data.sample import Data
from dragsim.data.sheet import key
from dragsim.learn.inference.terms import Variable, column_name, variable
from dragsim.runtime.errors import InputValueError

FUNCTIONS = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "I": lambda values: 1.0 * values,
}
_NAME = r"`[^`]+`|[^\W\d][\w.]*"
_TOKEN = re.compile(
    rf"C\(\s*(?P<category>{_NAME})\s*\)"
    r"|(?:np\.)?(?P<function>[^\W\d][\w.]*)\s*\("
    r"|(?P<kept>\d+\.?\d*(?:[eE][-+]?\d+)?|\.\d+|[-+*/:^()<>= ])"
    rf"|(?P<column>{_NAME})"
    r"|(?P<other>\S)"
)
_PLACEHOLDER = re.compile(r"\bv(\d+)_(?:\[(?:T\.)?(\d+)\])?")


def _refused(problem: str) -> InputValueError:
    return InputValueError("formula", f"formula {problem}")


def formula_terms(data: Data, formula: str) -> tuple[list[str], list[Floats]]:
    """Return the names and values of a formula's terms, without the intercept."""
    text, variables = _with_placeholders(data, _right_side(formula, str(data.y.name)))
    frame = pd.DataFrame({f"v{k}_": _values(one) for k, one in enumerate(variables)})
    try:
        matrix = model_matrix(text, frame, context=FUNCTIONS, na_action="ignore")
    except (FormulaicError, SyntaxError, TypeError, ValueError, NotImplementedError):
        raise _refused(
            f'{formula!r} does not parse, or computes with categories. Write it as in "a + log(b) '
            '+ C(c) + a:b + I(a^2)"'
        ) from None
    if "Intercept" not in matrix:
        raise _refused("must keep the intercept. For each group's mean, use `by`")

    def own_name(found: re.Match[str]) -> str:
        one = variables[int(found[1])]
        return one.name if found[2] is None else f"{one.name}={one.labels[int(found[2])]}"

    has_gap = frame.isna().any(axis=1).to_numpy()
    names = []
    columns = []
    for name, column in matrix.drop(columns="Intercept").items():
        names.append(_PLACEHOLDER.sub(own_name, name))
        columns.append(np.where(has_gap, np.nan, column.to_numpy(dtype=float)))
        if undefined := int(np.sum(~np.isfinite(columns[-1]) & ~has_gap)):
            raise _refused(f"term {names[-1]} is infinite or undefined in {undefined:,} rows")
    return names, columns


def _right_side(formula: str, target: str) -> str:
    """Return what follows "target ~", which may be left out."""
    sides = re.fullmatch(r"((?:`[^`]*`|[^`~])*)~(.*)", formula, re.DOTALL)
    if sides is None:
        return formula
    left = sides[1].strip().strip("`")
    if left and key(left) != key(target):
        raise _refused(f"has {left!r} before the ~, but the target is {target!r}")
    return sides[2]


def _with_placeholders(data: Data, formula: str) -> tuple[str, list[Variable]]:
    variables: dict[tuple[str, bool], Variable] = {}

    def replaced(token: re.Match[str]) -> str:
        if token["other"]:
            raise _refused(f"cannot hold {token['other']!r}. Put odd column names in backticks")
        if token["kept"]:
            return token["kept"].replace("^", "**")
        if token["function"]:
            if token["function"] not in FUNCTIONS:
                known = ", ".join(FUNCTIONS)
                raise _refused(f"cannot call {token['function']} so. It has {known} and C(column)")
            return f"{token['function']}("
        name = column_name(data, "formula", (token["category"] or token["column"]).strip("`"))
        which = name, bool(token["category"])
        if which not in variables:
            variables[which] = variable(data, "formula", name, as_categories=which[1])
        return f"v{list(variables).index(which)}_"

    text = _TOKEN.sub(replaced, formula)
    if not variables:
        raise _refused("names no column")
    return text, list(variables.values())


def _values(one: Variable) -> "Floats | pd.Categorical":
    if not one.labels:
        return one.values
    return pd.Categorical(one.values.astype(int), categories=range(len(one.labels)))
