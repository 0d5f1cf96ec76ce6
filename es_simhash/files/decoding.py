"""Text in any encoding, turned into UTF-8.

Bytes that do not decode stay invalid, so that a reader fails just the record that holds them.
"""

import codecs
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain

from es_simhash.errors import InputError, SimhashWarning, UsageError
from es_simhash.files.source import Source

BAD_BYTES = (
    "holds bytes that are not valid in the file's encoding; "
    "mend them, or name the right encoding with --encoding"
)

_UTF8 = "utf_8"
# The earlier wins a tie. Korean is here because it would otherwise pass for Chinese.
_ENCODINGS = ["ascii", _UTF8, "gb18030", "cp950", "big5hkscs", "cp1252", "cp949"]
_WIDE_ENCODINGS = [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
_MOST_CHAOS = 0.2
_ANY_CHAOS = 3.9  # more than odd text has; English in UTF-16 has 4 if it is read as UTF-8

_SAMPLE_SIZE = 1 << 16
_LOOK_AHEAD_CHUNKS = 32
# Both keep UTF-16 and UTF-32 in step. No character of the other encodings goes on after a low byte.
_LONG_ASCII = re.compile(rb"([\t-~]{160})(?:[\t-~]{4})+")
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
    encoding = named if _is_ascii(source.head) else _marked_encoding(source.head) or named
    if not encoding:
        return _guessed(source)
    chunks = _transcoded(source.name, source.chunks, encoding)
    return chain([next(chunks, b"").removeprefix(codecs.BOM_UTF8)], chunks)


def _marked_encoding(head: bytes) -> str | None:
    from charset_normalizer.utils import identify_sig_or_bom

    encoding, _ = identify_sig_or_bom(head)
    return encoding if encoding in (_UTF8, *_WIDE_ENCODINGS) else None


def _encoding_of(name: str, sample: bytes, chunks: list[bytes]) -> str:
    """The library's best reading. With none, the text stays UTF-8 and only its bad records fail."""
    from charset_normalizer import from_bytes

    # Any few bytes would pass for Chinese in UTF-16, but a real line of it has a zero at its end.
    encodings = _ENCODINGS + _WIDE_ENCODINGS if b"\0" in sample else _ENCODINGS
    found = from_bytes(
        sample, cp_isolation=encodings, threshold=_ANY_CHAOS, preemptive_behaviour=False
    )
    readings = sorted(found, key=lambda r: min(map(encodings.index, r.could_be_from_charset)))
    # Left to itself, it would take a line of valid UTF-8 with odd symbols for tidy Chinese.
    if readings and readings[0].encoding in ("ascii", _UTF8):
        return _UTF8
    best = min((reading for reading in readings if reading.chaos < _MOST_CHAOS), default=None)
    if not best or any(_garbles(best.encoding, chunk) for chunk in chunks):
        if sample.count(b"\0") > max(8, len(sample) // 100) or b"\n\0" in sample:
            raise InputError(f"{name} does not look like text; if it is, name its --encoding")
        return _UTF8
    if best.chaos > _MOST_CHAOS / 2:
        message = f"{name} is read as {best.encoding}; if that garbles it, name its --encoding"
        warnings.warn(message, SimhashWarning, stacklevel=1)
    return best.encoding


def _guessed(source: Source) -> Iterator[bytes]:
    # ASCII reads the same in every candidate, so the choice can wait for the first other byte.
    for chunk in source.chunks:
        if _is_ascii(chunk):
            yield chunk
            continue
        held = [chunk]
        encoding = _encoding_of(source.name, _sample(held, source), held)
        # One line of a live pipe may only have a stray byte, so it does not settle the rest.
        rest = () if source.is_slow and encoding == "cp1252" else source.chunks
        chunks = _unmixed(source.name, chain(held, rest), encoding)
        yield from _transcoded(source.name, chunks, encoding)


def _sample(held: list[bytes], source: Source) -> bytes:
    """The text from the held chunk on, less its long runs of ASCII. It holds what more it reads."""
    sample = b""
    for _ in range(_LOOK_AHEAD_CHUNKS):
        sample += b" " if _is_ascii(held[-1]) else _LONG_ASCII.sub(rb"\1", held[-1])
        if len(sample) > _SAMPLE_SIZE:
            break
        if source.is_slow or not (chunk := next(source.chunks, b"")):
            return sample
        held.append(chunk)
    whole = _WHOLE_CHARACTERS.match(sample, 0, _SAMPLE_SIZE)
    return whole[0] if whole else sample[:_SAMPLE_SIZE]


def _is_ascii(chunk: bytes) -> bool:
    return chunk.isascii() and b"\0" not in chunk  # English in UTF-16 has only the zeros to show


def _unmixed(name: str, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    for chunk in chunks:
        if _garbles(encoding, chunk):
            raise InputError(
                f"{name} seems to mix {encoding} and UTF-8; split it, or name one with --encoding"
            )
        yield chunk


def _garbles(encoding: str, chunk: bytes) -> bool:
    """Whether a line is UTF-8, with more of it than text in `encoding` would give by chance."""
    least_continuation_bytes = 1 if encoding == "cp1252" else 16
    for line in [] if encoding.startswith("utf") else chunk.splitlines():
        with suppress(UnicodeError):
            if len(line) - len(line.decode()) >= least_continuation_bytes:
                return True
    return False


def _transcoded(name: str, chunks: Iterable[bytes], encoding: str) -> Iterator[bytes]:
    if codecs.lookup(encoding).name == "utf-8":
        yield from chunks
        return
    try:
        for text in codecs.iterdecode(chunks, encoding, _STAY_INVALID):
            yield text.encode(_UTF8, "surrogateescape")
    except UnicodeError as error:
        raise InputError(f"{name} is not {encoding} ({error}); name another --encoding") from None
