"""Instants and durations as people write them, in milliseconds."""

import re
import warnings
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from numbers import Real

from es_simhash.errors import InputError, UsageError

_UNITS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{4}|\d{6})?")
"""As a count since 1970, such a number would lie before 1977 or after 2500."""
_SECONDS_BELOW = 10**11
"""As seconds this is the year 5138, as milliseconds 1973."""


def duration_ms(duration: str | timedelta) -> int:
    """The length of a `timedelta`, or of a string such as `72h`."""
    if isinstance(duration, timedelta) and duration >= timedelta(0):
        return duration // timedelta(milliseconds=1)
    parts = re.fullmatch(r"(\d+(?:\.\d+)?) ?([a-z]+)", str(duration).strip())
    if not parts or parts[2] not in _UNITS:
        raise UsageError(
            f"{duration!r} is not a duration; write it like 72h, in {', '.join(_UNITS)}"
        )
    return round(float(parts[1]) * _UNITS[parts[2]])


def duration_text(milliseconds: int) -> str:
    unit = next(unit for unit, size in _UNITS.items() if milliseconds % size == 0)
    return f"{milliseconds // _UNITS[unit]}{unit}"


def instant_ms(value: object) -> int:
    """Milliseconds since 1970. A time without a zone is in UTC, as it is to Elasticsearch."""
    try:
        if compact := _COMPACT.fullmatch(str(value).strip()):
            value = f"{compact[1]}T{compact[2] or '0000'}"
        elif isinstance(value, str) and re.fullmatch(r"-?\d{9,}(\.\d+)?", value.strip()):
            value = float(value)
        if isinstance(value, Real | Decimal) and not isinstance(value, bool):
            number = float(value)
            moment = _EPOCH + timedelta(
                seconds=number / (1 if abs(number) < _SECONDS_BELOW else 1e3)
            )
        else:
            moment = _parse(value.isoformat() if isinstance(value, date) else str(value).strip())
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=timezone.utc)
        return (moment - _EPOCH) // timedelta(milliseconds=1)
    except (ValueError, OverflowError, Warning):
        raise InputError(
            f"{value!r:.60} is not an unambiguous time; write it as 2026-03-01T09:30:00Z, "
            "or as seconds or milliseconds since 1970"
        ) from None


def _parse(text: str) -> datetime:
    from dateutil import parser

    try:
        return parser.isoparse(text)
    except ValueError:
        text = re.sub(r"^(\d{4})年(\d+)月(\d+)日", r"\1/\2/\3 ", text)
    may_be_day_first = not re.match(r"\d{4}\D", text)
    with warnings.catch_warnings():
        warnings.simplefilter("error")  # an unknown zone name is only a warning to the parser
        # Reading twice shows up a date that is incomplete, or that reads two ways (01/02/2026).
        one = parser.parse(text, default=datetime(2000, 1, 1))
        other = parser.parse(text, default=datetime(2004, 3, 3), dayfirst=may_be_day_first)
    if one != other:
        raise ValueError(text)
    return one
