"""Which copy of a story makes the better keeper."""

from contextlib import suppress
from decimal import Decimal
from typing import Any

from es_simhash.core.documents import Document
from es_simhash.core.records import values_at
from es_simhash.core.settings import LONGEST, Settings
from es_simhash.core.text.prose import prose_text
from es_simhash.core.times import instant_ms
from es_simhash.errors import InputError

_NUMBER, _TEXT = 0, 1


def is_preferred(one: Document, other: Document, settings: Settings) -> bool:
    """Whether `one` is strictly better. A document without the field is worse than any with it."""
    if settings.prefer == LONGEST:
        return _length(one) > _length(other)
    if not settings.prefer_field:
        return False
    ours, theirs = (
        [_comparable(value) for value in values_at(document.source, settings.prefer_field)]
        for document in (one, other)
    )
    if not (ours and theirs):
        return bool(ours)
    if settings.prefer == settings.prefer_field:
        return min(ours) < min(theirs)
    return max(ours) > max(theirs)


def _length(document: Document) -> int:
    return len(" ".join(prose_text(document.content.text).split()))


def _comparable(value: Any) -> tuple[int, Any]:
    """Numbers and times compare as such, though a CSV file gives them as text."""
    with suppress(ArithmeticError):
        if (number := Decimal(str(value))).is_finite():
            return _NUMBER, number
    with suppress(InputError):
        return _NUMBER, instant_ms(value)
    return _TEXT, str(value)
