"""A formula means what a statistician means by it, or is refused with the spelling that works."""

import unicodedata

import numpy as np
import pandas as pd
import pytest
from hypothesis import event, given, settings
from hypothesis import strategies as st

from dragsim import InputError
from dragsim.data.gathering import gathered
from dragsim.inference.terms.formula import formula_terms
from dragsim.learn import infer, read_data

RNG = np.random.default_rng(0)
ROWS = pd.DataFrame({"a": RNG.normal(size=120), "b": RNG.uniform(1, 3, 120)}).round(2)
ROWS["k"] = RNG.choice([1, 2, 10], 120)
ROWS["y"] = (ROWS["a"] + 2 * (ROWS["k"] == 1) + RNG.normal(size=120))[:60]
DATA = gathered(ROWS[["a", "b", "k"]], ROWS["y"], None)
a, b, k = ROWS[["a", "b", "k"]].to_numpy().T


def read(rows):
    rows.to_csv("rows.csv", index=False)
    return read_data("rows.csv", "y")


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("I(k == 1)", {"I(k == 1)": k == 1}),
        ("I((a > 0) + (b > 2))", {"I((a > 0) + (b > 2))": 1 * (a > 0) + (b > 2)}),
        ("I(-(a>0))", {"I(-(a > 0))": -1 * (a > 0)}),
        ("I(0 < a <= 1)", {"I(0 < a <= 1)": (a > 0) & (a <= 1)}),
        ("I(k != 2) + I(-a^2)", {"I(k != 2)": k != 2, "I(-a ** 2)": -(a**2)}),
        ("(a + b)^2", {"a": a, "b": b, "a:b": a * b}),
        ("1 + a*b - b", {"a": a, "a:b": a * b}),
        ("C(k)/a - C(k)", {f"k={code}:a": a * (k == code) for code in (1, 2, 10)}),
    ],
)
def test_terms_have_their_usual_meaning(formula, expected):
    terms = formula_terms(DATA, formula)
    assert terms.names == list(expected)
    np.testing.assert_allclose(terms.columns, list(expected.values()))


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("I(C(k) == 1)", r"categories of k.*I\(k == 1\)"),
        ("log(C(k) + 1)", "categories of k"),
        ("a + a^2", r"Write I\(a\^2\)"),
        ("log(b)^3", r"Write I\(log\(b\)\^3\)"),
        ("(a:b)^2", r"Write I\("),
        ("b^0.5", r"I\(a\^0.5\)"),
        ("a*a", r"Write I\(a\^2\)"),
        ("(a + b):a", r"Write I\(a\^2\)"),
        ("2:a", r"number 2.*I\(2 \* a\)"),
        ("a*1", "number 1"),
        ("a + 2020", "backticks"),
        ("a/b", r"Write I\(a / b\) for the ratio"),
        ("a - b", r"takes away b.*I\(a - b\)"),
        ("a > 0", r"Write I\(a > 0\)"),
        ("I(log(a) > 0)", "undefined in"),
        ("I(9^9^9^9 * a)", "infinite or undefined"),
        ("I(2)", "names no column"),
        ("I(a = 1)", "does not parse"),
        ("I((a)(b))", "does not parse"),
        ("`a`(b)", "does not parse"),
        ("a + ``", "an empty name"),
        ("(a + b + k)^40", "too many interactions"),
        ("I(" * 500 + "a" + ")" * 500, "does not parse"),
    ],
    ids=lambda text: text[:20],
)
def test_what_would_mean_something_else_is_refused(formula, message):
    with pytest.raises(InputError, match=message):
        formula_terms(DATA, formula)


BINARY = {
    "+": np.add,
    "-": np.subtract,
    "*": np.multiply,
    "/": np.divide,
    "^": np.power,
    ">": np.greater,
    "==": np.equal,
}
UNARY = {"log": np.log, "exp": np.exp, "sqrt": np.sqrt, "abs": np.abs, "-": np.negative}
LEAVES = [("a", a), ("b", b), ("k", k), ("C(k)", k), ("2", 2.0 + 0 * a), ("0.5", 0.5 + 0 * a)]


