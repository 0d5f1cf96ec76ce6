"""A JSON array of objects, or indented objects one after another.

The text is only cut into records here, and each is parsed alone. A streaming parser would give
up on the whole file at one bad record, and could not say on which line a record starts.
"""

import io
import re
from collections.abc import Iterator
from typing import IO

from es_simhash.core.records import Record
from es_simhash.errors import InputError
from es_simhash.files.decoding import Text
from es_simhash.files.json_lines import json_record
from es_simhash.files.limits import MAX_RECORD_SIZE, MIB, TOO_DEEP

_STRING_END = re.compile(r'["\r\n]')  # a stray quote must not swallow the next records
_NEXT_INSIDE = re.compile(r'["\[\]{}]')
_NEXT_BETWEEN = re.compile(r"[^\s,\ufeff]")
_WORD_END = re.compile(r"[\s,\[\]{}]")
_HOPELESS_DEPTH = 100_000


def read_json_values(name: str, text: Text) -> Iterator[Record]:
    cursor = _Cursor(text.stream)
    in_array = False
    while first := cursor.seek(_NEXT_BETWEEN):
        if first == ("]" if in_array else "["):
            in_array = not in_array
            cursor.step()
            continue
        origin = f"{name}:{cursor.line}"
        cursor.take()
        _skip_value(cursor, first, origin)
        yield json_record(cursor.take(), origin)
    if in_array:
        raise InputError(f"{name} ends before its array does; copy it again, or mend its brackets")


def _skip_value(cursor: "_Cursor", first: str, origin: str) -> None:
    if first not in '"[{':
        cursor.step()
        cursor.seek(_WORD_END)
        return
    depth = 0
    while mark := cursor.seek(_NEXT_INSIDE):
        cursor.step()
        if mark == '"':
            if cursor.seek(_STRING_END):
                cursor.step()
        else:
            depth += 1 if mark in "[{" else -1
        if not depth:
            return
        if depth > _HOPELESS_DEPTH:
            raise InputError(f"{origin}: {TOO_DEEP}")


class _Cursor:
    """A position in JSON text, which collects what it passes over."""

    def __init__(self, stream: IO[str]) -> None:
        self.line = 1
        self._stream = stream
        self._piece = ""
        self._masked = ""  # the piece with escapes blanked out, so that every quote counts
        self._start = self._position = 0
        self._passed = io.StringIO()

    def seek(self, pattern: re.Pattern[str]) -> str:
        """Move to the next character that matches and return it, or nothing at the end."""
        while not (found := pattern.search(self._masked, self._position)):
            if not self._next_piece():
                return ""
        self._position = found.start()
        return found[0]

    def step(self) -> None:
        self._position += 1

    def take(self) -> str:
        """What it has passed since the last call, cut short if that is over the size limit."""
        passed = self._passed.getvalue() + self._piece[self._start : self._position]
        self._passed, self._start = io.StringIO(), self._position
        return passed

    def _next_piece(self) -> bool:
        if self._passed.tell() <= MAX_RECORD_SIZE:
            self._passed.write(self._piece[self._start :])
        self.line += self._piece.endswith(("\r", "\n"))
        self._piece = self._stream.readline(MIB)
        self._start = self._position = 0
        masked = "_" + self._piece[1:] if self._masked.endswith("\\") else self._piece
        self._masked = masked.replace("\\\\", "__").replace('\\"', "__")
        return bool(self._piece)
