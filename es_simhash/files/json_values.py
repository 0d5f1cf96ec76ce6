"""A JSON array of objects, or indented objects one after another.

The text is only cut into records here, and each is parsed alone. A streaming parser would give
up on the whole file at one bad record, and could not say on which line a record starts.
"""

import re
from collections.abc import Iterable, Iterator

from es_simhash.core.records import Record
from es_simhash.errors import InputError
from es_simhash.files.json_lines import json_record
from es_simhash.files.limits import MAX_RECORD_SIZE, MIB, TOO_DEEP
from es_simhash.files.lines import line_pieces

_STRING_END = re.compile(rb'["\n]')  # a stray quote must not swallow the next records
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
        origin = f"{name}:{cursor.line}"
        cursor.take()
        _skip_value(cursor, first, origin)
        yield json_record(cursor.take(), origin)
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
    """A position in JSON text, which collects what it passes over."""

    def __init__(self, chunks: Iterable[bytes]) -> None:
        self.line = 1
        self._pieces = line_pieces(chunks, MIB)
        self._piece = b""
        self._masked = b""  # the piece with escapes blanked out, so that every quote counts
        self._start = self._position = 0
        self._passed = bytearray()

    def seek(self, pattern: re.Pattern[bytes]) -> bytes:
        """Move to the next byte that matches and return it, or nothing at the end of the text."""
        while not (found := pattern.search(self._masked, self._position)):
            if not self._next_piece():
                return b""
        self._position = found.start()
        return found[0]

    def step(self) -> None:
        self._position += 1

    def take(self) -> bytes:
        """What it has passed since the last call, cut short if that is over the size limit."""
        passed = bytes(self._passed) + self._piece[self._start : self._position]
        self._passed, self._start = bytearray(), self._position
        return passed

    def _next_piece(self) -> bool:
        if len(self._passed) <= MAX_RECORD_SIZE:
            self._passed += self._piece[self._start :]
        self.line += self._piece.endswith(b"\n")
        self._piece = next(self._pieces, b"")
        self._start = self._position = 0
        masked = b"_" + self._piece[1:] if self._masked.endswith(b"\\") else self._piece
        self._masked = masked.replace(b"\\\\", b"__").replace(b'\\"', b"__")
        return bool(self._piece)
