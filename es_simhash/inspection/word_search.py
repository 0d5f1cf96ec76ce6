"""Finds stories by their words on either store, with the folding of the fingerprints."""

import re
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from itertools import islice

from es_simhash.core.content import stored_text
from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select, all_of, any_of, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.core.text.markup import visible_text
from es_simhash.core.text.quotes import Place, Quote
from es_simhash.errors import InputError
from es_simhash.inspection.shown import shown_texts
from es_simhash.stores.protocol import Store
from es_simhash.stores.server.quotes import quote_filter
from es_simhash.stores.server.store import ServerStore

_TERM = re.compile(r'["“]([^"“”]+)["”]|(\S+)')
_MOST_TERMS = 12
_BEFORE, _AFTER = 60, 160


@dataclass(frozen=True)
class Hit:
    """A document, which stands for its story."""

    id: str
    group: str | None
    size: int
    fields: dict[str, str]
    snippet: list[str]
    """Text and hits in turn."""


@dataclass(frozen=True)
class WordSearch:
    store: Store
    settings: Settings
    show: Sequence[str] = ()

    def stories(self, words: str, limit: int) -> list[Hit]:
        """The document with this id, then the stories with the whole phrase, then with each term.

        A term is a word, or what stands in quotation marks.
        """
        terms = [term for found in _TERM.findall(words) for term in _quote("".join(found))]
        phrase = _quote(words)
        found = self.store.fetch(with_ids([words.strip()]), self._fields) if words.strip() else []
        for asked in [phrase, terms] if 1 < len(terms) <= _MOST_TERMS else [phrase]:
            if asked and len(found) < limit:
                with closing(self.store.scan(self._narrowed(asked), self._fields)) as documents:
                    found += islice(self._holders(documents, asked, found), limit - len(found))
        groups = [stored.marks.group for stored in found]
        members = Select(self.store.target, self.settings).in_groups(groups)
        sizes = self.store.tally(members, "group", len(groups)) if groups else {}
        return [
            Hit(
                stored.address.id,
                stored.marks.group or None,
                sizes.get(stored.marks.group, 1),
                shown_texts(stored.source, self.show),
                self._snippet(stored, phrase, terms[:_MOST_TERMS]),
            )
            for stored in found[:limit]
        ]

    @property
    def _fields(self) -> list[str]:
        return [*self.settings.fields, *self.show]

    def _narrowed(self, terms: Sequence[Quote]) -> Json:
        """A file has no index of words, so it is read from the start."""
        if not isinstance(self.store, ServerStore):
            return all_of()
        fields, layout = self.settings.fields, self.store.layout()
        return all_of(*(any_of(quote_filter(t, fields, layout), *self._in_shown(t)) for t in terms))

    def _in_shown(self, term: Quote) -> list[Json]:
        phrase = {"query": term.text, "operator": "and", "lenient": True}
        return [{"match": {field: phrase}} for field in self.show]

    def _holders(
        self, documents: Iterator[Stored], terms: Sequence[Quote], known: Sequence[Stored]
    ) -> Iterator[Stored]:
        seen = {stored.marks.group or stored.address for stored in known}
        for stored in documents:
            if (story := stored.marks.group or stored.address) not in seen:
                text = stored_text(stored.source, self._fields)
                if all(term.place_in(text) for term in terms):
                    seen.add(story)
                    yield stored

    def _snippet(self, stored: Stored, phrase: list[Quote], terms: list[Quote]) -> list[str]:
        text = visible_text(stored_text(stored.source, self._fields))
        return snippet(text, _places(phrase, text) or _places(terms, text))


def snippet(text: str, places: Sequence[Place]) -> list[str]:
    """The text around each place, with the places at the odd positions."""
    parts: list[str] = []
    at = 0
    for _, start, end in sorted(places, key=lambda place: place.start):
        if start >= at:
            gap, keep = text[at:start], _BEFORE if parts else 0
            is_short = len(gap) <= keep + _BEFORE
            parts += [gap if is_short else f"{gap[:keep]}…{gap[-_BEFORE:]}", text[start:end]]
            at = end
    return [*parts, text[at : at + _AFTER] + "…" * (len(text) > at + _AFTER)]


def _places(terms: Sequence[Quote], text: str) -> list[Place]:
    return [place for term in terms if (place := term.place_in(text))]


def _quote(text: str) -> list[Quote]:
    """None where there is only punctuation."""
    with suppress(InputError):
        return [Quote(text.strip())]
    return []
