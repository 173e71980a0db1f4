"""The output formats. Each takes a view and its notes, which the command line may reword."""

import csv
import io
import json
import math
import textwrap
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from dragsim.report import escape, latex
from dragsim.report.table import paragraph
from dragsim.report.view import Caveat, View
from dragsim.runtime.errors import InputValueError

JSON_FORMAT_VERSION = 1


def jsonable(value: Any) -> Any:
    """Convert to what strict JSON holds: NumPy values to Python's, NaN and infinity to None."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): jsonable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [jsonable(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None
    return value


def as_text(view: View[Any], notes: Sequence[str]) -> str:
    """Return tables and notes for a terminal."""
    parts = [table.text() for table in view.tables(compact=True)]
    if notes:
        parts.append("\n".join(map(paragraph, notes)))
    if code := view.code():
        parts.append(textwrap.indent(code, "    "))
    return "\n\n".join(parts) + "\n"


def _rows(view: View[Any], written: Callable[[Any], Any]) -> list[dict[str, Any]]:
    """Return the tidy rows. A value that names its row, and would be left empty, is `written`."""
    records = view.all_records()
    rows: list[dict[str, Any]] = jsonable(records)
    for key in view.key_columns():
        for row, record in zip(rows, records, strict=True):
            if row[key] is None:
                row[key] = written(record[key])
    return rows


def _csv_cell(value: Any) -> Any:
    return escape.spreadsheet(value) if isinstance(value, str) else value


def as_csv(view: View[Any], notes: Sequence[str]) -> str:
    """Return the tidy rows. CSV has no place for the notes."""
    records = _rows(view, lambda value: "None" if value is None else value)
    header = records[0] if records else ()
    buffer = io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(map(_csv_cell, header))
    writer.writerows(map(_csv_cell, record.values()) for record in records)
    return buffer.getvalue()


def as_json(view: View[Any], notes: Sequence[str]) -> str:
    """Return the versions, the summary, the notes and the tidy rows."""
    document = {
        "format_version": JSON_FORMAT_VERSION,
        "version": view.result.version,
        **view.summary(),
        **({"assumed": view.assumed} if view.assumed else {}),
        "notes": notes,
        "rows": _rows(view, lambda value: None if value is None else str(value)),
    }
    return json.dumps(jsonable(document), indent=1, allow_nan=False, default=str) + "\n"


def as_markdown(view: View[Any], notes: Sequence[str]) -> str:
    """Return whole tables, followed by the notes."""
    parts = [table.markdown() for table in view.tables(compact=False)]
    parts += map(escape.markdown, notes)
    if code := view.code():
        parts.append(f"```python\n{code}\n```")
    return "\n\n".join(parts) + "\n"


def as_latex(view: View[Any], notes: Sequence[str]) -> str:
    """Return whole tables, each with its settings, over the caveats. Other notes are comments."""
    choices = view.display.latex
    tables = view.tables(compact=False)
    if choices.table is not None:
        if choices.table > len(tables):
            titles = [
                f"{k}, {textwrap.shorten(one.title, 45, placeholder='…')}"
                for k, one in enumerate(tables, 1)
            ]
            message = (
                f"table must be one of this result's, not {choices.table}: {'; '.join(titles[:9])}"
            )
            raise InputValueError("table", message)
        tables = [tables[choices.table - 1]]
    settings = view.settings_line()
    tables = [latex.with_symbols(one, settings, view.symbols) for one in tables]
    with escape.mathematics(view.display.math):
        caveats = " ".join(note for note in notes if isinstance(note, Caveat))
        text = latex.as_tables(tables, choices, caveats)
    lines = [r"% Needs \usepackage{booktabs,longtable}."]
    if escape.UNKNOWN_CHARACTER in text:
        lines.append(r"% With a font that has every character, define this to give #2.")
        lines.append(rf"\providecommand{{{escape.UNKNOWN_CHARACTER}}}[2]{{[U+#1]}}")
    comments = [f"% {escape.latex(note)}" for note in notes if not isinstance(note, Caveat)]
    return "\n".join([*lines, text, *comments]) + "\n"


def as_html(view: View[Any], notes: Sequence[str]) -> str:
    """Return tables and notes for a notebook."""
    parts = [table.html() for table in view.tables(compact=True)]
    parts += [f"<p>{escape.html(note)}</p>" for note in notes]
    if code := view.code():
        parts.append("<pre>" + "\n".join(map(escape.html, code.splitlines())) + "</pre>")
    return "".join(parts)


FORMATS = {
    "table": as_text,
    "csv": as_csv,
    "json": as_json,
    "markdown": as_markdown,
    "latex": as_latex,
}
