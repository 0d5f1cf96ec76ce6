"""Chunks of text cut into lines, whatever ends them."""

import codecs
import io
from collections.abc import Iterable, Iterator

from es_simhash.files.limits import MAX_RECORD_SIZE, MIB
from es_simhash.files.source import ChunkFile


def line_pieces(chunks: Iterable[bytes], size: int, newline: str | None) -> Iterator[bytes]:
    """Lines with their ends, in pieces of at most `size`. `newline` is as for `open`."""
    # Latin-1 passes every byte through, so that sizes are in bytes and bad ones fail one record.
    text = io.TextIOWrapper(io.BufferedReader(ChunkFile(chunks)), "latin-1", newline=newline)
    while piece := text.readline(size):
        yield piece.encode("latin-1")


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Lines with their ends. One over the size limit is cut short, but is still over it."""
    starts_line = True
    for piece in line_pieces(chunks, MAX_RECORD_SIZE + MIB, newline=""):
        if starts_line:
            yield piece
        starts_line = piece.endswith((b"\n", b"\r"))


def filled_lines(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, numbered and without their ends.

    Byte order marks go too: joining files leaves them in the middle.
    """
    for number, line in enumerate(split_lines(chunks), 1):
        if not line.isspace():
            yield number, line.rstrip(b"\r\n").removeprefix(codecs.BOM_UTF8)
