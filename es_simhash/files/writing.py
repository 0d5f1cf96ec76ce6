"""Records written back as they came, in the format that the file's name asks for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO, Protocol

from es_simhash.core.jsontext import dumps
from es_simhash.core.records import Record
from es_simhash.files.atomic import atomic_output


class Writer(Protocol):
    def write(self, record: Record) -> None: ...


@contextmanager
def open_writer(
    path: str | Path, *, inputs: Sequence[str | Path] = (), raw_cells: bool = False
) -> Iterator[Writer]:
    """Write records to `path`, which appears only if the block ends without an error."""
    with atomic_output(path, inputs=inputs) as file:
        yield _JsonLinesWriter(file)


class _JsonLinesWriter:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file

    def write(self, record: Record) -> None:
        line = record.original if isinstance(record.original, bytes) else dumps(record.fields)
        self._file.write(line + b"\n")
