"""The formats, and how to tell them by a file's name or its first bytes."""

import re
from itertools import islice
from pathlib import PurePath

from es_simhash.errors import InputError

FORMATS = ("jsonl", "json", "csv", "tsv", "xlsx", "parquet", "text")

_BY_SUFFIX = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".parquet": "parquet",
    ".pq": "parquet",
}
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as xlsx or CSV",
    b"%PDF-": "a PDF file; extract its text first",
    b"BZh91AY": "packed with bzip2; unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz; unpack it, or use gzip",
    b"\x28\xb5\x2f\xfd": "packed with zstd; unpack it, or use gzip",
}
_ARRAY_OF_OBJECTS = re.compile(r'\s*\[\s*(\{\s*["}]|\]\s*$)')
_INDENTED_OBJECT = re.compile(r'\s*\{[ \t]*[\r\n]\s*"')
_OPEN_WRAPPER = re.compile(r'\s*\{[^\r\n]*"[ \t]*:[ \t]*[\[{]+[ \t]*[\r\n]')  # {"data": [
_OBJECT_LINE = re.compile(r'\s*\{\s*["}]')
_OPENING_LINE = re.compile(r"^(?:\{|\[\s*\{)", re.MULTILINE)
_JSON_LINE = re.compile(r'^[ \t]*(?:\[?\{\s*"|[\[\]{}],?\s*$|"[^"\n]*"\s*:)', re.MULTILINE)
_FILLED_LINE = re.compile(r"\S.*")


def suffix_of(name: str) -> str:
    """The suffix in lower case, looking past `.gz`."""
    return PurePath(name.lower().removesuffix(".gz")).suffix


def format_by_name(name: str) -> str | None:
    return _BY_SUFFIX.get(suffix_of(name))


def binary_format(name: str, head: bytes) -> str | None:
    """The format of a file that is not text, whatever it is called."""
    if head.startswith(b"PK\x03\x04"):
        return "xlsx"
    if head.startswith(b"PAR1\x15"):
        return "parquet"
    for magic, problem in _UNSUPPORTED.items():
        if head.startswith(magic):
            raise InputError(f"{name} is {problem}")
    return None


def json_format(head: str) -> str | None:
    """The layout of text that starts as JSON does. Names mislead: dumps end in `.json`."""
    if _ARRAY_OF_OBJECTS.match(head) or _INDENTED_OBJECT.match(head) or _OPEN_WRAPPER.match(head):
        return "json"
    return "jsonl" if _OBJECT_LINE.match(head) else None


def json_further_down(name: str, head: str) -> bool:
    """Whether JSON Lines follow stray lines, such as a program's greeting."""
    starts = (line.start() for line in islice(_OPENING_LINE.finditer(head), 50))
    start = next((start for start in starts if json_format(head[start:])), None)
    if start is None:
        return False
    above, below = (len(_FILLED_LINE.findall(part)) for part in (head[:start], head[start:]))
    # A text may quote a line of JSON, and a program may log between its records.
    if len(_JSON_LINE.findall(head, start)) < max(min(above, 2), below / 3):
        return False
    if json_format(head[start:]) == "json":
        raise InputError(
            f"{name} has {above} line(s) of text above its JSON; remove them, or give --format text"
        )
    return True
