"""Random tables in random dialects come back as they were written, or are refused by name."""

import csv
import datetime
import io
import itertools
import math

import numpy as np
import pytest
from hypothesis import event, example, given, settings
from hypothesis import strategies as st

from dragsim import InputError
from dragsim.data.files.delimited import DelimitedText
from dragsim.data.values.columns import ColumnReader
from dragsim.learn import read_data

DATE_FORMS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d%b%Y", "%B %d, %Y", "%d-%b-%y"]
WORDS = ["oak", "Élm, red", 'the "tall" ash', "fir; or|pine", "two\nlines", "yew €"]
EPOCH = datetime.date(1970, 1, 1)

rows = st.tuples(
    st.none() | st.integers(-(10**9), 10**9).map(lambda value: value / 1000),
    st.sampled_from(WORDS),
    st.dates(datetime.date(1975, 1, 1), datetime.date(2020, 1, 1)),
)
CHOICES = {
    "delimiter": ",;\t|",
    "quoting": [csv.QUOTE_MINIMAL, csv.QUOTE_ALL],
    "lineterminator": ["\n", "\r\n"],
    "marks": [(".", ""), (",", ""), (".", ","), (",", "."), (",", " ")],
    "date_form": DATE_FORMS,
    "encoding": ["utf-8", "utf-8-sig", "utf-16", "cp1252"],
    "gap": ["", "NA", "?", "#N/A"],
}
dialects = st.fixed_dictionaries({key: st.sampled_from(one) for key, one in CHOICES.items()})


def with_every_pair_of_choices(test):
    """Add 49 examples. As 7 is prime, any two of the i + k·j take all pairs of values modulo 7."""
    sizes = [None, 1234.567, -987654.321, 0.001, 12.0, 1e6]
    days = [datetime.date(1975 + 9 * k, 2 * k + 1, 5 * k + 1) for k in range(6)]
    table = list(zip(sizes, WORDS, days, strict=True))
    for i, j in itertools.product(range(7), repeat=2):
        dialect = {
            key: values[(i + k * j) % 7 % len(values)]
            for k, (key, values) in enumerate(CHOICES.items())
        }
        test = example(table=table, dialect=dialect)(test)
    return test


@with_every_pair_of_choices
@given(table=st.lists(rows, min_size=6, max_size=25), dialect=dialects)
def test_a_table_comes_back(tmp_path_factory, table, dialect):
    dialect = dict(dialect)
    marks, date_form, encoding, gap = map(dialect.pop, ("marks", "date_form", "encoding", "gap"))
    table = [(0.5, "oak", datetime.date(1999, 1, 2)), (-7.25, WORDS[1], EPOCH), *table]

    def spelled(number):
        if number is None:
            return gap
        return f"{number:_}".replace(".", marks[0]).replace("_", marks[1])

    text = io.StringIO()
    writer = csv.writer(text, **dialect)
    writer.writerow(["size", "tree", "planted", "y"])
    for index, (size, tree, day) in enumerate(table):
        y = 1000.125 * index if index < len(table) - 1 else None
        writer.writerow([spelled(size), tree, day.strftime(date_form), spelled(y)])
    path = tmp_path_factory.mktemp("dialect") / "table.csv"
    path.write_bytes(text.getvalue().encode(encoding))

    try:
        data = read_data(path, "y")
    except InputError as error:
        refusal = str(error)
    else:
        refusal = None
    if refusal:
        event("refused")
        assert "`dates=" in refusal
        assert all(day.day <= 12 for _, _, day in table)
        return
    sizes, trees, days = zip(*table, strict=True)
    found = (
        data.frame.iloc[:, :3].values.tolist() + data.frame_unlabeled.iloc[:, :3].values.tolist()
    )
    np.testing.assert_array_equal(
        [row[0] for row in found], [math.nan if s is None else s for s in sizes]
    )
    assert [row[1] for row in found] == [" ".join(tree.split()) for tree in trees]
    assert [row[2].date() for row in found] == list(days)
    assert data.y.tolist() == [1000.125 * index for index in range(len(table) - 1)]


@settings(max_examples=300)
@given(st.text('ay01,;"\t\n\r .-/:%$(eTmar', max_size=60))
def test_nothing_but_our_own_error_escapes(tmp_path_factory, noise):
    path = tmp_path_factory.mktemp("noise") / "table.csv"
    path.write_text(f"a,y\n1,2\n3,4\n{noise}\n5,\n", newline="")
    try:
        data = read_data(path, "y")
    except InputError:
        return
    assert np.isfinite(data.X).all(axis=None)


ODD_LINES = [
    "",
    ",,,",
    "a,code,kind,y",
    "1.5,7,oak",
    "1.5,7,oak,2,9",
    '1.5,7,"oak\nelm",2',
    '1.5,007,"oak, elm",2',
    "NA,7,oak,2",
    "nan,7,oak,2",
    " 1.5 ,7, oak ,2",
    "0.1234567890123456789,1e400,oak,2",
    "Total,7,,2",
    "# remark,,,",
    '1.5,7,"oak,2',
    '1.5,7,5" oak,6",2',
    '1.5,7, "oak, elm",2',
    '1.5,7,"oak\n1,2,3,4",2',
    '"","",  ,',
    "1_0,7,oak,2",
    "inf,7,oak,2",
    "1e,7,oak,2",
    "True,7,oak,2",
    "١٢,7,oak,?",
]


@pytest.mark.parametrize("options", [{}, {"categorical": "code"}, {"decimal": "comma"}])
@pytest.mark.parametrize("odd", ODD_LINES)
def test_an_odd_line_is_read_as_if_every_line_and_cell_were_looked_at(
    read_lines, monkeypatch, odd, options
):
    values = np.random.default_rng(0).normal(size=250).tolist()
    lines = [
        f"{a},{i % 9}.{i % 2}0,{'oe'[i % 2]},{i if i % 3 else ''}" for i, a in enumerate(values)
    ]

    def outcome():
        try:
            data = read_lines(
                ["A title", "a,code,kind,y", *lines[:240], odd, *lines[240:]], **options
            )
        except InputError as error:
            return str(error).partition(": ")[0]  # the place
        return [data.frame.to_csv(), data.frame_unlabeled.to_csv(), data.X.to_csv(), data.notes]

    at_once = outcome()
    monkeypatch.setattr(DelimitedText, "irregular", lambda self, first, *_: self.starts(first))
    monkeypatch.setattr(ColumnReader, "_ready_numbers", lambda *_: None)
    assert at_once == outcome()
