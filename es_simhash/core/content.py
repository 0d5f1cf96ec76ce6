"""The parts of a document that its verdict depends on."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from es_simhash.core.arrays import Array
from es_simhash.core.fingerprinting.fingerprint import Fingerprint
from es_simhash.core.fingerprinting.signatures import bare_signatures
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings
from es_simhash.core.times import instant_ms
from es_simhash.errors import InputError


@dataclass(slots=True)
class Content:
    text: str = ""
    fingerprint: Fingerprint | None = None
    """A ready one, in place of the text."""
    scope: int = 0
    time: int = 0

    @property
    def digest(self) -> str:
        """Changes with any edit to the text, even one that normalisation would hide."""
        return digest_of(self.fingerprint.hex if self.fingerprint else self.text)


def digest_of(text: str, digits: int = 16) -> str:
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:digits]


def read_content(document: Mapping[str, Any], settings: Settings) -> Content:
    """Raises `InputError` where a field holds something that we would have to guess about."""
    if settings.fingerprint_field:
        content = Content(fingerprint=_ready_fingerprint(document, settings.fingerprint_field))
    else:
        content = Content(text_of(document, settings.fields))
    if settings.scope:
        content.scope = int(digest_of("\n".join(scope_values(document, settings.scope))), 16)
    if settings.time_field:
        time = next(values_at(document, settings.time_field), None)
        if time is None:
            raise InputError(f"no time in {settings.time_field!r}, which `within` needs; add one")
        content.time = instant_ms(time, settings.date_order)
    return content


def scope_values(document: Mapping[str, Any], field: str) -> list[str]:
    return sorted(set(_strings(document, field)))


def text_of(document: Mapping[str, Any], fields: Sequence[str]) -> str:
    """Every value of these fields, a line each."""
    if len(fields) == 1 and type(text := document.get(fields[0])) is str:
        return text
    return "\n".join(text for field in fields for text in _strings(document, field))


def stored_text(document: Mapping[str, Any], fields: Sequence[str]) -> str:
    """Empty if the document was edited, since its verdict, into something that is no text."""
    try:
        return text_of(document, fields)
    except InputError:
        return ""


def signatures_of(contents: Sequence[Content], settings: Settings) -> Array:
    """One signature a content."""
    if settings.fingerprint_field:
        signatures = bare_signatures([content.fingerprint for content in contents])
    else:
        signatures = settings.rule.sign([content.text for content in contents], settings.recipe)
    signatures["scope"] = [content.scope for content in contents]
    signatures["time"] = [content.time for content in contents]
    return signatures


def _strings(document: Mapping[str, Any], field: str) -> list[str]:
    strings = []
    for value in values_at(document, field):
        if isinstance(value, Mapping):
            inner = next(iter(value), "name")
            raise InputError(f"{field!r} is an object; name a field in it, such as {field}.{inner}")
        if isinstance(value, bytes):
            raise InputError(f"{field!r} holds bytes; decode them to text first")
        strings.append(str(value).lower() if isinstance(value, bool) else spelt(value))
    return strings


def spelt(value: object) -> str:
    """The value as text. Spreadsheets hold 7 as 7.0."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _ready_fingerprint(document: Mapping[str, Any], field: str) -> Fingerprint | None:
    value = next(values_at(document, field), "")
    if isinstance(value, str):
        return Fingerprint.from_hex(value) if value.strip() else None
    return Fingerprint(value)
