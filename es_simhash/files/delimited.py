"""CSV and TSV."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice

from es_simhash.core.records import Record
from es_simhash.errors import InputError
from es_simhash.files.decoding import BAD_BYTES, BOM, Text
from es_simhash.files.headers import (
    Row,
    find_header,
    header_error,
    looks_like_header,
    names_by_number,
    numbered_header,
    refuse_rival,
    starts_table,
    top_rows,
)
from es_simhash.files.limits import MAX_RECORD_SIZE, TOO_LARGE
from es_simhash.files.options import ReadOptions
from es_simhash.files.tables import table_records

_DELIMITERS = ",\t;|"
_BLANK_ROW = f' \r\n"{_DELIMITERS}'
# Of lines and delimiters in a row, each of which costs the parser an object.
_MAX_PIECES = 2_000_000
_NUL = "\ud800"  # stands in for NUL, which Python 3.10's parser refuses; no decoding gives it
_PREAMBLE = re.compile(r"(sep=.|```\w*)[\r\n]")  # Excel's, and Markdown's
_BAD_QUOTES = 'has a stray or unclosed quote; put the cell in quotes, and write " inside it as ""'
_ROWS_OR_CELL = (
    "opens a quote that takes in lines which look like rows; "
    "give --format tsv if they are rows, or --format csv if they are one cell"
)


def read_delimited(
    name: str, text: Text, usual_delimiter: str, options: ReadOptions
) -> Iterator[Record]:
    head = text.head
    top = _top_rows(head, options.delimiter or usual_delimiter + _DELIMITERS)
    if not (top and head.strip(_BLANK_ROW)):
        if any(line.strip(_BLANK_ROW + BOM) for _, line in text.lines()):
            raise InputError(f"{name} has no header near its top; remove the blank rows")
        return
    if options.no_header:
        delimiter, width = _likeliest_shape(head, top)
        rows = _rows_from(2 if _PREAMBLE.match(head) else 1, text, delimiter, options.format)
        yield from table_records(name, numbered_header(name, width, options), rows, options)
    elif header := find_header(top, options):
        refuse_rival(name, header, top, options)
        rows = _rows_from(header.number, text, top[header], options.format)
        yield from table_records(name, next(rows).cells, rows, options)
    else:
        remedy = ". Or check --delimiter; if each line is a text, give --format text"
        raise header_error(name, top, options, remedy)


def looks_like_table(head: str, options: ReadOptions) -> bool:
    """Whether the options say so, or it starts with a header, be its fields right or not."""
    if options.delimiter or names_by_number(options):
        return True
    top = _top_rows(head, _DELIMITERS)
    if header := find_header(top, options):
        below = [row for row in top if top[row] == top[header] and row.number > header.number]
        # Further down, a line of prose such as "Images, text" has no cells below it.
        has_cells = 2 * sum(len(row.cells) > 1 for row in below) > len(below)
        if header.number == 1 or (looks_like_header(header) and has_cells):
            return True
    for delimiter in _DELIMITERS:
        rows = [row for row in top if top[row] == delimiter][:5]
        # Short sentences have commas too, but with a space after them.
        is_prose = head.lstrip().partition(delimiter)[2].startswith(" ")
        if rows and not is_prose and starts_table(rows[0], rows[1:], delimiter, options):
            return True
    return False


def _likeliest_shape(head: str, top: dict[Row, str]) -> tuple[str, int]:
    """For a table with no header: its delimiter, and how many cells most of its rows have."""
    scores = {}
    for delimiter in dict.fromkeys(top.values()):
        widths = [len(row.cells) for row in top if top[row] == delimiter]
        cut = sorted(width for width in widths if width > 1)
        width = max(cut, key=cut.count) if 2 * len(cut) >= len(widths) else 1
        is_prose = head.count(delimiter) == head.count(f"{delimiter} ")
        scores[delimiter, width] = (width > 1, widths.count(width) / len(widths), not is_prose)
    return max(scores, key=lambda shape: scores[shape])


def _rows_from(first: int, text: Text, delimiter: str, format: str | None) -> Iterator[Row]:
    top = list(islice(io.StringIO(text.head, newline=""), first - 1, first + 3))
    lines = islice(text.lines(), first - 1, None)
    return _rows(lines, delimiter, _is_padded(top, delimiter), format)


def _is_padded(lines: list[str], delimiter: str) -> bool:
    """Whether a space after a delimiter is the file's style, as in `id, text`, and not content."""
    spaced = [line.partition(delimiter)[2].startswith(" ") for line in lines]
    return delimiter + ' "' in lines[0] or (spaced[0] and any(spaced[1:] or spaced))


