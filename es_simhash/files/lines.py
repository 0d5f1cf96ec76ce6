"""Chunks of text cut into lines, whatever ends them."""

import codecs
import io
from collections.abc import Iterable, Iterator

from es_simhash.files.limits import MAX_RECORD_SIZE, MIB
from es_simhash.files.source import ChunkFile


def line_pieces(chunks: Iterable[bytes], size: int) -> Iterator[bytes]:
    """Lines in pieces of at most `size`, with a line feed for whatever ends them."""
    # Latin-1 passes every byte through, so that sizes are in bytes and bad ones fail one record.
    text = io.TextIOWrapper(io.BufferedReader(ChunkFile(chunks)), "latin-1")
    while piece := text.readline(size):
        yield piece.encode("latin-1")


def split_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Lines with their ends. One over the size limit is cut short, but is still over it."""
    held = bytearray()
    for chunk in filter(None, chunks):
        # A return at the very end may be half of a line's end.
        end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r", 0, -1)) + 1
        if end or held.endswith(b"\r"):
            whole, held = b"".join([held, chunk[:end]]), bytearray()
            # A file is quicker to find line feeds, but takes no return for a line's end.
            yield from whole.splitlines(keepends=True) if b"\r" in whole else io.BytesIO(whole)
        held += chunk[end:]
        del held[MAX_RECORD_SIZE + MIB : -1]
    if held:
        yield bytes(held)


def filled_lines(chunks: Iterable[bytes]) -> Iterator[tuple[int, bytes]]:
    """The lines that are not blank, numbered and without their ends.

    Byte order marks go too: joining files leaves them in the middle.
    """
    for number, line in enumerate(split_lines(chunks), 1):
        if not line.isspace():
            yield number, line.rstrip(b"\r\n").removeprefix(codecs.BOM_UTF8)
