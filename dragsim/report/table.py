"""A table for people to read, laid out as text, Markdown, LaTeX or HTML."""

import html
import itertools
import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from dragsim.report import escape

WIDTH = 80


class Best(str):
    """A cell to emphasise: bold, or starred in plain text."""

    __slots__ = ()


def paragraph(text: str) -> str:
    """Wrap a sentence or two to the terminal's width, with a hanging indent."""
    glued = re.sub(" ([<>=±≤≥]) ", "\0\\1\0", escape.plain(text))  # keeps "b < 2" on one line
    wrapped = textwrap.fill(
        glued,
        WIDTH,
        subsequent_indent="  ",
        break_long_words=False,
        break_on_hyphens=False,
    )
    return wrapped.replace("\0", " ")


@dataclass(frozen=True)
class Column:
    """Formatted cells under a header. Neighbours with the same `group` share a heading."""

    header: str
    cells: Sequence[str]
    group: str = ""
    left: bool = False


@dataclass(frozen=True)
class Table:
    """Titled columns. The first `keys` identify a row, and repeat if the table is folded."""

    title: str
    columns: Sequence[Column]
    keys: int = 1

    def text(self) -> str:
        """Lay out for a terminal. Groups that do not fit in 80 columns go below the others."""
        keys = list(self.columns[: self.keys])
        blocks: list[list[Column]] = [[]]
        for group in _groups(self.columns[self.keys :]):
            too_wide = _width(_grid(keys + blocks[-1] + group, gap=1)) > WIDTH
            if blocks[-1] and too_wide:
                blocks.append([])
            blocks[-1] += group
        grids = []
        for block in blocks:
            lines = _grid(keys + block, gap=2)
            if _width(lines) > WIDTH:
                lines = _grid(keys + block, gap=1)
            grids.append("\n".join(lines))
        return paragraph(self.title) + "\n" + "\n\n".join(grids)

    def markdown(self) -> str:
        """Lay out as a GitHub-flavoured Markdown table."""
        rows = [
            [escape.markdown(f"{c.group} {c.header}".strip()) for c in self.columns],
            [":--" if column.left else "--:" for column in self.columns],
            *self._rows(escape.markdown, "**{}**"),
        ]
        lines = [f"| {' | '.join(row)} |" for row in rows]
        return "\n".join([escape.markdown(self.title), "", *lines])

    def latex(self) -> str:
        """Lay out as a booktabs tabular, with the title as a comment."""
        alignment = "".join("l" if column.left else "r" for column in self.columns)
        lines = [f"% {escape.latex(self.title)}", rf"\begin{{tabular}}{{{alignment}}}", r"\toprule"]
        if any(column.group for column in self.columns):
            lines += _latex_headings(self.columns)
        lines += [" & ".join(escape.latex(c.header) for c in self.columns) + r" \\", r"\midrule"]
        lines += [" & ".join(row) + r" \\" for row in self._rows(escape.latex, r"\textbf{{{}}}")]
        return "\n".join([*lines, r"\bottomrule", r"\end{tabular}"])

    def html(self) -> str:
        """Lay out for a notebook."""
        spans = "".join(
            f'<th colspan="{len(group)}" style="text-align:center">'
            f"{html.escape(group[0].group)}</th>"
            for group in _groups(self.columns)
        )
        headers = "".join(f"<th>{html.escape(column.header)}</th>" for column in self.columns)
        body = "".join(
            f"<tr><td>{'</td><td>'.join(row)}</td></tr>"
            for row in self._rows(html.escape, "<b>{}</b>")
        )
        return (
            f"<table><caption>{html.escape(self.title)}</caption>"
            f"<thead><tr>{spans}</tr><tr>{headers}</tr></thead><tbody>{body}</tbody></table>"
        )

    def _rows(self, escaped: Callable[[str], str], bold: str) -> list[list[str]]:
        """Return the escaped cells, row by row, with the best ones in the `bold` template."""

        def shown(cell: str) -> str:
            return bold.format(escaped(cell)) if isinstance(cell, Best) else escaped(cell)

        rows = zip(*(column.cells for column in self.columns), strict=True)
        return [[shown(cell) for cell in row] for row in rows]


def _latex_headings(columns: Sequence[Column]) -> list[str]:
    """Return the row of shared headings, and the short rules under them."""
    spans = []
    rules = []
    first = 1
    for group in _groups(columns):
        heading = escape.latex(group[0].group)
        last = first + len(group) - 1
        spans.append(rf"\multicolumn{{{len(group)}}}{{c}}{{{heading}}}")
        if heading:
            rules.append(rf"\cmidrule(lr){{{first}-{last}}}")
        first = last + 1
    return [" & ".join(spans) + r" \\", " ".join(rules)]


def _groups(columns: Sequence[Column]) -> list[list[Column]]:
    """Split into runs that share a heading; a column without one stands alone."""
    runs: list[list[Column]] = []
    for heading, run in itertools.groupby(columns, lambda column: column.group):
        members = list(run)
        runs += [members] if heading else [[column] for column in members]
    return runs


def _width(lines: Sequence[str]) -> int:
    from rich.cells import cell_len

    return max(map(cell_len, lines))


def _padded(column: Column) -> list[str]:
    """Return the header and the cells at one width."""
    has_stars = any(isinstance(cell, Best) for cell in column.cells)
    blank = " " if has_stars else ""
    texts = [
        escape.plain(cell) + ("*" if isinstance(cell, Best) else blank)
        for cell in (column.header, *column.cells)
    ]
    width = _width(texts)
    padded = []
    for text in texts:
        spaces = " " * (width - _width([text]))
        padded.append(text + spaces if column.left else spaces + text)
    return padded


def _grid(columns: Sequence[Column], *, gap: int) -> list[str]:
    """Return the lines of a table, with `gap` spaces between the columns of one group."""
    parts = []
    for group in _groups(columns):
        rows = [(" " * gap).join(row) for row in zip(*map(_padded, group), strict=True)]
        heading = escape.plain(group[0].group)
        width = _width([heading, rows[0]])
        indent = " " * (width - _width(rows[:1]))
        header, *body = (indent + row for row in rows)
        parts.append([heading.center(width), header, "─" * width, *body])
    lines = ["  ".join(row).rstrip() for row in zip(*parts, strict=True)]
    return lines if lines[0] else lines[1:]