def _top_rows(head: str, delimiters: str) -> dict[Row, str]:
    """The first rows as each delimiter would cut them, and the delimiter that gave each."""
    return {
        row: delimiter
        for delimiter in dict.fromkeys(delimiters)
        for row in top_rows(
            _rows(enumerate(io.StringIO(head, newline=""), 1), delimiter, padded=True)
        )
    }


def _rows(
    lines: Iterator[tuple[int, str]], delimiter: str, padded: bool, format: str | None = None
) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_SIZE))
    feed = _Feed(lines, delimiter)
    reader = csv.reader(feed, delimiter=delimiter, skipinitialspace=padded, strict=True)
    while True:
        feed.start_row()
        try:
            cells = next(reader)
            is_in_doubt = delimiter == "\t" and _are_whole_rows(feed.row, len(cells))
            if is_in_doubt and format == "tsv":
                raise csv.Error
        except StopIteration:
            return
        except _RowTooLargeError:
            yield Row(feed.keep_first_line()[0], error=TOO_LARGE)
        except csv.Error:
            number, line = feed.keep_first_line()
            if delimiter == "\t":  # much TSV is written without quoting, so quotes are just text
                yield _checked_row(number, line.rstrip("\r\n").split("\t"))
            else:
                yield Row(number, error=_BAD_QUOTES)
        else:
            row = _checked_row(feed.row[0][0], cells)
            yield Row(row.number, error=_ROWS_OR_CELL) if is_in_doubt and format != "csv" else row


def _are_whole_rows(lines: list[tuple[int, str]], width: int) -> bool:
    """Whether a quoted cell of several lines could as well be rows that happen to hold quotes."""
    tabs = (line.count("\t") for _, line in lines if line.strip())
    return len(lines) > 1 and width > 1 and all(count == width - 1 for count in tabs)


def _checked_row(number: int, cells: list[str]) -> Row:
    cells = [cell.replace(_NUL, "\0") for cell in cells]
    try:
        "".join(cells).encode()
    except UnicodeError:
        return Row(number, error=BAD_BYTES)
    return Row(number, cells)


class _RowTooLargeError(Exception):
    pass


class _Feed(Iterator[str]):
    """Lines for the CSV parser. Those that an unclosed quote swallowed can be read again."""

    def __init__(self, lines: Iterator[tuple[int, str]], delimiter: str) -> None:
        self._lines = lines
        self._delimiter = delimiter
        self._again: deque[tuple[int, str]] = deque()
        self.start_row()

    def start_row(self) -> None:
        self.row: list[tuple[int, str]] = []
        self._size = self._pieces = 0

    def __next__(self) -> str:
        if self.row and len(self._again) > 1:
            # These lines were inside a quote that failed. Following another through them would
            # fail at the same place, and take quadratic time.
            raise csv.Error
        number, line = self._again.popleft() if self._again else next(self._lines)
        self.row.append((number, line))
        self._size += len(line)
        self._pieces += 1 + line.count(self._delimiter)
        if self._size > MAX_RECORD_SIZE or self._pieces > _MAX_PIECES:
            raise _RowTooLargeError
        return (line.removeprefix(BOM) if len(self.row) == 1 else line).replace("\0", _NUL)

    def keep_first_line(self) -> tuple[int, str]:
        """End the row after its first line, and return that."""
        self._again.extendleft(reversed(self.row[1:]))
        return self.row[0]
