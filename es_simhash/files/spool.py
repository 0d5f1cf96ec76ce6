"""Rows set aside on disk, since a table's columns are known only after its last record."""

import datetime
import pickle
from collections.abc import Iterator, Mapping
from typing import IO, Any

from es_simhash.core.jsontext import dumps
from es_simhash.files.limits import MIB

_BATCH_SIZE = 16 * MIB


class Spool:
    """Rows in a private temporary file. `columns` has their keys in order of appearance."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._count = 0
        self.columns: dict[str, None] = {}

    def add(self, row: Mapping[str, Any]) -> None:
        self.columns.update(dict.fromkeys(row))
        pickle.dump(row, self._file, pickle.HIGHEST_PROTOCOL)
        self._count += 1

    def batches(self) -> Iterator[list[Mapping[str, Any]]]:
        """All the rows, from the start."""
        self._file.seek(0)
        batch, start = [], 0
        for _ in range(self._count):
            batch.append(pickle.load(self._file))
            if (position := self._file.tell()) - start >= _BATCH_SIZE:
                yield batch
                batch, start = [], position
        if batch:
            yield batch


def cell_text(value: Any) -> str:
    """A value as the text of a cell. Lists, objects and the like are written as JSON."""
    if isinstance(value, str):
        # Half a surrogate pair, which JSON can hold and UTF-8 cannot, keeps its JSON escape.
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else dumps(value).decode().strip('"')