def combined(inner):
    def binary(sign, left, right):
        return f"({left[0]} {sign} {right[0]})", 1.0 * BINARY[sign](left[1], right[1])

    def unary(name, one):
        return f"({name}({one[0]}))", UNARY[name](one[1])

    return st.builds(binary, st.sampled_from(list(BINARY)), inner, inner) | st.builds(
        unary, st.sampled_from(list(UNARY)), inner
    )


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@settings(max_examples=400)
@given(st.recursive(st.sampled_from(LEAVES), combined, max_leaves=5), st.booleans())
def test_a_random_formula_is_numpys_arithmetic_or_is_refused(expression, inside_i):
    text, values = expression
    try:
        terms = formula_terms(DATA, f"I({text})" if inside_i else text)
    except InputError:
        event("refused")
        can_be_undefined = any(sign in text for sign in ("log", "sqrt", "exp", "/", "^"))
        assert not inside_i or "C(k)" in text or can_be_undefined or np.ptp(values) == 0
        return
    if inside_i:
        np.testing.assert_allclose(terms.columns, [values], rtol=1e-12)
    else:  # the model that the signs make has the value that they would compute
        design = np.column_stack([np.ones(len(a)), *terms.columns])
        if "^" not in text and "/" not in text and "-" not in text:
            fitted = design @ np.linalg.lstsq(design, values)[0]
            np.testing.assert_allclose(fitted, values, atol=1e-6 * np.abs(values).max())


@pytest.mark.parametrize("name", ["dure\u0301e", "durée", "कीमत", "ราคา", "µ²", "a·b"])
@pytest.mark.parametrize("form", ["NFC", "NFD"])
def test_any_name_works_in_either_normal_form(name, form):
    rows = ROWS.rename(columns={"a": name})
    typed = unicodedata.normalize(form, name)
    expected = infer(DATA, terms="a + log(b)")["a"].plain.estimate
    for data in (read(rows), gathered(rows.drop(columns="y"), rows["y"], None)):
        assert infer(data, terms=f"{typed} + log(b)")[typed].plain.estimate == pytest.approx(
            expected
        )


def test_an_empty_term_is_named():
    with pytest.raises(InputError, match=r"terms has an empty name\. The columns are a, b, k"):
        infer(DATA, terms=["a", ""])


@pytest.mark.parametrize(
    "codes",
    [
        ["1.1", "1.10", "1.2"],
        ["01", "1", "002"],
        ["12345678901234567890", "12345678901234567891", "12345678901234567892"],
    ],
)
def test_codes_keep_their_text(codes):
    data = read(ROWS.assign(k=codes * 40))
    means = infer(data, by="k")
    assert sorted(one.group for one in means) == sorted(codes)
    assert means[codes[1]].plain.estimate == pytest.approx(ROWS["y"][1:60:3].mean())
    assert len(infer(data, terms="C(k)").estimates) == 3


def test_long_codes_in_a_frame_stay_apart():
    X = ROWS[["a"]].assign(k=[10**18, 10**18 + 1] * 60)
    assert [one.group for one in infer(X, ROWS["y"], by="k")] == [f"{10**18}", f"{10**18 + 1}"]


def test_one_number_is_one_code():
    means = infer(read(ROWS.assign(k=["1", "1.0", "-0.0", "0", "07", "2.50"] * 20)), by="k")
    assert [one.group for one in means] == ["0", "1", "2.50", "07"]
    assert means["07"] is means["mean: k=07"]


@pytest.mark.parametrize("gaps", [False, True])
def test_a_reference_needs_a_labelled_row(gaps):
    rows = ROWS.copy()
    rows.loc[[100, 101], "k"] = 0
    if gaps:
        rows.loc[:5, ["k", "a"]] = 0, np.nan
    result = infer(read(rows), terms="a + C(k)")
    known = rows.dropna()
    design = np.c_[known["a"], known["k"] == 2, known["k"] == 10, np.ones(len(known))]
    assert [one.name for one in result] == ["a", "k=2", "k=10", "(intercept)"]
    assert [one.plain.estimate for one in result] == pytest.approx(
        np.linalg.lstsq(design, known["y"])[0]
    )
    assert "k has the reference '1', as '0' has no labelled row" in str(result)


def test_terms_that_no_labelled_row_tells_apart_are_named():
    with pytest.raises(InputError, match="cannot be told apart in the labelled rows: c"):
        infer(read(ROWS.assign(c=np.where(ROWS.index < 100, 5, 7))), terms=["c"])
