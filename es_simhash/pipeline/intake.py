"""Gives each input record its id and content, or the reason why it fails."""

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from typing import Any

from es_simhash.core.content import Content, digest_of, read_content, scope_values, spelt
from es_simhash.core.preference import require_comparable
from es_simhash.core.records import Record, is_missing, values_at
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Verdict, failed_verdict
from es_simhash.errors import InputError, SimhashWarning
from es_simhash.pipeline.foreign import as_mapping, documents_in
from es_simhash.pipeline.key_counts import KeyCounts
from es_simhash.pipeline.scopes import ScopeSpellings

Documents = Iterable[Any]
"""Mappings, texts, `Record`s or `elasticsearch.dsl` documents; or a data frame."""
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
    """One item a document, or a row of a data frame.

    It warns of scopes that look alike, and at the end of repeated ids and of input with no text.
    """
    return _items(documents_in(documents, settings.content_fields[0], id_field), settings, id_field)


def take_one(document: object, settings: Settings, id_field: str) -> Item:
    """The item of a lone document. Nothing is remembered, so any thread may call this.

    A document without an id counts as the first of its kind: sent again, it gets the same id.
    """
    return _item(document, settings, id_field, _Ids(KeyCounts()))


def without_clashes(records: Iterable[Record], settings: Settings) -> Iterator[Record]:
    """Fails each listed record that would replace an earlier one with another text.

    That happens where a column called `id` only numbers the rows of each file.
    """
    with closing(KeyCounts()) as seen:
        for record in records:
            fields = record.fields
            id = fields.get("_id") or fields.get(DEFAULT_ID_FIELD)
            if record.is_listed and not is_missing(id):
                name = (spelt(id), str(fields.get("_routing")))
                texts = [list(values_at(fields, field)) for field in settings.content_fields]
                version = hash((name, str(texts)))
                if seen.add(hash(name)) == 1:
                    seen.add(version)
                elif not seen.count(version):
                    record.error = (
                        f"an earlier record has the id {id!r:.60} and another text; give each an "
                        "id of its own, or give --id-field id if later ones should replace it"
                    )
            yield record


class _Ids:
    """The ids of one input, in order."""

    def __init__(self, seen: KeyCounts) -> None:
        self._seen = seen
        self.number = 1
        """Of the record at hand."""
        self.repeats = 0
        self.first_repeat = ""

    def place(self, record: Record) -> str:
        return record.origin or f"record {self.number}"

    def id_of(self, record: Record, given: str | None) -> str:
        """The given id, or one made from the record."""
        if given is None:
            return _made_id(record.fields, self._seen)
        if self._seen.add(hash((given, str(record.fields.get("_routing"))))) > 1:
            self.repeats += 1
            self.first_repeat = self.first_repeat or f"{given!r} at {self.place(record)}"
        return given


def _items(documents: Iterable[object], settings: Settings, id_field: str) -> Iterator[Item]:
    has_text, scopes = False, ScopeSpellings(settings.scope or "")
    with closing(KeyCounts()) as seen:
        ids = _Ids(seen)
        for number, document in enumerate(documents, 1):
            ids.number = number
            item = _item(document, settings, id_field, ids)
            if settings.scope and not item.error:
                scopes.add(scope_values(item.record.fields, settings.scope))
            has_text = has_text or bool(item.content.text or item.content.fingerprint)
            yield item
    if ids.repeats:
        first = ids.first_repeat
        _warn(f"repeated ids: {ids.repeats:,}, first {first}; if that is wrong, see --id-field")
    if ids.number > 1 and not has_text:
        _warn(f"no record has anything in {', '.join(settings.content_fields)}; check --field")


def _item(document: object, settings: Settings, id_field: str, ids: _Ids) -> Item:
    record, id = _as_record(document, settings), None
    try:
        if record.error:
            raise InputError(record.error)
        id = _given_id(record.fields, id_field)
        if routing := record.fields.get("_routing"):
            _storable(str(routing), "routing")
        id = ids.id_of(record, id)
        require_comparable(record.fields, settings)
        return Item(id, record, read_content(record.fields, settings))
    except (InputError, RecursionError) as error:
        return Item(id or ids.place(record), record, Content(), str(error))


def _warn(message: str) -> None:
    warnings.warn(message, SimhashWarning, stacklevel=3)


def _as_record(document: object, settings: Settings) -> Record:
    if isinstance(document, Record):
        return document
    if isinstance(fields := as_mapping(document), Mapping):
        return Record(dict(fields))  # the caller may reuse its mapping for the next one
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
    if is_missing(value) or (isinstance(value, str) and not value):
        return None
    if isinstance(value, Mapping | list | tuple | bytes | bool) or getattr(value, "ndim", None):
        raise InputError(f"the id is {value!r:.40}, not a text or number; name another --id-field")
    id = spelt(value)
    if len(id.encode(errors="replace")) > _MAX_ID_BYTES:
        raise InputError(f"the id is over {_MAX_ID_BYTES} bytes long; name another --id-field")
    return _storable(id, "id")


def _storable(name: str, role: str) -> str:
    if "\0" in name or name.encode(errors="replace").decode() != name:
        raise InputError(f"the {role} holds a NUL or half a surrogate pair; mend it")
    return name


def _made_id(fields: Mapping[str, Any], seen: KeyCounts) -> str:
    """The same for the same input, so that running it again adds no second copies."""
    try:
        text = json.dumps(dict(fields), sort_keys=True, separators=(",", ":"), default=str)
    except (TypeError, ValueError) as error:
        raise InputError(f"has no id and is not JSON ({error}); give it an id") from None
    digest = digest_of(text, digits=32)
    return f"{digest}-{seen.add(int(digest[:15], 16))}"
