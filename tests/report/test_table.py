import html
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from dragsim.report import escape
from dragsim.report.table import Column, Table

AWKWARD = st.text(alphabet="ab1 _*[]()<>&|`\\$#~!;/", min_size=1).map(str.strip).filter(bool)


@given(AWKWARD)
def test_text_survives_markdown_and_html(text):
    table = Table("title", [Column("name", [text], left=True)])
    for page in (MarkdownIt("commonmark").enable("table").render(table.markdown()), table.html()):
        (cell,) = re.findall("<td[^>]*>(.*)</td>", page)
        assert "<" not in cell
        assert html.unescape(cell) == text


def test_a_wide_table_folds_and_repeats_its_key():
    columns = [Column(f"c{i}", [f"{i}" * 12], f"group{i // 3}") for i in range(9)]
    text = Table("title", [Column("key", ["row"]), *columns]).text()
    assert max(map(len, text.splitlines())) <= 80
    assert text.count("row") == 3
    assert all(f"{i}" * 12 in text for i in range(9))


def test_control_codes_never_reach_the_terminal():
    assert Table("t", [Column("a", ["x\x1b[2J\ny"])]).text().endswith("x [2J y")


@pytest.mark.parametrize("text", ["=1+1", "+a", "-a", "@a", "\t=a"])
def test_formulas_are_defused(text):
    assert escape.spreadsheet(text) == "'" + text
