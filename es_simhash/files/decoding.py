"""Text in any encoding, turned into UTF-8.

Bytes that do not decode stay invalid, so that a reader fails just the record that holds them.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain, islice

from es_simhash.errors import InputError, UsageError
from es_simhash.files.charsets import UTF8, evident_encoding, guess_encoding, has_utf8_line
from es_simhash.files.source import Source, peek

BAD_BYTES = (
    "holds bytes that are not valid in the file's encoding; "
    "mend them, or name the right encoding with --encoding"
)

_SAMPLE_SIZE = 1 << 16
_LOOK_AHEAD_CHUNKS = 32
_LONG_ASCII = re.compile(rb"([\x00-\x7f]{40})[\x00-\x7f]+")

_STAY_INVALID = "es_simhash.stay_invalid"
# `surrogateescape` turns this into 0xFF, which UTF-8 never uses.
codecs.register_error(_STAY_INVALID, lambda error: ("\udcff", error.end))


def check_encoding(encoding: str) -> None:
    try:
        "a".encode(encoding)
    except (LookupError, ValueError):
        raise UsageError(
            f"unknown --encoding {encoding!r}; try utf-8, utf-16, gb18030, big5 or cp1252"
        ) from None


def utf8_chunks(source: Source, encoding: str | None) -> Iterator[bytes]:
    """The text of a source as UTF-8, without a byte order mark."""
    encoding = evident_encoding(source.name, source.head, encoding)
    if encoding:
        head, chunks = peek(_transcoded(source.name, source.chunks, encoding))
        return chain([head.removeprefix(codecs.BOM_UTF8)], islice(chunks, 1, None))
    return _guessed(source)


def _guessed(source: Source) -> Iterator[bytes]:
    name, chunks = source.name, source.chunks
    # ASCII reads the same in every candidate, so the choice can wait for the first other byte.
    for chunk in chunks:
        if not chunk.isascii():
            break
        yield chunk
    else:
        return
    held = [chunk]
    sample = _sample_of(chunk)
    while len(sample) < _SAMPLE_SIZE and len(held) < _LOOK_AHEAD_CHUNKS and not source.is_slow:
        held.append(next(chunks, b""))
        sample += _sample_of(held[-1])
    encoding = guess_encoding(name, sample[:_SAMPLE_SIZE])
    chunks = chain(held, chunks)
    if encoding != UTF8:
        chunks = _unmixed(name, chunks, encoding)
    yield from _transcoded(name, chunks, encoding)


def _sample_of(chunk: bytes) -> bytes:
    """A chunk with its runs of ASCII cut short, since they tell nothing."""
    return b" " if chunk.isascii() else _LONG_ASCII.sub(rb"\1", chunk)


def _unmixed(name: str, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    """Stop at UTF-8, which would decode as the guessed encoding too, into nonsense."""
    for chunk in chunks:
        if has_utf8_line(chunk, encoding):
            raise InputError(
                f"{name} seems to mix {encoding} and UTF-8; split it, or name one with --encoding"
            )
        yield chunk


def _transcoded(name: str, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    if codecs.lookup(encoding).name == UTF8:
        yield from chunks
        return
    try:
        for text in codecs.iterdecode(chunks, encoding, _STAY_INVALID):
            yield text.encode(UTF8, "surrogateescape")
    except UnicodeError as error:
        raise InputError(f"{name} is not {encoding} ({error}); name another --encoding") from None
