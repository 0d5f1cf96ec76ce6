"""Finds the documents that hold a quotation. It reads their texts, and needs no marks."""

import time
from collections.abc import Iterable, Iterator, Sequence

from es_simhash.core.content import stored_text
from es_simhash.core.documents import Stored
from es_simhash.core.filters import all_of
from es_simhash.core.jsontext import Json
from es_simhash.core.matching.matches import Match, ranked
from es_simhash.core.settings import Settings, resolve
from es_simhash.core.text.quotes import Quotation, Quote
from es_simhash.errors import StoreError, UsageError
from es_simhash.jobs.find import Criteria
from es_simhash.stores.protocol import Store
from es_simhash.stores.retry import repeat_if_stale
from es_simhash.stores.server.quotes import has_few_whole_words, quote_filter
from es_simhash.stores.server.store import ServerStore

_FEW_CANDIDATES = 300
_LAYOUT_SECONDS = 30


def find_quote(store: Store, chosen: Json, text: str, criteria: Criteria) -> list[Match]:
    """A match's `distance` is the number of words that differ."""
    if criteria != Criteria(filter=criteria.filter):
        raise UsageError("a quote is found by its words; leave out thresholds, figures and plans")
    quote, filter = Quote(text), criteria.filter
    if not isinstance(store, ServerStore):
        return _matches(store, quote, _fields(resolve(chosen, store.settings())), all_of(filter))
    layout = store.layout()
    if not layout.indices or time.monotonic() - layout.read_at > _LAYOUT_SECONDS:
        layout = store.layout(fresh=True)
    layout.require_exists()
    stored = layout.stored_settings(store.target)
    fields = _fields(resolve(chosen, Settings.from_stored(stored) if stored else None))

    def search(*, thorough: bool, prefixes: bool = True) -> list[Match]:
        where = quote_filter(quote, fields, layout, prefixes=prefixes, thorough=thorough)
        try:
            return _matches(store, quote, fields, all_of(where, filter))
        except StoreError as error:
            if not prefixes or "allow_expensive_queries" not in str(error):
                raise
        return search(thorough=thorough, prefixes=False)

    found = search(thorough=False)
    return search(thorough=True) if not found and has_few_whole_words(quote) else found


def _matches(store: Store, quote: Quote, fields: Sequence[str], where: Json) -> list[Match]:
    few = store.fetch(where, fields, limit=_FEW_CANDIDATES)
    if len(few) < _FEW_CANDIDATES:
        return ranked(_holders(quote, fields, few))
    return repeat_if_stale(lambda: ranked(_holders(quote, fields, store.scan(where, fields))))


def _fields(settings: Settings) -> Sequence[str]:
    if settings.fingerprint_field:
        raise UsageError("a quote is looked for in texts, and this index has only fingerprints")
    return settings.fields


def _holders(quote: Quote, fields: Sequence[str], documents: Iterable[Stored]) -> Iterator[Match]:
    for stored in documents:
        texts = {field: stored_text(stored.source, [field]) for field in fields}
        places = [(at, field) for field, text in texts.items() if (at := quote.place_in(text))]
        if places:
            (changes, start, end), field = min(places)
            id, index, routing = stored.address
            quotation = Quotation(field, start, end, texts[field][start:end])
            yield Match(id, index, changes, routing=routing, quotation=quotation)
