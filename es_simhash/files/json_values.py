"""A JSON array of objects, or indented objects one after another.

The text is only cut into records here, and each is parsed alone. A streaming parser would give
up on the whole file at one bad record, and could not say on which line a record starts.
"""

import re
from collections.abc import Iterable, Iterator

from es_simhash.core.records import Record
from es_simhash.errors import InputError
from es_simhash.files.json_lines import json_record
from es_simhash.files.limits import TOO_DEEP
from es_simhash.files.lines import Pending, keep_with_next

_STRING_END = re.compile(rb'["\r\n]')  # a stray quote must not swallow the next records
_NEXT_INSIDE = re.compile(rb'["\[\]{}]')
_NEXT_BETWEEN = re.compile(rb"[^\s,]")
_WORD_END = re.compile(rb"[\s,\[\]{}]")
_HOPELESS_DEPTH = 100_000


def read_json_values(name: str, chunks: Iterable[bytes]) -> Iterator[Record]:
    cursor = _Cursor(chunks)
    in_array = False
    while first := cursor.seek(_NEXT_BETWEEN):
        if first == (b"]" if in_array else b"["):
            in_array = not in_array
            cursor.step()
            continue
        origin = f"{name}:{cursor.start_record()}"
        _skip_value(cursor, first, origin)
        yield json_record(cursor.end_record(), origin)
    if in_array:
        raise InputError(f"{name} ends before its array does; copy it again, or mend its brackets")


def _skip_value(cursor: "_Cursor", first: bytes, origin: str) -> None:
    if first not in b'"[{':
        cursor.step()
        cursor.seek(_WORD_END)
        return
    depth = 0
    while mark := cursor.seek(_NEXT_INSIDE):
        cursor.step()
        if mark == b'"':
            if cursor.seek(_STRING_END):
                cursor.step()
        else:
            depth += 1 if mark in b"[{" else -1
        if not depth:
            return
        if depth > _HOPELESS_DEPTH:
            raise InputError(f"{origin}: {TOO_DEEP}")


class _Cursor:
    """A position in chunks of JSON, which counts lines and can collect what it passes over."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self._chunks = keep_with_next(b"\r", chunks)
        self._chunk = b""
        self._masked = b""  # the chunk with escapes blanked out, so that every quote counts
        self._ends_in_escape = False
        self._position = 0
        self._passed = 0  # how much of the chunk is counted in `_line` and kept in `_record`
        self._line = 1
        self._record: Pending | None = None

    def seek(self, pattern: re.Pattern[bytes]) -> bytes:
        """Move to the next byte that matches and return it, or nothing at the end of the text."""
        while not (found := pattern.search(self._masked, self._position)):
            if not self._next_chunk():
                return b""
        self._position = found.start()
        return found[0]

    def step(self) -> None:
        self._position += 1

    def start_record(self) -> int:
        """Start collecting, and return the line number."""
        self._catch_up()
        self._record = Pending()
        return self._line

    def end_record(self) -> bytes:
        self._catch_up()
        record, self._record = self._record, None
        return record.take() if record else b""

    def _catch_up(self) -> None:
        piece = self._chunk[self._passed : self._position]
        self._passed = self._position
        self._line += piece.count(b"\n")
        if b"\r" in piece:
            self._line += piece.count(b"\r") - piece.count(b"\r\n")
        if self._record:
            self._record.add(piece)

    def _next_chunk(self) -> bool:
        self._position = len(self._chunk)
        self._catch_up()
        self._chunk = next(self._chunks, b"")
        self._position = self._passed = 0
        masked = b"_" + self._chunk[1:] if self._ends_in_escape else self._chunk
        self._masked = masked.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        self._ends_in_escape = self._masked.endswith(b"\\")
        return bool(self._chunk)
