"""What CSV, xlsx and Parquet share: making records of the rows below a header."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from es_simhash.core.records import Record
from es_simhash.errors import InputError
from es_simhash.files.headers import Cells, Row, is_blank, key
from es_simhash.files.limits import MAX_RECORD_SIZE, TOO_LARGE
from es_simhash.files.options import ReadOptions

_SERVER_ONLY = ("_ignored", "_type")
"""Kibana exports these beside `_id`, and a server refuses a document that has them."""


class BareRow(dict[str, Any]):
    """A row of a table that has no header, and so is written back without one."""


class Columns:
    """The names of a table's columns, as the file has them and as they were asked for."""

    def __init__(self, name: str, header: Cells, options: ReadOptions) -> None:
        titles = ["" if cell is None else str(cell) for cell in header]
        self._titles = _distinct(titles)
        self._unnamed = {self._titles[at] for at, title in enumerate(titles) if is_blank(title)}
        self._asked: dict[str, int] = {}
        for field in (*options.optional_fields, *options.fields):
            places = [at for at, title in enumerate(titles) if title == field] or [
                at for at, title in enumerate(titles) if key(title) == key(field)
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
            if title not in self._unnamed or not is_blank(cell)
        }
        fields = {self._renamed.get(title, title): cell for title, cell in original.items()}
        for field, at in self._asked.items():
            # An empty cell is how a table says that a record has no id, time or scope.
            fields[field] = None if at >= len(cells) or is_blank(cells[at]) else cells[at]
        for name in _SERVER_ONLY if fields.get("_id") else ():
            fields.pop(name, None)
        return Record(fields, origin, None, original, is_listed=True)


def table_records(
    name: str, header: Cells, rows: Iterator[Row], options: ReadOptions
) -> Iterator[Record]:
    """The records of the rows below a header."""
    columns = Columns(name, header, options)
    width = len(header)
    # The header recurs where files were joined, and a fence ends a table copied from Markdown.
    not_records = (header, ["```"])
    model = "usual row" if options.no_header else "header"
    for row in rows:
        origin = f"{name}:{row.number}"
        if row.error:
            yield Record({}, origin, row.error)
        elif not all(map(is_blank, row.cells[width:])):
            problem = f"has {len(row.cells)} cells, but the {model} has {width}"
            yield Record({}, origin, f"{problem}; quote the text, or check --delimiter")
        elif not all(map(is_blank, row.cells)) and (width == 1 or row.cells not in not_records):
            record = columns.record(row.cells, origin)
            if options.no_header and isinstance(record.original, dict):
                record.original = BareRow(record.original)
            yield record


def _distinct(titles: Sequence[str]) -> list[str]:
    """A name of its own for each column: blank and repeated titles get the column's number."""
    taken = set(titles)
    names: dict[str, None] = {}
    for number, title in enumerate(titles, 1):
        if is_blank(title) or title in names:
            stem = title.strip() or "column"
            title = next(name for n in count(number) if (name := f"{stem}_{n}") not in taken)
            taken.add(title)
        names[title] = None
    return list(names)
