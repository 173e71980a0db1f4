r"""Lay a table out in LaTeX, within the text of the article class at 10, 11 or 12 points.

TeX is not at hand, so widths are estimated, in points of Computer Modern at 10 pt. A table tries
the text's size, then \small, then its short headers. If it is still too wide, it is folded into
several, and long text is wrapped.
"""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from dragsim.report import escape
from dragsim.report.display import Typesetting
from dragsim.report.table import Best, Column, Table, folded, groups, rows_of

_LINE = {"": 325.0, r"\small": 352.0}  # what fits a line in all three sizes of the class
_LEAST_GAP = 5.0
_USUAL_GAP = 14.0
_LEAST_WIDTH = 200.0  # for the title's sake
_WRAPPED_WIDTH = 110.0  # of a column whose text is wrapped
_BOLD = 1.15
_MOST_LINES = 32  # a longer table must be able to break across pages
_HEAD_LINES = 5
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


@dataclass(frozen=True)
class _Part:
    """Columns that fit the page's width, in a size of type."""

    title: str
    columns: Sequence[Column]
    size: str
    footnote: str = ""

    @property
    def lines(self) -> float:
        """Its height, in lines."""
        return _line_count(self.title + self.footnote, self.columns)


def with_symbols(table: Table, settings: str, symbols: str) -> Table:
    """Put the settings in a table's title, and mark the letters that stand as symbols.

    A letter does so before "=" and the like, or in a phrase such as "values of b". A method's name
    does not, and its column is told by its short header.
    """
    title = f"{table.title}. {settings}" if settings else table.title
    if not symbols:
        return replace(table, title=title)
    letter = rf"(?<![^\s(])[{symbols}]"
    in_a_phrase = (
        rf"{letter}(?= [=<>≤≥] | from \d|[₁₂]|·)|(?:(?<= of )|(?<= all )){letter}(?!\w| rule)"
    )

    def marked(text: str, pattern: str = in_a_phrase) -> str:
        found = re.sub(pattern, lambda match: escape.ITALICS[match[0]], text)
        return Best(found) if isinstance(text, Best) else found

    def own(column: Column) -> Column:
        cells = (
            [marked(cell, f"{letter}(?=[₁₂]:|·Var)") for cell in column.cells]
            if column.left
            else column.cells
        )
        return replace(
            column, header=marked(column.header, rf"(?:^|(?<=^at )){letter}(?=[₁₂]?$)"), cells=cells
        )

    return Table(
        marked(title), [one if one.short else own(one) for one in table.columns], table.keys
    )


def as_tables(tables: Sequence[Table], choices: Typesetting, footnote: str = "") -> str:
    """Return booktabs tables. With a caption they are one float, or else lead with a longtable."""
    caption = choices.caption
    is_titled = [choices.title] * len(tables)
    if caption is None and choices.label is not None:
        caption, is_titled[0] = tables[0].title, False
    parts = [
        part
        for table, titled in zip(tables, is_titled, strict=True)
        for part in _fitted(table if titled else replace(table, title=""))
    ]
    parts[-1] = replace(parts[-1], footnote=footnote)
    if caption is None:
        return "\n\n".join(map(_environment, parts))

    heading = rf"\caption{{{escape.latex(caption)}}}"
    heading += rf"\label{{{choices.label}}}" if choices.label else ""
    if sum(part.lines for part in parts) + _HEAD_LINES * (len(parts) - 1) <= _MOST_LINES:
        lines = [r"\begin{table}[htbp]", heading, *map(_environment, parts), r"\end{table}"]
        return "\n".join(lines)
    return "\n\n".join([_environment(parts[0], heading), *map(_environment, parts[1:])])


def _fitted(table: Table) -> list[_Part]:
    """Return a table as one part, or as several if it has to be folded."""
    for size, line in _LINE.items():
        if _width(table.columns) <= line:
            return [_Part(table.title, table.columns, size)]

    shortened = [replace(column, header=column.short or column.header) for column in table.columns]
    if _width(shortened) <= _LINE[r"\small"]:
        meanings = {
            f"{column.short}: {column.header}": None
            for column in table.columns
            if column.short and column.short != column.header
        }
        title = table.title and f"{table.title} ({'; '.join(meanings)})"
        return [_Part(title, shortened, r"\small")]

    wrapped = [_wrapped_if_wide(column) for column in table.columns]
    blocks = folded(wrapped, table.keys, lambda block: _width(block) <= _LINE[r"\small"])
    return [_Part(table.title, block, r"\small") for block in blocks]


def _text_width(text: str) -> float:
    parts = escape.text_and_mathematics(text)
    parts[1::2] = [re.sub(r"[${}^_]", "", re.sub(r"\\[a-zA-Z]+", "X", one)) for one in parts[1::2]]
    width = sum(
        _WIDTHS.get(character, _OTHER_WIDTH) if escape.latex_has(character) else _CODE_POINT_WIDTH
        for character in escape.with_minus_signs("".join(parts))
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

    parts = escape.text_and_mathematics(text)
    parts[::2] = [" ".join(map(word, one.split(" "))).replace(" = ", "~=~") for one in parts[::2]]
    return "".join(parts)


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


def _environment(part: _Part, caption: str = "") -> str:
    """Return a tabular, with any title in its first row; or a longtable, if long or captioned."""
    title, columns, size = part.title, part.columns, part.size
    count = len(columns)
    wanted = min(_LINE[size], max(_LEAST_WIDTH, _width(columns, _USUAL_GAP)))
    gap = max(_LEAST_GAP, (wanted - _width(columns, gap=0)) / max(count - 1, 1))

    def across(text: str, position: str) -> str:
        """Such a row takes no width of its own, which TeX would give to the last column."""
        paragraph = rf"\parbox[{position}]{{{_ems(0.96 * wanted)}}}{{\raggedright {text}}}"
        return _spanning(1, count, count, "l", rf"\makebox[0pt][l]{{{paragraph}}}") + r" \\"

    foot = [r"\bottomrule"]
    if part.footnote:
        foot.append(across(rf"\footnotesize {_breakable(part.footnote)}", "t"))
    head = [
        *([across(_breakable(title), "b")] if title else []),
        r"\toprule",
        *_headings(columns),
        " & ".join(_escaped(column, column.header) for column in columns) + r" \\",
        r"\midrule",
    ]
    body = [" & ".join(row) + r" \\" for row in rows_of(columns, _escaped, r"\textbf{{{}}}")]

    settings = rf"{size}\setlength{{\tabcolsep}}{{{_ems(gap / 2)}}}"
    alignment = "{@{}" + "".join("l" if column.left else "r" for column in columns) + "@{}}"
    if part.lines <= _MOST_LINES and not caption:
        lines = [r"\begin{tabular}" + alignment, *head, *body, *foot, r"\end{tabular}"]
        return "\n".join([r"\begin{center}" + settings, *lines, r"\end{center}"])
    on_each_page = [*head, r"\endhead", r"\bottomrule", r"\endfoot"]
    on_each_page += [*foot, r"\endlastfoot"] if part.footnote else []
    first_page = [caption + r" \\", *head, r"\endfirsthead"] if caption else []
    lines = [
        r"\begin{longtable}" + alignment,
        *first_page,
        *on_each_page,
        *body,
        r"\end{longtable}",
    ]
    if not caption:  # a longtable takes a number in any case
        lines.append(r"\addtocounter{table}{-1}")
    return "\n".join([r"\begingroup" + settings, *lines, r"\endgroup"])
