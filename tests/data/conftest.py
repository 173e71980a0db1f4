from pathlib import Path

import pytest

from dragsim.learn import read_data


@pytest.fixture
def read_lines():
    """Write lines to a file, and read it with the target y."""

    def read(lines, **options):
        Path("rows.csv").write_text("\n".join(lines) + "\n", encoding="utf-8")
        return read_data("rows.csv", options.pop("target", "y"), **options)

    return read


@pytest.fixture
def read_column(read_lines):
    """Read a file whose column c holds these cells. Only its last row is unlabelled."""

    def read(cells, separator=",", **options):
        rows = [(f"{i * 3 % 17}.25", cell, f"{i * 7 % 23}.5") for i, cell in enumerate(cells)]
        rows = [("x", "c", "y"), *rows, ("99.5", cells[0], "")]
        return read_lines([separator.join(row) for row in rows], **options)

    return read
