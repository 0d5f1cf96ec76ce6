"""Text in any encoding, turned into UTF-8.

Bytes that do not decode stay invalid, so that a reader fails just the record that holds them.
"""

import codecs
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from es_simhash.errors import InputError, UsageError
from es_simhash.files.source import CHUNK_SIZE, Source

BAD_BYTES = (
    "holds bytes that are not valid in the file's encoding; "
    "mend them, or name the right encoding with --encoding"
)

_MARKED = ("utf_8", "utf_16", "utf_32")
_WIDE = ["utf_16_le", "utf_16_be", "utf_32_le", "utf_32_be"]
_UNMARKED = ["gb18030", "cp950", "big5hkscs", "cp1252", *_WIDE]
# Both keep UTF-16 and UTF-32 in step. No character of the other encodings goes on after a low byte.
_LONG_ASCII = re.compile(rb"([\t-~]{40})(?:[\t-~]{4})+")
_WHOLE_CHARACTERS = re.compile(rb"(?:....)+(?<=[\0-/])", re.DOTALL)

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


def utf8_chunks(source: Source, named: str | None) -> Iterator[bytes]:
    """The text of a source as UTF-8, without a byte order mark."""
    from charset_normalizer.utils import identify_sig_or_bom

    marked, _ = identify_sig_or_bom(source.head)
    encoding = marked if marked in _MARKED else named
    chunks = _transcoded(source.name, source.chunks, encoding) if encoding else _detected(source)
    return chain([next(chunks, b"").removeprefix(codecs.BOM_UTF8)], chunks)


def _detected(source: Source) -> Iterator[bytes]:
    for chunk in source.chunks:
        if chunk.isascii() and _is_utf8(chunk):  # which leaves the choice open
            yield chunk
        elif source.is_slow:  # one line, perhaps with a stray byte, must not settle a live pipe
            yield from _transcoded(source.name, [chunk], _encoding_of(chunk))
        else:
            start = chunk + next(source.chunks, b"")
            yield from _transcoded(source.name, chain([start], source.chunks), _encoding_of(start))


def _encoding_of(start: bytes) -> str:
    from charset_normalizer import from_bytes

    if _is_utf8(start):  # one stray byte, and the library may take it all for Windows-1252
        return "utf_8"
    readings = from_bytes(
        _sample(start),
        cp_isolation=_UNMARKED,
        preemptive_behaviour=False,
        steps=16,  # many small pieces, so that one table of figures does not decide
        chunk_size=64,
        threshold=0.15,  # any higher, and Korean passes for Chinese
    )
    best = readings[0].encoding if readings else "utf_8"
    # Hong Kong's Big5 reads a few ordinary signs differently, so it is only for what needs it.
    is_plain_big5 = any("cp950" in reading.could_be_from_charset for reading in readings)
    return "cp950" if best == "big5hkscs" and is_plain_big5 else best


def _sample(start: bytes) -> bytes:
    if len(start) > 1.5 * CHUNK_SIZE and (whole := _WHOLE_CHARACTERS.match(start)):
        start = whole[0]  # half a character would rule out the right encoding
    return _LONG_ASCII.sub(rb"\1", start)  # or the library may look at nothing but ASCII


def _is_utf8(sample: bytes) -> bool:
    """Whether it is, but for stray bytes. English in UTF-16 is not, though it is all ASCII."""
    text = sample.decode(errors="ignore")
    stray = len(sample.decode(errors="replace")) - len(text)
    valid = len(text) - len(text.encode("ascii", errors="ignore"))
    return stray <= valid and sample.count(0) <= 8 + len(sample) // 100


def _transcoded(name: str, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    if codecs.lookup(encoding).name == "utf-8":
        yield from chunks
        return
    try:
        for text in codecs.iterdecode(chunks, encoding, _STAY_INVALID):
            yield text.encode(errors="surrogateescape")
    except UnicodeError as error:
        raise InputError(f"{name} is not {encoding} ({error}); name another --encoding") from None
