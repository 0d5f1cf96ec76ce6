"""What CSV, xlsx and Parquet share: finding the header, and making records of the rows."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count, islice
from typing import Any

from es_simhash.core.records import Record
from es_simhash.errors import InputError, UsageError
from es_simhash.files.fields import missing_field
from es_simhash.files.limits import MAX_RECORD_SIZE, TOO_LARGE
from es_simhash.files.options import ReadOptions

_HEADER_SEARCH_ROWS = 50

Cells = Sequence[Any]


@dataclass(slots=True, eq=False)
class Row:
    number: int
    cells: Cells = ()
    error: str | None = None


class Columns:
    """The names of a table's columns, as the file has them and as they were asked for."""

    def __init__(self, name: str, header: Cells, options: ReadOptions) -> None:
        titles = ["" if cell is None else str(cell) for cell in header]
        self._titles = _distinct(titles)
        self._unnamed = {self._titles[at] for at, title in enumerate(titles) if _is_blank(title)}
        self._asked: dict[str, int] = {}
        for field in (*options.optional_fields, *options.fields):
            places = [at for at, title in enumerate(titles) if title == field] or [
                at for at, title in enumerate(titles) if _key(title) == _key(field)
            ]
            if len(places) > 1:
                raise InputError(f"{name} has {len(places)} columns named {field!r}; rename one")
            if places:
                self._asked[field] = places[0]
        self._renamed = {self._titles[at]: field for field, at in self._asked.items()}

    def record(self, cells: Cells, origin: str) -> Record:
        """The record of a row. Its `original` has the same values under the file's own names."""
        if sum(len(cell) for cell in cells if isinstance(cell, str | bytes)) > MAX_RECORD_SIZE:
            return Record({}, origin, TOO_LARGE)
        original = {
            title: cell
            for title, cell in zip(self._titles, cells, strict=False)
            if title not in self._unnamed or not _is_blank(cell)
        }
        fields = {self._renamed.get(title, title): cell for title, cell in original.items()}
        for field, at in self._asked.items():
            # An empty cell is how a table says that a record has no id, time or scope.
            fields[field] = None if at >= len(cells) or _is_blank(cells[at]) else cells[at]
        return Record(fields, origin, None, original)


def table_records(
    name: str, header: Cells, rows: Iterator[Row], options: ReadOptions
) -> Iterator[Record]:
    """The records of the rows below a header."""
    columns = Columns(name, header, options)
    width = len(header)
    for row in rows:
        origin = f"{name}:{row.number}"
        if row.error:
            yield Record({}, origin, row.error)
        elif not all(map(_is_blank, row.cells[width:])):
            problem = f"has {len(row.cells)} cells, but the header has {width}"
            yield Record({}, origin, f"{problem}; quote the text, or check --delimiter")
        elif not all(map(_is_blank, row.cells)) and (width == 1 or row.cells != header):
            yield columns.record(row.cells, origin)  # the header recurs where files were joined


def top_rows(rows: Iterable[Row]) -> list[Row]:
    """The rows among which the header is sought."""
    return list(islice((row for row in rows if row.error or _names(row)), _HEADER_SEARCH_ROWS))


def find_header(top: Iterable[Row], options: ReadOptions) -> Row | None:
    """The first row that names all the fields. Those above it are titles or notes."""
    return min(
        (row for row in top if not _lacking(row.cells, options.fields)),
        # A title can be the bare name of a field; the real header then names the id as well.
        key=lambda row: (len(_lacking(row.cells, options.optional_fields)), row.number),
        default=None,
    )


def no_header(
    name: str, top: Iterable[Row], options: ReadOptions, other_remedy: str = ""
) -> UsageError:
    """The error for a table without a header, listing the row that is most like one."""
    wanted = (*options.fields, *options.optional_fields)
    likeliest = max(top, key=lambda row: (-len(_lacking(row.cells, wanted)), len(_names(row))))
    missing = _lacking(likeliest.cells, options.fields)
    return missing_field(name, missing, _names(likeliest), other_remedy)


def looks_like_header(row: Row) -> bool:
    names = _names(row)
    return len(names) > 1 and all(len(name) <= 30 and len(name.split()) <= 3 for name in names)


def _is_blank(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and (not cell or cell.isspace()))


def _names(row: Row) -> list[str]:
    return [str(cell).strip() for cell in row.cells if not _is_blank(cell)]


def _lacking(cells: Cells, fields: Sequence[str]) -> list[str]:
    keys = {_key(str(cell)) for cell in cells if cell is not None}
    return [field for field in fields if _key(field) not in keys]


def _key(name: str) -> str:
    return " ".join(name.split()).casefold()


def _distinct(titles: Sequence[str]) -> list[str]:
    """A name of its own for each column: blank and repeated titles get the column's number."""
    taken = set(titles)
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        if _is_blank(title) or title in names:
            stem = title.strip() or "column"
            title = next(name for n in count(number) if (name := f"{stem}_{n}") not in taken)
            taken.add(title)
        names[title] = None
    return list(names)
