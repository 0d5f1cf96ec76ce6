"""Which copy of a story makes the better keeper."""

import re
from collections.abc import Mapping
from contextlib import suppress
from decimal import Decimal
from typing import Any

from es_simhash.core.documents import Document
from es_simhash.core.records import values_at
from es_simhash.core.settings import LONGEST, Settings
from es_simhash.core.text.prose import prose_text
from es_simhash.core.times import DATE_ORDERS, instant_ms
from es_simhash.errors import InputError

_VERSION = re.compile(r"(\d\.\d\d?|\d\d\.\d)\.\d\d")
"""Such as 1.2.10, which is a date only if there is a date order."""


def is_preferred(one: Document, other: Document, settings: Settings) -> bool:
    """Whether `one` is strictly better. A document without the field is worse than any with it."""
    if settings.prefer == LONGEST:
        return _length(one) > _length(other)
    if not settings.prefer_field:
        return False
    ours, theirs = (
        _values(document, settings.prefer_field, settings.date_order) for document in (one, other)
    )
    if None in (*ours, *theirs):
        return False
    if not (ours and theirs):
        return bool(ours)
    if isinstance(ours[0], str) != isinstance(theirs[0], str):
        return isinstance(theirs[0], str)  # such as "n/a" among ranks
    if settings.prefer == settings.prefer_field:
        return bool(min(ours) < min(theirs))
    return bool(max(ours) > max(theirs))


def require_comparable(source: Mapping[str, Any], settings: Settings) -> None:
    """Raises `InputError` for a date such as 01/02/2026, unless the date order settles it."""
    for value in values_at(source, settings.prefer_field) if settings.prefer_field else ():
        if _comparable(value, settings.date_order) is None:
            instant_ms(value, settings.date_order)


def _values(document: Document, field: str, date_order: str | None) -> list[Any]:
    """Its numbers and times, or else its texts."""
    found = values_at(document.source, field)
    values = [_comparable(value, date_order) for value in found if str(value).strip()]
    return [value for value in values if not isinstance(value, str)] or values


def _length(document: Document) -> int:
    return len(" ".join(prose_text(document.content.text).split()))


def _comparable(value: Any, date_order: str | None) -> Decimal | int | str | None:
    """Numbers and times compare as such, though a CSV file gives them as text.

    None for a date that needs another order of day and month: as text it would sort wrongly.
    """
    with suppress(ArithmeticError):
        if (number := Decimal(str(value))).is_finite():
            return number
    with suppress(InputError):
        return instant_ms(value, date_order)
    for order in () if _VERSION.fullmatch(str(value)) else DATE_ORDERS:
        with suppress(InputError):
            instant_ms(value, order)
            return None
    return str(value)
