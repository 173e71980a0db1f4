"""A formula's terms.

A formula has two languages. Inside a function, as in I(a * b), signs are arithmetic, which
`arithmetic.py` computes. Outside they combine terms, which formulaic does. It gets a copy in which
every column and function is a placeholder, so it has nothing to run.
"""

import math
import re
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from formulaic import Formula, model_matrix
from formulaic.errors import FormulaicError

from dragsim.arrays import Floats
from dragsim.data.files.sheet import key
from dragsim.data.sample import Data
from dragsim.inference.terms.arithmetic import FUNCTIONS, computed, refused
from dragsim.inference.terms.variables import (
    ModelTerms,
    Variable,
    against,
    column_name,
    variable,
    with_references,
)

MAX_LENGTH = 50_000  # characters
_MOST_PRODUCTS = 50_000
# Only white space and ASCII's signs end a name, so the accents and vowels of any script do not.
_SIGNS = r"\s!-\-/:-@\[-^`{-~"
_NAME = rf"`[^`]*`|[^{_SIGNS}\d.][^{_SIGNS}]*"
_REFERENCE = r"""`[^`]*`|"[^"]*"|'[^']*'|[^()`]+"""
_TOKEN = re.compile(
    rf"C\(\s*(?P<category>{_NAME})\s*(?:,\s*(?P<reference>{_REFERENCE})\s*)?\)"
    rf"|(?:np\.)?(?P<function>[^{_SIGNS}\d.][^{_SIGNS}]*)\s*\("
    r"|(?P<kept>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\*\*|//|[<>=!]=|[-+*/:^()<>=])"
    rf"|(?P<column>{_NAME})"
    r"|(?P<other>\S)"
)
_PLACEHOLDER = re.compile(r"\bv(\d+)_(?:\[(?:T\.)?(\d+)\])?")
_EXAMPLE = 'Write it as in "a + log(b) + C(c) + a:b + I(a^2)"'

Part = Variable | str  # a column or a function's value; or a sign or a number


def formula_terms(data: Data, formula: str) -> ModelTerms:
    """Return the names and values of a formula's terms, without the intercept."""
    if len(formula) > MAX_LENGTH:
        raise refused(f"is longer than the limit of {MAX_LENGTH:,} characters")
    try:
        parts = list(_outer_parts(_tokens(data, _right_side(formula, str(data.y.name)))))
        distinct = {_identity(one): one for one in parts if isinstance(one, Variable)}
        if not distinct:
            raise refused("names no column")
        _check_signs(parts)
        _check_size(parts)
        _check_terms(parts)
    except (FormulaicError, SyntaxError, RecursionError):
        raise refused(f"{formula!r} does not parse. {_EXAMPLE}") from None

    variables, notes = with_references(data, list(distinct.values()))
    places = {which: f"v{k}_" for k, which in enumerate(distinct)}
    text = " ".join(one if isinstance(one, str) else places[_identity(one)] for one in parts)
    frame = pd.DataFrame({f"v{k}_": _values(one) for k, one in enumerate(variables)})
    matrix = model_matrix(text, frame, context={}, na_action="ignore")
    if "Intercept" not in matrix:
        raise refused("must keep the intercept. For each group's mean, use `by`")

    def own_name(found: re.Match[str]) -> str:
        one = variables[int(found[1])]
        return one.name if found[2] is None else f"{one.name}={one.labels[int(found[2])]}"

    matrix = matrix.drop(columns="Intercept").astype(float)
    matrix.loc[frame.isna().any(axis=1)] = np.nan
    names = [_PLACEHOLDER.sub(own_name, name) for name in matrix]
    return ModelTerms(names, list(matrix.to_numpy().T), notes)


def _identity(one: Variable) -> object:
    """Return what all mentions of a variable share. A column can be called log(a) too."""
    return one.name, one.labels, hash(one.values.tobytes())


def _right_side(formula: str, target: str) -> str:
    """Return what follows "target ~", which may be left out."""
    sides = re.fullmatch(r"((?:`[^`]*`|[^`~])*)~(.*)", formula, re.DOTALL)
    if sides is None:
        return formula
    left = sides[1].strip().strip("`")
    if left and key(left) != key(target):
        raise refused(f"has {left!r} before the ~, but the target is {target!r}")
    return sides[2]


def _tokens(data: Data, formula: str) -> Iterator[Part]:
    """Yield the columns, and as text the signs, the numbers and each function with its bracket."""
    for token in _TOKEN.finditer(formula):
        if token["other"]:
            raise refused(f"cannot hold {token['other']!r}. Put odd column names in backticks")
        if token["kept"]:
            yield token["kept"].replace("^", "**")
        elif token["function"] in FUNCTIONS:
            yield f"{token['function']}("
        elif token["function"]:
            known = f"{', '.join(FUNCTIONS)}, C(column) and C(column, reference)"
            raise refused(f"cannot call {token['function']} so. It has {known}")
        else:
            name = column_name(
                data, "formula", (token["category"] or token["column"] or "").strip("`")
            )
            one = variable(data, "formula", name, as_categories=bool(token["category"]))
            yield against(one, _unquoted(token["reference"])) if token["reference"] else one


