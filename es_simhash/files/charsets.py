"""Which encoding a sample of bytes is in, where that is clear enough to act on."""

import codecs
import re
from contextlib import suppress

from es_simhash.errors import InputError

UTF8 = "utf-8"

_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's, which it starts with
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
    codecs.BOM_UTF8: UTF8,
}
# The codecs to try for each Chinese encoding that chardet names. cp950 is the Big5 of Windows.
_CHINESE = {"gb18030": ("gb18030",), "big5hkscs": ("cp950", "big5hkscs")}
# Leaves out the characters that other code pages, misread as Windows-1252, are full of.
_EVERYDAY_WESTERN = "àáâãäåæçèéêëíîïñòóôöøùúüßœÀÄÅÇÉÖÜ‘’“”„–—…•€£¥¢©®™°±×·½«»\xa0".encode("cp1252")
_NON_ASCII = re.compile(rb"[\x80-\xff]+")
_FEW_BYTES = 8
_MANY_BYTES = 64


def evident_encoding(name: str, head: bytes, named: str | None) -> str | None:
    """The encoding, if a byte order mark, the user or the zero bytes of UTF-16 settle it."""
    for mark, encoding in _BYTE_ORDER_MARKS.items():
        if head.startswith(mark):
            return encoding
    if named or b"\0" not in head:
        return named
    guess, _ = _detect(head)
    if guess.startswith(("utf-16", "utf-32")):
        return guess
    if head.count(b"\0") > max(_FEW_BYTES, len(head) // 100) or b"\n\0" in head:
        raise InputError(f"{name} does not look like text; if it is, name its --encoding")
    return None


def guess_encoding(name: str, sample: bytes) -> str:
    """The encoding of a sample that has no byte order mark.

    A few inexplicable bytes count as damaged UTF-8, so that only their records fail.
    """
    readable = sample.decode(UTF8, "ignore")
    valid = len(readable) - len(readable.encode("ascii", "ignore"))
    invalid = len(sample.decode(UTF8, "replace")) - len(readable)
    if valid >= invalid:
        return UTF8
    # Statistics say little about a few accents in English text, so chardet is asked second.
    runs = _NON_ASCII.findall(sample)
    size = sum(map(len, runs))
    odd = sum(len(run) for run in runs if len(run) > 3 or run.translate(None, _EVERYDAY_WESTERN))
    if odd <= size * 0.03:
        return "cp1252"
    if size < _FEW_BYTES:
        return UTF8
    guess, confidence = _detect(sample)
    if confidence >= 0.1 or size >= _MANY_BYTES:
        for encoding in _CHINESE.get(guess, ()):
            if _decodes(sample, encoding):
                return encoding
        if guess and sample.decode(guess, "replace") == sample.decode("cp1252", "ignore"):
            return "cp1252"
    raise InputError(
        f"{name} is not UTF-8, and its encoding is uncertain; "
        f"name it with --encoding (perhaps {guess or 'gb18030, big5 or cp1252'})"
    )


def has_utf8_line(chunk: bytes, encoding: str) -> bool:
    """Whether a line is UTF-8, with more of it than text in `encoding` would give by chance."""
    least_continuation_bytes = 1 if encoding == "cp1252" else 2 * _FEW_BYTES
    for line in chunk.splitlines():
        with suppress(UnicodeError):
            if len(line) - len(line.decode()) >= least_continuation_bytes:
                return True
    return False


def _decodes(chunk: bytes, encoding: str) -> bool:
    """Whether a chunk is valid, but for a character cut off at its end."""
    try:
        codecs.getincrementaldecoder(encoding)().decode(chunk)
    except UnicodeError:
        return False
    return True


def _detect(sample: bytes) -> tuple[str, float]:
    import chardet

    result = chardet.detect(sample, prefer_superset=True, compat_names=False)
    return (result["encoding"] or "").lower(), result["confidence"]
