"""The arithmetic inside a formula's functions. It is parsed as Python, and never run as Python."""

import ast
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dragsim.arrays import Floats
from dragsim.inference.terms.variables import Variable
from dragsim.runtime.errors import InputValueError

FUNCTIONS: dict[str, Callable[..., Any]] = {
    "log": np.log,
    "log2": np.log2,
    "log10": np.log10,
    "log1p": np.log1p,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "abs": np.abs,
    "I": np.positive,
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Pow: np.power,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}


def refused(problem: str) -> InputValueError:
    """Return the error for a formula."""
    return InputValueError("formula", f"formula {problem}")


def computed(call: Sequence[Variable | str]) -> Variable:
    """Return the value of a function's call, given as its columns and the text between them."""
    columns = {f"v{at}_": one for at, one in enumerate(call) if isinstance(one, Variable)}
    text = " ".join(one if isinstance(one, str) else f"v{at}_" for at, one in enumerate(call))
    tree = ast.parse(text, mode="eval").body
    name = re.sub(r"v\d+_", lambda found: columns[found[0]].name, ast.unparse(tree))
    if not columns:
        raise refused(f"term {name} is a number, and names no column")
    if k := next((one.name for one in columns.values() if one.labels), None):
        raise refused(
            f"term {name} computes with the categories of {k}. Write C({k}) for a coefficient of "
            f"each. If its codes are numbers, compare those, without C: I({k} == 1)"
        )
    with np.errstate(all="ignore"):
        values = _value(tree, columns)
    has_gap = np.isnan([one.values for one in columns.values()]).any(axis=0)
    if undefined := int(np.sum(~np.isfinite(values) & ~has_gap)):
        raise refused(f"term {name} is infinite or undefined in {undefined:,} rows")
    return Variable(name, np.where(has_gap, np.nan, values))


def _value(node: ast.expr, columns: Mapping[str, Variable]) -> Floats:
    """Compute in floats. A condition is 1 where it holds and 0 where not, so conditions add up."""
    match node:
        case ast.Name(name):
            return columns[name].values
        case ast.Constant(int() | float() as number):
            return np.array(str(number), dtype=float)
        case ast.Call(ast.Name(name), [argument], []) if name in FUNCTIONS:
            return np.asarray(FUNCTIONS[name](_value(argument, columns)))
        case ast.UnaryOp(sign, operand):
            return np.asarray(_OPERATORS[type(sign)](_value(operand, columns)))
        case ast.BinOp(left, sign, right):
            return np.asarray(_OPERATORS[type(sign)](_value(left, columns), _value(right, columns)))
        case ast.Compare(first, signs, others):  # 0 < a < 1 is (0 < a)·(a < 1)
            sides = np.broadcast_arrays(*(_value(one, columns) for one in (first, *others)))
            holds = [_OPERATORS[type(sign)](*sides[k : k + 2]) for k, sign in enumerate(signs)]
            return np.where(np.isnan(sides).any(axis=0), np.nan, np.all(holds, axis=0))
    raise SyntaxError
