"""Instants and durations as people write them, in milliseconds."""

import re
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal
from numbers import Real

from es_simhash.errors import InputError, UsageError

DATE_ORDERS = ("dmy", "mdy")

_UNITS = {"w": 604_800_000, "d": 86_400_000, "h": 3_600_000, "m": 60_000, "s": 1000, "ms": 1}
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)
_COMPACT = re.compile(r"((?:19|20)\d\d[01]\d[0-3]\d)(\d{4}|\d{6})?(?:\.0)?")
"""As a count since 1970, such a number would lie before 1977 or after 2500."""
_HOUR_OR_SECONDS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])([01]\d|2[0-3])")
"""2026030109 is an hour of 1 March, and as seconds a moment in 2034."""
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


def instant_ms(value: object, date_order: str | None = None) -> int:
    """Milliseconds since 1970. A time without a zone is in UTC, as it is to Elasticsearch."""
    if (instant := _instant_ms(value, date_order)) is not None:
        return instant
    if isinstance(value, str) and re.fullmatch(r"\d{5}([.,]\d+)?", value):
        raise InputError(
            f"{value!r:.60} is not an unambiguous time; "
            "if it is a spreadsheet's day number, format the column as a date and save it again"
        )
    if all(_instant_ms(value, order) is None for order in DATE_ORDERS):
        raise InputError(
            f"{value!r:.60} is not an unambiguous time; write it as 2026-03-01T09:30:00Z, "
            "or as a number of seconds or milliseconds since 1970"
        )
    if date_order:
        raise InputError(f"{value!r:.60} does not fit --date-order {date_order}; check both")
    raise InputError(
        f"{value!r:.60} is not an unambiguous time; "
        "give --date-order dmy if the day comes first, or mdy if the month does"
    )


def moment_at(milliseconds: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=milliseconds)


def _instant_ms(value: object, date_order: str | None) -> int | None:
    try:
        moment = _moment(value, date_order)
        if moment.tzinfo is None:
            moment = moment.replace(tzinfo=timezone.utc)
        return (moment - _EPOCH) // timedelta(milliseconds=1)
    except (ValueError, OverflowError):
        return None


def _moment(value: object, date_order: str | None) -> datetime:
    text = value.isoformat() if isinstance(value, date) else str(value).strip()
    if compact := _COMPACT.fullmatch(text):
        text = f"{compact[1]}T{compact[2] or '0000'}"
    elif isinstance(value, Real | Decimal) and not isinstance(value, bool):
        return _since_1970(float(value))
    elif _HOUR_OR_SECONDS.fullmatch(text):
        raise ValueError(text)
    elif re.fullmatch(r"-?\d{9,}(\.\d+)?", text):
        return _since_1970(float(text))

    from es_simhash.core.dates import read_date  # dateutil is slow to import

    return read_date(text, date_order)


def _since_1970(number: float) -> datetime:
    return _EPOCH + timedelta(seconds=number / (1 if abs(number) < _SECONDS_BELOW else 1e3))
