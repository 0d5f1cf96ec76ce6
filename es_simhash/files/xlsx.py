"""Excel workbooks."""

import datetime
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any

import openpyxl
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape

from es_simhash.core.records import Record
from es_simhash.errors import InputError, UsageError
from es_simhash.files.headers import (
    Row,
    find_header,
    header_error,
    numbered_header,
    refuse_rival,
    top_rows,
)
from es_simhash.files.limits import MIB, check_expansion
from es_simhash.files.options import ReadOptions
from es_simhash.files.source import Source, library_errors
from es_simhash.files.tables import table_records

# openpyxl streams the rows, but holds the workbook's distinct texts in memory.
_MAX_UNPACKED_SIZE = 2048 * MIB
_LAST_ROW = 1 << 20
_SPARE_COLUMNS = 256
_DAY_NUMBERS = (10_000, 100_000)  # the years 1927 to 2173
_ZERO_PADDED = re.compile("00+")


def read_xlsx(source: Source, options: ReadOptions) -> Iterator[Record]:
    name = source.name
    with source.seekable() as file, library_errors(name, "an xlsx workbook"):
        _check_size(name, file)
        # It warns of the styles and extensions that saving would lose, but we only read.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        workbook = openpyxl.load_workbook(file, read_only=True, data_only=True)
        with closing(workbook):
            if found := _find_table(name, _sheets(name, workbook, options.sheet), options):
                sheet, header = found
                rows = _rows(sheet, first=header.number + 1)
                # A note to the right of the table is no sign of a broken row, as it is in CSV.
                titles = [*header.cells, *[None] * _SPARE_COLUMNS]
                for record in table_records(name, titles, rows, options):
                    source.report_progress()
                    if (field := options.time_field) and field in record.fields:
                        time = _time(record.fields[field], workbook.epoch)
                        record.fields = {**record.fields, field: time}
                    yield record


def _check_size(name: str, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file) as archive:  # which never unpacks more than a member declares
        members = archive.infolist()
    remedy = "save it as CSV"
    for member in members:
        check_expansion(name, packed=member.compress_size, unpacked=member.file_size, remedy=remedy)
    if sum(member.file_size for member in members) > _MAX_UNPACKED_SIZE:
        limit = _MAX_UNPACKED_SIZE // MIB
        raise InputError(f"{name} unpacks to over the limit of {limit} MiB; {remedy}")


def _sheets(name: str, workbook: openpyxl.Workbook, wanted: str | None) -> list[Any]:
    """The sheets in which to look for the table."""
    if not workbook.worksheets:  # openpyxl passes over those of a Strict workbook
        raise InputError(
            f"{name} has no sheet that can be read, as happens with Strict Open XML; "
            'save it as "Excel Workbook (.xlsx)", or as CSV'
        )
    if wanted is None:
        visible = [sheet for sheet in workbook.worksheets if sheet.sheet_state == "visible"]
        hidden = [sheet for sheet in workbook.worksheets if sheet not in visible]
        if any(top_rows(_rows(s)) for s in hidden) and not any(top_rows(_rows(s)) for s in visible):
            raise UsageError(
                f"{name} has rows only on hidden sheets; give --sheet {_titles(hidden)}"
            )
        return visible
    for sheet in workbook.worksheets:
        if sheet.title.strip().casefold() == wanted.strip().casefold():
            return [sheet]
    raise UsageError(f"{name} has no sheet {wanted!r}; give --sheet {_titles(workbook.worksheets)}")


def _find_table(name: str, sheets: list[Any], options: ReadOptions) -> tuple[Any, Row] | None:
    """The one sheet that has the fields, and its header. None if every sheet is empty."""
    tops = [top_rows(_rows(sheet)) for sheet in sheets]
    numbered = None
    if options.no_header and any(tops):
        width = max(len(row.cells) for top in tops for row in top)
        numbered = Row(0, numbered_header(name, width, options))
    tables = {
        sheet: header
        for sheet, top in zip(sheets, tops, strict=True)
        if top and (header := numbered or find_header(top, options))
    }
    if len(tables) > 1:
        raise UsageError(f"{name} has several tables; give --sheet {_titles(list(tables))}")
    if not tables and any(tops):
        raise header_error(name, [row for top in tops for row in top], options)
    for sheet, header in tables.items():
        refuse_rival(name, header, tops[sheets.index(sheet)], options)
        return sheet, header
    return None


def _titles(sheets: list[Any]) -> str:
    return " or ".join(repr(sheet.title) for sheet in sheets)


def _rows(sheet: Any, first: int = 1) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    for number, cells in zip(range(first, _LAST_ROW + 1), sheet.iter_rows(first), strict=False):
        yield Row(number, [_value(cell) for cell in cells])


def _time(value: Any, epoch: datetime.datetime) -> Any:
    """A date whose cell has lost its format is a count of days, which must not pass for seconds."""
    if type(value) not in (int, float) or value >= 10**7:  # such as 20260301, or seconds
        return value
    if _DAY_NUMBERS[0] <= value < _DAY_NUMBERS[1]:
        return from_excel(value, epoch).isoformat()
    return str(value)  # to be read or refused as it is in CSV


def _value(cell: Any) -> Any:
    """What the user sees in a cell, as a JSON value."""
    value = cell.value
    if isinstance(value, str):
        return unescape(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return str(value)
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if type(value) is int and _ZERO_PADDED.fullmatch(cell.number_format):
        return str(value).zfill(len(cell.number_format))
    return value
