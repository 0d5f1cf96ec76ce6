"""Chunks of text cut into lines, whatever ends them."""

import codecs
import io
from collections.abc import Iterable, Iterator
from itertools import chain

from es_simhash.files.limits import MAX_RECORD_SIZE


class Pending:
    """A record that spans chunks. It stops growing once it is plainly over the size limit."""

    def __init__(self) -> None:
        self._pieces: list[bytes] = []
        self.size = 0

    def add(self, piece: bytes) -> None:
        if self.size <= MAX_RECORD_SIZE:
            self._pieces.append(piece)
            self.size += len(piece)

    def take(self) -> bytes:
        whole = b"".join(self._pieces)
        self._pieces, self.size = [], 0
        return whole


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Lines with their ends. One over the size limit is cut short, but is still over it."""
    return chain.from_iterable(_lines_by_chunk(chunks))


def filled_lines(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, numbered and without their ends.

    Byte order marks go too: joining files leaves them in the middle.
    """
    for number, line in enumerate(split_lines(chunks), 1):
        if not line.isspace():
            yield number, line.rstrip(b"\r\n").removeprefix(codecs.BOM_UTF8)


def _lines_by_chunk(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    unfinished = Pending()
    for chunk in keep_with_next(b"\r", chunks):
        # readlines is the faster, but knows only \n.
        lines = chunk.splitlines(True) if b"\r" in chunk else io.BytesIO(chunk).readlines()
        tail = b"" if chunk.endswith((b"\n", b"\r")) else lines.pop()
        if lines:
            unfinished.add(lines[0])
            lines[0] = unfinished.take()
            yield lines
        unfinished.add(tail)
    if unfinished.size:
        yield [unfinished.take()]


def keep_with_next(byte: bytes, chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Non-empty chunks, recut so that a final `byte` starts the next one, whose meaning it sets."""
    carried = b""
    for chunk in chunks:
        chunk = carried + chunk
        carried = byte if chunk.endswith(byte) else b""
        if chunk := chunk.removesuffix(byte):
            yield chunk
    if carried:
        yield carried
