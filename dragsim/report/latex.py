r"""Lay a table out in LaTeX, within the text of the article class at 10, 11 or 12 points.

TeX is not at hand, so widths are estimated, in points of Computer Modern at 10 pt. A table tries
the text's size, then \small, then its short headers. If it is still too wide, it is folded into
several, and long text is wrapped.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dragsim.report import escape
from dragsim.report.table import Best, Column, Table, folded, groups, rows_of

_LINE = {"": 325.0, r"\small": 352.0}  # what fits a line in all three sizes of the class
_LEAST_GAP = 5.0
_USUAL_GAP = 14.0
_LEAST_WIDTH = 200.0  # for the title's sake
_WRAPPED_WIDTH = 110.0  # of a column whose text is wrapped
_BOLD = 1.15
_MOST_LINES = 32  # a longer table must be able to break across pages
_WIDTHS = {
    **dict.fromkeys("il.,:;'![]|", 2.8),
    **dict.fromkeys(" -fj", 3.4),
    **dict.fromkeys("()rstI", 4.0),
    **dict.fromkeys("0123456789acegoz/*", 5.0),
    **dict.fromkeys("bdhknpquvxyS", 5.6),
    **dict.fromkeys("mw%", 8.4),
    **dict.fromkeys("MW∞…—", 10.3),
}
_AS_ZEROS = str.maketrans("123456789", "0" * 9)
_OTHER_WIDTH = 7.9
_CODE_POINT_WIDTH = 55.0


@dataclass(frozen=True)
class _Wrapped(Column):
    """A column of fixed width, in which text breaks across lines."""


def as_tables(table: Table, settings: str) -> str:
    """Return one booktabs table, or several if it has to be folded. Each is headed by its title."""
    title = f"{table.title}. {settings}" if settings else table.title
    for size, line in _LINE.items():
        if _width(table.columns) <= line:
            return _environment(title, table.columns, size)

    shortened = [replace(column, header=column.short or column.header) for column in table.columns]
    if _width(shortened) <= _LINE[r"\small"]:
        meanings = {
            f"{column.short}: {column.header}": None
            for column in table.columns
            if column.short and column.short != column.header
        }
        return _environment(f"{title} ({'; '.join(meanings)})", shortened, r"\small")

    wrapped = [_wrapped_if_wide(column) for column in table.columns]
    blocks = folded(wrapped, table.keys, lambda block: _width(block) <= _LINE[r"\small"])
    return "\n\n".join(_environment(title, block, r"\small") for block in blocks)


def _text_width(text: str) -> float:
    width = sum(
        _WIDTHS.get(character, _OTHER_WIDTH) if escape.latex_has(character) else _CODE_POINT_WIDTH
        for character in escape.with_minus_signs(text)
    )
    return width * _BOLD if isinstance(text, Best) else width


def _column_width(column: Column) -> float:
    if isinstance(column, _Wrapped):
        return _WRAPPED_WIDTH
    # All digits are equally wide, so a column of numbers has only a few shapes to measure.
    shapes = {(type(cell), cell.translate(_AS_ZEROS)) for cell in (column.header, *column.cells)}
    return max(_text_width(kind(shape)) for kind, shape in shapes)


def _width(columns: Sequence[Column], gap: float = _LEAST_GAP) -> float:
    """Return the width of some columns, with `gap` between them."""
    total = -gap
    for group in groups(columns):
        members = sum(map(_column_width, group)) + gap * (len(group) - 1)
        total += max(members, _text_width(group[0].group)) + gap
    return total


def _wrapped_if_wide(column: Column) -> Column:
    return _Wrapped(**vars(column)) if _column_width(column) > _WRAPPED_WIDTH else column


def _breakable(text: str) -> str:
    """Escape text, and let a long word break anywhere."""

    def word(letters: str) -> str:
        if _text_width(letters) < 0.8 * _WRAPPED_WIDTH:
            return escape.latex(letters)
        return r"\allowbreak{}".join(map(escape.latex, escape.with_minus_signs(letters)))

    return " ".join(map(word, escape.plain(text).split(" "))).replace(" = ", "~=~")


def _ems(points: float) -> str:
    """Write an estimated length so that it scales with the font."""
    return f"{math.floor(10 * points) / 100:g}em"


def _escaped(column: Column, text: str) -> str:
    if not isinstance(column, _Wrapped):
        return escape.latex(text)
    ragged = r"\raggedright" if column.left else r"\raggedleft"
    return rf"\parbox[t]{{{_ems(_WRAPPED_WIDTH)}}}{{{ragged} {_breakable(text)}\strut}}"


def _line_count(title: str, columns: Sequence[Column]) -> float:
    lines_in_a_row = max(
        math.ceil(1.5 * _text_width(cell) / _WRAPPED_WIDTH) if isinstance(column, _Wrapped) else 1
        for column in columns
        for cell in (column.header, *column.cells)
    )
    return len(columns[0].cells) * lines_in_a_row + _text_width(title) / 150


def _spanning(first: int, last: int, count: int, alignment: str, text: str) -> str:
    """Return a cell over some of `count` columns. The table has no margin at its sides."""
    left = "@{}" if first == 1 else ""
    right = "@{}" if last == count else ""
    return rf"\multicolumn{{{last - first + 1}}}{{{left}{alignment}{right}}}{{{text}}}"


def _headings(columns: Sequence[Column]) -> list[str]:
    """Return the row of shared headings, and the short rules under them."""
    spans = []
    rules = []
    first = 1
    for group in groups(columns):
        heading = escape.latex(group[0].group)
        last = first + len(group) - 1
        spans.append(_spanning(first, last, len(columns), "c", heading))
        if heading:
            right = r"r{\tabcolsep}" if last < len(columns) else ""
            rules.append(rf"\cmidrule(l{{\tabcolsep}}{right}){{{first}-{last}}}")
        first = last + 1
    return [" & ".join(spans) + r" \\", " ".join(rules)] if rules else []


def _environment(title: str, columns: Sequence[Column], size: str) -> str:
    """Return a tabular, or a longtable, with its title in its first row."""
    count = len(columns)
    wanted = min(_LINE[size], max(_LEAST_WIDTH, _width(columns, _USUAL_GAP)))
    gap = max(_LEAST_GAP, (wanted - _width(columns, gap=0)) / max(count - 1, 1))
    # The title takes no width of its own, which TeX would give to the last column.
    paragraph = rf"\parbox[b]{{{_ems(0.96 * wanted)}}}{{\raggedright {_breakable(title)}}}"
    head = [
        _spanning(1, count, count, "l", rf"\makebox[0pt][l]{{{paragraph}}}") + r" \\",
        r"\toprule",
        *_headings(columns),
        " & ".join(_escaped(column, column.header) for column in columns) + r" \\",
        r"\midrule",
    ]
    body = [" & ".join(row) + r" \\" for row in rows_of(columns, _escaped, r"\textbf{{{}}}")]

    settings = rf"{size}\setlength{{\tabcolsep}}{{{_ems(gap / 2)}}}"
    alignment = "{@{}" + "".join("l" if column.left else "r" for column in columns) + "@{}}"
    if _line_count(title, columns) <= _MOST_LINES:
        lines = [r"\begin{tabular}" + alignment, *head, *body, r"\bottomrule", r"\end{tabular}"]
        return "\n".join([r"\begin{center}" + settings, *lines, r"\end{center}"])
    on_each_page = [*head, r"\endhead", r"\bottomrule", r"\endfoot"]
    lines = [r"\begin{longtable}" + alignment, *on_each_page, *body, r"\end{longtable}"]
    return "\n".join([r"\begingroup" + settings, *lines, r"\endgroup"])
