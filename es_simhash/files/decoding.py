"""The bytes of an input as a stream of text.

A byte that does not decode becomes half a surrogate pair, which cannot be encoded again, so that
a reader fails just the record that holds it.
"""

import codecs
import io
import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass

from es_simhash.errors import InputError, SimhashWarning
from es_simhash.files.limits import MAX_RECORD_SIZE, MIB
from es_simhash.files.source import Source

BAD_BYTES = (
    "holds bytes that are not valid in the file's encoding; "
    "mend them, or name the right encoding with --encoding"
)
BOM = "\ufeff"
"""Joining files leaves it at the start of any line."""

# Among all that it knows, the library takes most Windows-1252 for one of its neighbours.
_ENCODINGS = ["ascii", "utf_8", "gb18030", "cp950", "cp1252"]
_ENCODINGS += [f"utf_{bits}{order}" for bits in (16, 32) for order in ("", "_le", "_be")]
# No character goes on after a low byte, except in UTF-16 and UTF-32, which fours keep in step.
_WHOLE_CHARACTERS = re.compile(rb"(?!.*\0).*[\0-/]|.*[\n\0]\Z|(?:....)+(?<=[\0-/])", re.DOTALL)

_STAY_INVALID = "es_simhash.stay_invalid"
codecs.register_error(_STAY_INVALID, lambda error: ("\udcff", error.end))


@dataclass(frozen=True, slots=True)
class Text:
    stream: io.TextIOWrapper
    head: str
    """How it starts, for telling its format."""
    guess: str | None
    """The encoding, unless it is UTF-8 or the user named it."""

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered, with their ends. One over the size limit is cut short, but is still over it."""
        for number, line in enumerate(iter(lambda: self.stream.readline(MAX_RECORD_SIZE + 1), "")):
            rest = line if len(line) > MAX_RECORD_SIZE else ""
            while rest and rest[-1] not in "\r\n":
                rest = self.stream.readline(MIB)
            yield number + 1, line

    def filled_lines(self) -> Iterator[tuple[int, str]]:
        """The lines that are not blank, without their ends."""
        for number, line in self.lines():
            if (line := line.rstrip("\r\n").removeprefix(BOM)).lstrip(" \t\v\f"):
                yield number, line


def decoded(source: Source, named: str | None) -> Text:
    """A byte order mark outranks the `named` encoding."""
    from charset_normalizer import from_bytes

    whole = source.goes_on and _WHOLE_CHARACTERS.match(source.head)
    found = from_bytes(
        whole[0] if whole else source.head,
        cp_isolation=_ENCODINGS,
        preemptive_behaviour=False,  # a page inside a record may declare any charset
        steps=256,  # many small pieces, so that one table of figures does not decide
        chunk_size=64,
        threshold=0.15,  # any higher, and Korean passes for Chinese
    ).best()
    if found and (found.bom or not named):
        encoding = "utf_8" if found.encoding == "ascii" else found.encoding
    elif named:
        encoding = named
    else:
        raise InputError(
            f"cannot tell the encoding of {source.name}; name it with --encoding, "
            "such as gb18030, big5, shift_jis, or utf-8 if it only has stray bytes"
        )
    try:
        head = codecs.getincrementaldecoder(encoding)(_STAY_INVALID).decode(source.head)
    except UnicodeError as error:
        message = f"{source.name} is not {encoding} ({error}); name another --encoding"
        raise InputError(message) from None
    if source.goes_on:
        head = head[: head.rfind("\n") + 1] or head
    stream = io.TextIOWrapper(source.stream, encoding, _STAY_INVALID, newline="")
    return Text(stream, head.removeprefix(BOM), None if encoding in ("utf_8", named) else encoding)


def name_guess(what: object, encoding: str) -> None:
    message = f"{what}: read as {encoding}; if that is wrong, name the right one with --encoding"
    warnings.warn(message, SimhashWarning, stacklevel=2)
