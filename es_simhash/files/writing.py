"""Records written back as they came, in the format that the file's name asks for."""

import codecs
import csv
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from copy import copy
from dataclasses import dataclass
from functools import partial
from itertools import chain, repeat
from pathlib import Path
from typing import Any, BinaryIO

from es_simhash.core.jsontext import dumps
from es_simhash.core.records import Record
from es_simhash.errors import UsageError
from es_simhash.files.atomic import atomic_output, write_errors
from es_simhash.files.cells import Rows, cell_text
from es_simhash.files.formats import format_by_name
from es_simhash.files.tables import BareRow

_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
_NUMBER = re.compile(r"[+-]?\d+(\.\d+)?([eE][+-]?\d+)?")


@dataclass(frozen=True, slots=True)
class Writer:
    write: Callable[[Record], None]


@contextmanager
def open_writer(
    path: str | Path, *, inputs: Sequence[str | Path] = (), raw_cells: bool = False
) -> Iterator[Writer]:
    """Write records to `path`, which appears only if the block ends without an error.

    In CSV and TSV, a cell that a spreadsheet would run as a formula gets a leading apostrophe,
    unless `raw_cells` is set.
    """
    with ExitStack() as stack:
        file = stack.enter_context(atomic_output(path, inputs=inputs))
        if str(path).lower().endswith(".gz"):
            file = stack.enter_context(_gzipped(file))
        format = format_by_name(str(path))
        if format == "jsonl":
            yield Writer(lambda record: file.writelines([_json_lines(record), b"\n"]))
        elif format == "json":
            separators = chain([b"\n"], repeat(b",\n"))
            file.write(b"[")
            yield Writer(lambda record: file.writelines([next(separators), _json_line(record)]))
            file.write(b"\n]\n")
        elif format in ("csv", "tsv"):
            delimiter = "," if format == "csv" else "\t"
            yield from _table_writer(path, partial(_write_csv, file, delimiter, raw_cells))
        elif format == "parquet":
            from es_simhash.files.parquet import write_parquet

            yield from _table_writer(path, partial(write_parquet, file))
        else:
            raise UsageError(
                f"cannot tell what to write to {path}; "
                "end its name in .jsonl, .json, .csv, .tsv or .parquet"
            )


def with_field(record: Record, name: str, value: Any) -> Record:
    """The record with one more field. Its name gains underscores until it replaces none."""
    row = copy(record.original) if isinstance(record.original, dict) else dict(record.fields)
    while name in row:
        name = f"_{name}"
    row[name] = value
    if isinstance(line := record.original, bytes) and len(row) > 1:
        # Spliced in, so that the rest stays as it came.
        return Record(row, original=b"%b,%b" % (line.rstrip()[:-1], dumps({name: value})[1:]))
    return Record(row, original=row)


def _gzipped(file: BinaryIO) -> BinaryIO:
    from zlib_ng.gzip_ng import GzipFile

    # No name or time in the header, so that equal records give equal files.
    return GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0)  # type: ignore[no-untyped-call, return-value]


def _table_writer(
    path: str | Path, write_table: Callable[[Sequence[str], Rows], None]
) -> Iterator[Writer]:
    columns: dict[str, None] = {}

    def write(record: Record) -> None:
        row = _row(record)
        columns.update(dict.fromkeys(row))
        rows.append(row)

    # Beside the output, because the system's temporary folder may be held in memory.
    with Rows(beside=path) as rows:
        yield Writer(write)
        with write_errors(path):
            write_table(list(columns), rows)


def _write_csv(
    file: BinaryIO, delimiter: str, raw_cells: bool, columns: Sequence[str], rows: Rows
) -> None:
    if not columns:
        return
    text = cell_text if raw_cells else _inert_text
    if not raw_cells:
        file.write(codecs.BOM_UTF8)  # without it, Excel garbles everything but ASCII
    # Python 3.10 writes NUL only if there is an escape character. No cell can hold this one.
    writer = csv.writer(codecs.getwriter("utf-8")(file), delimiter=delimiter, escapechar="\ud800")
    if not all(isinstance(row, BareRow) for row in rows):
        writer.writerow(map(text, columns))
    writer.writerows([text(row.get(column)) for column in columns] for row in rows)


def _inert_text(value: Any) -> str:
    text = cell_text(value)
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _row(record: Record) -> Mapping[str, Any]:
    return record.original if isinstance(record.original, dict) else dict(record.fields)


def _json_lines(record: Record) -> bytes:
    if isinstance(record.original, tuple):  # a bulk action and its document
        return b"\n".join(map(_one_line, record.original))
    return _json_line(record)


def _json_line(record: Record) -> bytes:
    return _one_line(record.original) if isinstance(record.original, bytes) else dumps(_row(record))


def _one_line(text: bytes) -> bytes:
    if b"\n" in text or b"\r" in text:  # indented; JSON has no line ends inside its strings
        return b"".join(line.strip() for line in text.splitlines())
    return text
