import datetime
import gzip
import re
import zipfile
from pathlib import Path

import openpyxl
import pytest
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH

from es_simhash.errors import InputError, UsageError
from tests.files.reading import fields, read, texts


@pytest.fixture
def workbook(save):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save("a.xlsx")
        return book

    return workbook


def test_title_blank_rows_and_side_notes(workbook):
    workbook(News=[["Export"], [], ["ID", " Text"], ["007", "a\nb"], [], [8.0, "c", None, "note"]])
    assert [(record.origin, record.fields) for record in read("a.xlsx")] == [
        ("a.xlsx:4", {"id": "007", "text": "a\nb"}),
        ("a.xlsx:6", {"id": 8, "text": "c", "column_4": "note"}),
    ]


def test_cells_read_as_they_are_shown(workbook):
    book = workbook(News=[["id", "text", "at"], [7, "a_x000D_b", datetime.datetime(2024, 3, 1, 9)]])
    book["News"]["A2"].number_format = "000"
    book.save("a.xlsx")
    assert fields("a.xlsx") == [{"id": "007", "text": "a\rb", "at": "2024-03-01T09:00:00"}]


def test_a_row_of_data_is_not_the_header(workbook):
    workbook(Chat=[["id", "kind", "body"], [1, "text", "Snow"], [2, "text", "Rain"]])
    with pytest.raises(UsageError, match="its fields are 'id', 'kind', 'body'"):
        read("a.xlsx")


@pytest.mark.parametrize(("epoch", "shift"), [(WINDOWS_EPOCH, 0), (MAC_EPOCH, 1462)])
def test_day_numbers_in_the_time_field_are_days(workbook, epoch, shift):
    times = [45292 - shift, 45316.75 - shift, 1_700_000_000, 20240301, 2024, None]
    book = workbook(News=[["text", "At", "views"], *(["a", time, 45292] for time in times)])
    book.epoch = epoch
    book.save("a.xlsx")
    records = read("a.xlsx", fields=["text", "at"], time_field="at")
    days = ["2024-01-01T00:00:00", "2024-01-25T18:00:00"]
    assert [r.fields["at"] for r in records] == [*days, 1_700_000_000, 20240301, "2024", None]
    assert records[0].fields["views"] == 45292
    assert records[0].original["At"] == times[0]


def test_the_sheet_with_the_fields_is_found(workbook, save):
    workbook(Notes=[["Read me"]], News=[["text"], ["a"]])
    assert texts("a.xlsx") == ["a"]
    assert texts(save("packed", gzip.compress(Path("a.xlsx").read_bytes()))) == ["a"]
    with pytest.raises(UsageError, match="no field 'body'"):
        read("a.xlsx", fields=["body"])


def test_several_tables_need_the_option(workbook):
    workbook(May=[["text"], ["a"]], June=[["text"], ["b"]])
    assert texts("a.xlsx", sheet="june") == ["b"]
    with pytest.raises(UsageError, match="--sheet 'May' or 'June'"):
        read("a.xlsx")
    with pytest.raises(UsageError, match=r"no sheet 'July'.*'June'"):
        read("a.xlsx", sheet="July")


def test_damaged_workbook(workbook, save):
    workbook(News=[["text"], ["a"]])
    with pytest.raises(InputError, match="cannot be read as an xlsx workbook"):
        read(save("cut.xlsx", Path("a.xlsx").read_bytes()[:900]))


def test_zip_bomb(workbook):
    workbook(News=[["text"], ["a"]])
    with zipfile.ZipFile("a.xlsx", "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", b" " * (33 << 20))
    with pytest.raises(InputError, match="compression bomb"):
        read("a.xlsx")


def test_a_strict_workbook_is_refused_with_the_way_to_save_it(workbook):
    workbook(News=[["text"], ["a"]])
    with zipfile.ZipFile("a.xlsx") as usual, zipfile.ZipFile("strict.xlsx", "w") as strict:
        for name in usual.namelist():
            namespace = rb"schemas.openxmlformats.org/(spreadsheetml|officeDocument)/2006"
            strict.writestr(name, re.sub(namespace, rb"purl.oclc.org/ooxml/\1", usual.read(name)))
    with pytest.raises(InputError, match=r"Strict Open XML; save it as .Excel Workbook"):
        read("strict.xlsx")


def test_rows_on_a_hidden_sheet_do_not_pass_for_an_empty_workbook(workbook):
    book = workbook(News=[["text"], ["a"]])
    book["News"].sheet_state = "hidden"
    book.save("a.xlsx")
    with pytest.raises(UsageError, match="hidden sheets; give --sheet 'News'"):
        read("a.xlsx")
    assert texts("a.xlsx", sheet="News") == ["a"]


def test_without_a_header_columns_go_by_number(workbook):
    workbook(News=[[7, "Snow"], [8, "Rain", "late"]])
    assert fields("a.xlsx", fields=["column_2"], no_header=True) == [
        {"column_1": 7, "column_2": "Snow"},
        {"column_1": 8, "column_2": "Rain", "column_3": "late"},
    ]
    with pytest.raises(UsageError, match="--no-header"):
        read("a.xlsx")
