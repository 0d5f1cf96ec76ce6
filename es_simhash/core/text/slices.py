"""Cuts a long text into slices that can be analysed one at a time, in little memory."""

import re
from collections.abc import Iterator

_LENGTH = 200_000
_BREAK = re.compile("[ \n。]")


def is_long(text: str) -> bool:
    return len(text) > 2 * _LENGTH


def slices(text: str) -> Iterator[str]:
    """The whole text, cut only after a character that no word, number or accent reaches across."""
    start = 0
    while start < len(text):
        found = _BREAK.search(text, start + _LENGTH)
        end = found.end() if found else len(text)
        yield text[start:end]
        start = end
