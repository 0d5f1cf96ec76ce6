"""Reads values, terms and bounds by the type of their field, as a server does."""

import re
from decimal import Decimal
from typing import Any, Literal

from es_simhash.core.jsontext import dumps
from es_simhash.core.times import instant_ms
from es_simhash.errors import InputError

Kind = Literal["text", "number", "boolean", "date"]
Key = bytes | int | Decimal
"""A value in the form in which it compares and sorts."""

EXAMPLES: dict[Kind, str] = {
    "text": "a string",
    "number": "a number, such as 5",
    "boolean": "true or false",
    "date": "a date, such as 2026-03-01T09:30:00Z, or milliseconds since 1970",
}

_NUMBER = re.compile(r"\s*[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,4})?\s*", re.ASCII | re.IGNORECASE)
_YEAR = re.compile(r"\d{4}")
_CLOCK = re.compile(r"(?:(?<=\d)T\d\d|\d(?=:\d\d))(:?\d\d)?(:?\d\d)?([.,]\d)?")
_DAY = 86_400_000
_SPANS = (3_600_000, 60_000, 1000, 1)
"""Of a time written to the hour, the minute, the second, and more finely."""
_MILLISECONDS_FROM = 10**11
"""A smaller number is likelier meant as seconds, or as 20260301, than as a time before 1973."""


def kind_of(value: Any) -> Kind:
    """The type that a field takes from its first value."""
    if isinstance(value, bool):
        return "boolean"
    if not isinstance(value, str):
        return "number"
    return "text" if _NUMBER.fullmatch(value) or _instant(value) is None else "date"


def key_of(value: Any, kind: Kind) -> Key | None:
    """None if the value is not of that type."""
    if kind == "text":
        return text_key(value)
    text = value if isinstance(value, str) else dumps(value).decode()
    if kind == "boolean":
        return {"true": 1, "false": 0}.get(text)
    if kind == "number":
        return Decimal(text) if _NUMBER.fullmatch(text) else None
    if _is_written_date(value):
        return _instant(text)
    number = Decimal(text) if _NUMBER.fullmatch(text) else Decimal()
    return int(number) if abs(number) >= _MILLISECONDS_FROM else None


def text_key(value: Any) -> bytes:
    return value.encode("utf-8", "surrogatepass") if isinstance(value, str) else dumps(value)


def span_of(argument: Any, kind: Kind) -> tuple[Key, Key] | None:
    """The least and greatest key that a term or bound names: a date names its whole day."""
    first = key_of(argument, kind)
    if kind != "date" or not isinstance(first, int) or not _is_written_date(argument):
        return None if first is None else (first, first)
    clock = _CLOCK.search(argument)
    length = _SPANS[clock.lastindex or 0] if clock else 1 if first % _DAY else _DAY
    return first, first + length - 1


def sql_value(key: Key) -> bytes | int | float:
    """SQLite has no decimals, and no integers beyond 64 bits."""
    if not isinstance(key, Decimal):
        return key
    return int(key) if abs(key) < 2**63 and key == int(key) else float(key)


def _is_written_date(value: Any) -> bool:
    return isinstance(value, str) and bool(_YEAR.fullmatch(value) or not _NUMBER.fullmatch(value))


def _instant(text: str) -> int | None:
    try:
        return instant_ms(text) if _YEAR.search(text) and len(text) < 60 else None
    except InputError:
        return None