def _unquoted(text: str) -> str:
    return re.sub(r"""^([`"'])(.*)\1$""", r"\2", text.strip())


def _outer_parts(tokens: Iterator[Part]) -> Iterator[Part]:
    """Yield the tokens, with each call of a function replaced by its value."""
    call: list[Part] = []
    depth = 0
    for token in tokens:
        sign = token if isinstance(token, str) else ""
        if not call and sign[:-1] not in FUNCTIONS:
            yield token
            continue
        call.append(token)
        depth += sign.count("(") - sign.count(")")
        if not depth:
            yield computed(call)
            call = []
    if call:
        raise SyntaxError


def _written(parts: Sequence[Part]) -> str:
    return " ".join(one if isinstance(one, str) else one.name for one in parts).replace("**", "^")


def _check_signs(parts: list[Part]) -> None:
    """Refuse the numbers and signs that are meant as arithmetic, where they would combine terms."""
    padded = ["+", *parts, "+"]
    for at, (before, part, after) in enumerate(zip(padded, parts, padded[2:], strict=False)):
        if not isinstance(part, str):
            continue
        is_intercept = part in ("0", "1") and before in ("+", "-") and after in ("+", "-")
        if part == "**" and not (isinstance(after, str) and re.fullmatch(r"[1-9]\d?", after)):
            raise refused("has a ^ that gives no power there. Write as in I(a^0.5)")
        if part[0] in ".0123456789" and not is_intercept and before != "**":
            raise refused(
                f"has the number {part} as a term. For arithmetic, write as in I({part} * a). If "
                "it is a column's name, put it in backticks"
            )
        if part[0] in "<>=!" or part == "//":
            raise refused(
                f"has {part} among its terms. Write I({_written(parts[at - 1 : at + 2])})"
            )
        if part == "/":
            left = next((one for one in parts[at::-1] if isinstance(one, Variable)), None)
            right = next((one for one in parts[at:] if isinstance(one, Variable)), None)
            if left and right and not (left.labels or right.labels):
                raise refused(
                    f"has / between numbers, which does not divide there. Write I({left.name} / "
                    f"{right.name}) for the ratio, or {left.name} + {left.name}:{right.name}"
                )


def _check_size(parts: list[Part]) -> None:
    """Refuse a product or a power whose terms would take long just to list."""
    text = "".join(one if isinstance(one, str) else "v" for one in parts)
    text = re.sub(r"\(([^()]*)\)\*\*(\d+)", lambda found: f"({found[1]})" * int(found[2]), text)
    for product in re.split(r"[-+](?![^()]*\))", text):
        factors = re.findall(r"\([^()]*\)|\*v", product)
        if math.prod(1 + factor.count("v") for factor in factors) > _MOST_PRODUCTS:
            raise refused("has too many interactions to list")


def _terms(parts: Sequence[Part]) -> set[frozenset[int]]:
    """Return each term as the positions of its variables, so that no two mentions are the same."""
    text = " ".join(one if isinstance(one, str) else f"v{at}" for at, one in enumerate(parts))
    factors = ([str(factor) for factor in term.factors] for term in Formula(text))
    return {frozenset(int(one[1:]) for one in term) for term in factors if term != ["1"]}


def _check_terms(parts: list[Part]) -> None:
    """Refuse what the algebra of terms would drop silently: there, a·a is a, and so is a − b."""
    variables = {at: one for at, one in enumerate(parts) if isinstance(one, Variable)}
    terms = _terms(parts)
    for term in terms:
        numeric = [variables[at].name for at in sorted(term) if not variables[at].labels]
        if twice := next(filter(lambda name: numeric.count(name) > 1, numeric), None):
            raise refused(
                f"multiplies {twice} by itself, which gives no square. Write I({twice}^2)"
            )
    for at, part in enumerate(parts):
        if part == "**" and _terms([*parts[:at], "", "", *parts[at + 2 :]]) == terms:
            base = max((place for place in variables if place < at), default=min(variables))
            power = _written([variables[base], *parts[at : at + 2]]).replace(" ^ ", "^")
            raise refused(f"has a ^ that gives no power there. Write I({power})")

    def named(found: set[frozenset[int]]) -> set[frozenset[str]]:
        return {frozenset(variables[at].name for at in term) for term in found}

    mentioned = _terms(["+" if one == "-" else one for one in parts])
    if absent := sorted(":".join(sorted(term)) for term in named(mentioned) - named(terms)):
        raise refused(
            f"takes away {absent[0]}, which is none of its terms. For a difference, write as in "
            "I(a - b)"
        )


def _values(one: Variable) -> "Floats | pd.Categorical":
    if not one.labels:
        return one.values
    return pd.Categorical(one.values.astype(int), categories=range(len(one.labels)))
