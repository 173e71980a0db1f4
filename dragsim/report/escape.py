"""Keep text as text in each output format."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from html import escape as html_escape

from dragsim.runtime.errors import InputValueError

# Symbol: (LaTeX, ASCII). These are the non-ASCII characters that dragsim itself prints.
_SYMBOLS = {
    "ρ": (r"$\rho$", "rho"),
    "τ": (r"$\tau$", "tau"),
    "√": (r"$\surd$", "sqrt "),
    "·": (r"$\cdot$", "*"),
    "′": ("$'$", "'"),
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
    "─": ("-", "-"),
    "…": (r"\ldots{}", "..."),
}
# A title's own symbols are marked for LaTeX by Unicode's italic letters.
ITALICS = {
    letter: unicodedata.lookup(
        f"MATHEMATICAL ITALIC {'SMALL' if letter.islower() else 'CAPITAL'} {letter}"
    )
    for letter in "bcnxNV"
}
_RUNS = ("=", "+", "-", "@")  # a spreadsheet takes text that begins so for a formula
_POWER_OF_N = re.compile(r"√n\b|\bn\^(\(\d+/\d+\)|[-+]?\d+\.\d+)", re.ASCII)  # a rate
_BETWEEN_DOLLARS = re.compile(r"(\$[^$]+\$)")
_has_mathematics = ContextVar("has_mathematics", default=False)


def _greek_name(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1]
    return name.lower() if letter.islower() else name.capitalize()


_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    **{character: "{" + character + "}" for character in "[]*`"},  # \\ or a ligature reads these
    **{symbol: latex for symbol, (latex, _) in _SYMBOLS.items()},
    **{italic: f"${letter}$" for letter, italic in ITALICS.items()},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": "$<$",
    ">": "$>$",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    **{letter: rf"$\{_greek_name(letter)}$" for letter in "αβγδεζηθικμνξπστυφχψωΓΔΘΞΠΣΦΨΩ"},
}
# What pdfLaTeX sets from UTF-8 with no package: these, and ASCII letters under these accents.
_LATEX_LETTERS = "ßæÆøØœŒłŁı–—‘’“”°µ³£€§\u00a0"
_ACCENTS = {
    "\u0300": "`",
    "\u0301": "'",
    "\u0302": "^",
    "\u0303": "~",
    "\u0304": "=",
    "\u0306": "u",
    "\u0307": ".",
    "\u0308": '"',
    "\u030a": "r",
    "\u030b": "H",
    "\u030c": "v",
    "\u0327": "c",
}
UNKNOWN_CHARACTER = r"\dragsimchar"  # takes the code point and the character
_ASCII = str.maketrans({symbol: spelled for symbol, (_, spelled) in _SYMBOLS.items()})
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]+")
_CONTROL_IN_A_CELL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")
# "<" is inert before a space, and "_" between two letters or digits.
_MARKDOWN = re.compile(r"[\\`*\[\]|~$&#]|<(?! )|^>|(?<![^\W_])_|_(?![^\W_])")


def plain(text: str) -> str:
    """Replace line breaks and terminal control codes by a space."""
    return _CONTROL.sub(" ", text)


def with_minus_signs(text: str) -> str:
    """Replace the hyphen of each negative number by a minus sign."""
    return re.sub(r"(?<![\w.])-(?=\d)", "−", text)


def _in_latex(character: str) -> str | None:
    """Return what sets a character in plain pdfLaTeX, if anything does."""
    if character in _LATEX:
        return _LATEX[character]
    if character.isascii() or character in _LATEX_LETTERS:
        return character
    parts = re.fullmatch("([A-Za-z])(.)", unicodedata.normalize("NFD", character))
    if parts and parts[2] in _ACCENTS:
        return f"\\{_ACCENTS[parts[2]]}{{{parts[1]}}}"
    return None


def latex_has(character: str) -> bool:
    """Tell whether plain pdfLaTeX can set a character. The others stand as their code points."""
    return _in_latex(character) is not None


@contextmanager
def mathematics(wanted: bool) -> Iterator[None]:
    """Within this block, let what stands between two dollar signs be mathematics, if wanted."""
    token = _has_mathematics.set(wanted)
    try:
        yield
    finally:
        _has_mathematics.reset(token)


def text_and_mathematics(text: str) -> list[str]:
    """Split into text and mathematics in turn. Unless that was asked for, all of it is text."""
    return _BETWEEN_DOLLARS.split(plain(text)) if _has_mathematics.get() else [plain(text)]


def latex(text: str) -> str:
    """Escape for LaTeX's text mode."""
    parts = text_and_mathematics(text)
    parts[::2] = map(_latex_text, parts[::2])
    return "".join(parts)


def _latex_text(text: str) -> str:
    if power := _POWER_OF_N.search(text):
        formula = r"\sqrt{n}" if power[0] == "√n" else f"n^{{{power[0][2:].strip('()')}}}"
        before, after = map(_latex_text, (text[: power.start()], text[power.end() :]))
        return f"{before}${formula}${after}"
    text = with_minus_signs(unicodedata.normalize("NFC", text))
    escaped = "".join(
        _in_latex(one) or f"{UNKNOWN_CHARACTER}{{{ord(one):04X}}}{{{one}}}" for one in text
    )
    escaped = re.sub(r"(?<=\$[A-Za-z])\$\$(?=_)", "", escaped)  # a symbol with its subscript
    return re.sub("-(?=-)", "-{}", escaped)  # two hyphens are not a dash


def html(text: str) -> str:
    """Escape for HTML, which has no place for control codes either."""
    return html_escape(plain(text))


def markdown(text: str) -> str:
    """Escape for Markdown, table cells included."""
    return _MARKDOWN.sub(r"\\\g<0>", plain(text))


def spreadsheet(text: str) -> str:
    """Take out terminal control codes, and put an apostrophe before what would run as a formula."""
    text = _CONTROL_IN_A_CELL.sub(" ", text)
    return "'" + text if text.lstrip().startswith(_RUNS) else text


def unescaped(cell: str) -> str:
    """Take away the apostrophe that `spreadsheet` adds."""
    return cell[1:].lstrip() if cell[:1] == "'" and cell[1:].lstrip().startswith(_RUNS) else cell


def plot_label(text: str) -> str:
    """Stop matplotlib from reading text between dollar signs as mathematics, unless it is."""
    parts = text_and_mathematics(text)
    parts[::2] = [part.replace("$", r"\$") for part in parts[::2]]
    for formula in parts[1::2]:
        from matplotlib.mathtext import MathTextParser

        try:
            MathTextParser("path").parse(formula)
        except ValueError:
            raise InputValueError("math", f"math: matplotlib cannot set {formula}") from None
    return "".join(parts)


def legend_label(text: str) -> str:
    """Do the same for a legend, which would leave out a label that begins with an underscore."""
    return re.sub("^_", " _", plot_label(text))


def for_encoding(text: str, encoding: str) -> str:
    """Spell out the symbols if a stream with this encoding cannot take the text."""
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return text
