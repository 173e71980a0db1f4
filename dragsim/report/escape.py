"""Keep text as text in each output format."""

import re

# Symbol: (LaTeX, ASCII). These are the non-ASCII characters that dragsim itself prints.
_SYMBOLS = {
    "ρ": (r"$\rho$", "rho"),
    "α": (r"$\alpha$", "alpha"),
    "β": (r"$\beta$", "beta"),
    "λ": (r"$\lambda$", "lambda"),
    "²": ("$^2$", "^2"),
    "₁": ("$_1$", "1"),
    "₂": ("$_2$", "2"),
    "±": (r"$\pm$", "+-"),
    "≤": (r"$\le$", "<="),
    "≥": (r"$\ge$", ">="),
    "∞": (r"$\infty$", "inf"),
    "−": ("$-$", "-"),
    "×": (r"$\times$", "x"),
    "─": ("--", "-"),
    "…": (r"\ldots{}", "..."),
}
_LATEX = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        **{character: "{" + character + "}" for character in "[]*"},  # \\ would read these
        **{symbol: latex for symbol, (latex, _) in _SYMBOLS.items()},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": "$<$",
        ">": "$>$",
        "|": r"\textbar{}",
    }
)
_ASCII = str.maketrans({symbol: spelled for symbol, (_, spelled) in _SYMBOLS.items()})
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_CONTROL_IN_A_CELL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# "<" is inert before a space, and "_" between two letters or digits.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$&#]|<(?! )|^>|(?<![^\W_])_|_(?![^\W_])")


def plain(text: str) -> str:
    """Replace line breaks and terminal control codes by a space."""
    return _CONTROL.sub(" ", text)


def latex(text: str) -> str:
    """Escape for LaTeX's text mode."""
    return re.sub(r"(?<![\w.])-(?=\d)", "−", plain(text)).translate(_LATEX)


def markdown(text: str) -> str:
    """Escape for Markdown, table cells included."""
    return _MARKDOWN.sub(r"\\\g<0>", plain(text))


def spreadsheet(text: str) -> str:
    """Take out terminal control codes, and put an apostrophe before what would run as a formula."""
    text = _CONTROL_IN_A_CELL.sub(" ", text)
    return "'" + text if text.lstrip().startswith(("=", "+", "-", "@")) else text


def plot_label(text: str) -> str:
    """Stop matplotlib from reading text between dollar signs as mathematics."""
    return plain(text).replace("$", r"\$")


def for_encoding(text: str, encoding: str) -> str:
    """Spell out the symbols if a stream with this encoding cannot take the text."""
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return text
