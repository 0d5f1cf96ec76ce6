"""Gives each input record its id and content, or the reason why it fails."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from es_simhash.core.content import Content, digest_of, read_content, spelt
from es_simhash.core.records import Record, values_at
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict, failed_verdict
from es_simhash.errors import InputError, SimhashWarning, UsageError
from es_simhash.pipeline.occurrences import Occurrences

Documents = Iterable[Mapping[str, Any] | str | Record]
DEFAULT_ID_FIELD = "id"
_MAX_ID_BYTES = 512


@dataclass(slots=True)
class Item:
    id: str
    record: Record
    content: Content
    error: str | None = None

    def failure(self, error: str | None = None) -> Verdict:
        return failed_verdict(self.id, error or self.error or "", self.record.origin)


def take_in(documents: Documents, settings: Settings, id_field: str) -> Iterator[Item]:
    """One item a document. At the end it warns of repeated ids, and of input with no text."""
    if isinstance(documents, str | bytes | Mapping):
        raise UsageError("documents is a single value; put it in a list")
    return _items(documents, settings, id_field)


def take_one(document: object, settings: Settings, id_field: str) -> Item:
    """The item of a lone document. Nothing is remembered, so any thread may call this.

    A document without an id counts as the first of its kind: sent again, it gets the same id.
    """
    return _item(_as_record(document, settings), settings, id_field, "record 1", lambda key: 1)


def _items(documents: Documents, settings: Settings, id_field: str) -> Iterator[Item]:
    repeats, first_repeat, has_text, number = 0, "", False, 0
    with closing(Occurrences()) as seen:
        for number, document in enumerate(documents, 1):
            record = _as_record(document, settings)
            place = record.origin or f"record {number}"
            item = _item(record, settings, id_field, place, seen.add)
            if not item.error and seen.add(hash((item.id, str(record.fields.get("_routing"))))) > 1:
                repeats += 1
                first_repeat = first_repeat or f"{item.id!r} at {place}"
            has_text = has_text or bool(item.content.text or item.content.fingerprint)
            yield item
    if repeats:
        _warn(f"repeated ids: {repeats:,}, first {first_repeat}; if that is wrong, see --id-field")
    if number > 1 and not has_text:
        _warn(f"no record has anything in {', '.join(settings.content_fields)}; check --field")


def _item(
    record: Record, settings: Settings, id_field: str, place: str, count: Callable[[int], int]
) -> Item:
    """`count` says how often a key has come up. `place` names a record that fails without an id."""
    id = None
    try:
        if record.error:
            raise InputError(record.error)
        id = _given_id(record.fields, id_field)
        if routing := record.fields.get("_routing"):
            _storable(str(routing), "routing")
        id = id or _made_id(record.fields, count)
        return Item(id, record, read_content(record.fields, settings))
    except (InputError, RecursionError) as error:
        return Item(id or record.origin or place, record, Content(), str(error))


def _warn(message: str) -> None:
    warnings.warn(message, SimhashWarning, stacklevel=3)


def _as_record(document: object, settings: Settings) -> Record:
    if isinstance(document, Record):
        return document
    if isinstance(document, Mapping):
        return Record(dict(document))  # the caller may reuse its mapping for the next one
    if isinstance(document, str):
        return Record({settings.content_fields[0]: document})
    return Record({}, error=f"a document is a mapping or a text, not {type(document).__name__}")


def _given_id(fields: Mapping[str, Any], id_field: str) -> str | None:
    value = fields.get("_id") if id_field == DEFAULT_ID_FIELD else None
    if value is None:
        value = fields.get(id_field)
    if (
        type(value) is str
        and value.isascii()
        and "\0" not in value
        and 0 < len(value) <= _MAX_ID_BYTES
    ):
        return value
    if value is None:
        value = next(values_at(fields, id_field), fields.get("_id"))
    if value is None or value == "" or value != value:
        return None
    if isinstance(value, Mapping | list | tuple | bytes | bool):
        raise InputError(f"the id is {value!r:.40}, not a text or number; name another --id-field")
    id = spelt(value)
    if len(id.encode(errors="replace")) > _MAX_ID_BYTES:
        raise InputError(f"the id is over {_MAX_ID_BYTES} bytes long; name another --id-field")
    return _storable(id, "id")


def _storable(name: str, role: str) -> str:
    if "\0" in name or name.encode(errors="replace").decode() != name:
        raise InputError(f"the {role} holds a NUL or half a surrogate pair; mend it")
    return name


def _made_id(fields: Mapping[str, Any], count: Callable[[int], int]) -> str:
    """The same for the same input, so that running it again adds no second copies."""
    try:
        text = json.dumps(dict(fields), sort_keys=True, separators=(",", ":"), default=str)
    except (TypeError, ValueError) as error:
        raise InputError(f"has no id and is not JSON ({error}); give it an id") from None
    digest = digest_of(text, digits=32)
    return f"{digest}-{count(int(digest[:15], 16))}"
