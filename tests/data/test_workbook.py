import datetime
import zipfile

import openpyxl
import pytest

from dragsim.learn import read_data


def read(change=None, rewrite=None, **options):
    """Read a workbook of 8 rows, after changing its sheet or the XML of its parts."""
    book = openpyxl.Workbook()
    book.active.append(["dose", "x", "y"])
    for i in range(8):
        book.active.append([2.5 * (i // 4), i * 3 % 7 + 0.125, None if i % 2 else i + 0.5])
    if change:
        change(book.active)
    book.save("first.xlsx")
    with zipfile.ZipFile("first.xlsx") as old, zipfile.ZipFile("rows.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, (rewrite or str)(old.read(name).decode()))
    return read_data("rows.xlsx", "y", **options)


def setting(**cells):
    def change(sheet):
        for place, value in cells.items():
            sheet[place] = value

    return change


def test_merged_cells_hold_for_all_their_rows():
    data = read(lambda sheet: [sheet.merge_cells(cells) for cells in ("A2:A5", "A6:A9")])
    assert data.X["dose"].tolist() == data.X_unlabeled["dose"].tolist() == [0, 0, 2.5, 2.5]


def test_a_merged_title_is_no_header():
    def change(sheet):
        sheet.insert_rows(1)
        sheet["A1"] = "y"
        sheet.merge_cells("A1:C1")

    assert read(change).X.equals(read().X)


def test_a_colour_far_away_is_nothing_and_a_value_there_is_refused():
    def colour(sheet):
        sheet["XFD1"].fill = openpyxl.styles.PatternFill("solid", fgColor="FF0000")

    assert read(colour).X.equals(read().X)
    with pytest.raises(ValueError, match="16,384 columns"):
        read(setting(XFD900000=1))


def test_a_formula_needs_its_saved_value_only_if_its_column_is_used():
    with pytest.raises(ValueError, match=r"row 4, column 'y'.*is a formula"):
        read(setting(C4="=B4*2"))
    assert list(read(setting(A4="=B4*2"), ignore="dose").X) == ["x"]
    saved = read(
        setting(C4="=B4*2"),
        lambda xml: xml.replace("</f><v />", "</f><v>7</v>").replace("</f><v></v>", "</f><v>7</v>"),
    )
    assert saved.y.tolist() == [0.5, 7, 4.5, 6.5]


@pytest.mark.parametrize("error", ["#DIV/0!", "#SPILL!"])
def test_excels_errors_are_gaps_with_a_note(error):
    data = read(setting(B2="#DIV/0!"), lambda xml: xml.replace("#DIV/0!", error))
    assert data.frame["x"].isna().tolist() == [True, False, False, False]
    assert "Took as missing" in " ".join(data.notes)


def test_strict_ooxml():
    def strict(xml):
        old, new = "http://schemas.openxmlformats.org/", "http://purl.oclc.org/ooxml/"
        xml = xml.replace(f"{old}spreadsheetml/2006/", f"{new}spreadsheetml/")
        return xml.replace(f"{old}officeDocument/2006/rel", f"{new}officeDocument/rel")

    assert read(rewrite=strict).X.equals(read().X)


def test_times_and_durations_are_hours():
    cells = {f"A{row}": datetime.time(row, 30) for row in range(2, 10)}
    data = read(setting(**cells | {"A4": datetime.timedelta(hours=30)}))
    assert data.X["dose"].tolist() == [2.5, 30, 6.5, 8.5]
