"""What the story rule needs from a store: the holders of keys, and the texts of keepers."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from es_simhash.core.arrays import Array
from es_simhash.core.content import text_of
from es_simhash.core.documents import Address
from es_simhash.core.filters import Select
from es_simhash.core.format.terms import read_story_signatures
from es_simhash.core.matching.entries import Entries, Entry
from es_simhash.core.matching.rule import Rule
from es_simhash.core.settings import Settings
from es_simhash.core.story.matcher import StoryMatcher
from es_simhash.core.story.model import model_of
from es_simhash.errors import IncompleteSearchError
from es_simhash.pipeline.recent import keepers_among
from es_simhash.stores.protocol import Store


def keeper_texts(store: Store, settings: Settings, keepers: list[Entry]) -> list[str | None]:
    """Each keeper's text as it is now, or None if the keeper has been deleted."""
    texts = []
    for stored in store.get([cast(Address, keeper.identity) for keeper in keepers]):
        text = text_of(stored.source, settings.fields) if stored else None
        if stored and not text and stored.marks.holds_wording:
            raise IncompleteSearchError(
                f"the story rule must read document {stored.address.id!r}, whose `_source` has no "
                f"text in {', '.join(settings.fields)}; run `repair` if the text was removed, or "
                "else use an index that keeps the text"
            )
        texts.append(text)
    return texts


def stored_holders(store: Store, settings: Settings, rule: Rule, signatures: Array) -> Entries:
    """The documents that hold a key of these signatures."""
    searchable = signatures[signatures["has_fingerprint"]]
    fetched = store.candidates(searchable, rule, Select(store.target, settings).judged_or_indexed)
    found = list({stored.address: stored for stored in fetched}.values())
    return keepers_among(found, read_story_signatures([d.marks for d in found]), settings)


def story_matcher(
    store: Store,
    settings: Settings,
    rule: Rule,
    batch: Entries,
    texts: Sequence[str],
    holders: Entries | None = None,
) -> StoryMatcher:
    """Compares these documents with the stored keepers.

    Nothing is written. A document whose identity is a stored address is not compared with itself.
    """
    if holders is None:
        holders = stored_holders(store, settings, rule, batch.signatures)
    fetch = partial(keeper_texts, store, settings)
    return StoryMatcher(rule, model_of(settings.weights), batch, texts, holders, fetch)
