"""What the story rule would do otherwise, had it learnt from an index's overrides."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Stored
from es_simhash.core.filters import all_of, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.records import Record
from es_simhash.core.settings import STORY, Settings
from es_simhash.errors import UsageError
from es_simhash.inspection.agreement import Decisions
from es_simhash.inspection.corpus import Corpus
from es_simhash.inspection.evidence import stored_content
from es_simhash.inspection.learning import learn
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.intake import Item
from es_simhash.stores.protocol import Store

ENOUGH_DECISIONS = 10
DEFAULT_LIMIT = 10_000
_EXAMPLES = 10


@dataclass(frozen=True)
class Change:
    count: int
    examples: list[tuple[str, str]]
    """Each a keeper's id and its duplicate's."""


@dataclass(frozen=True)
class Preview:
    documents: int
    """How many were read. The changes are among those of them that no decision names."""
    decisions: int
    before: int
    """With how many decisions the index's rule agrees."""
    after: int
    """The same for the learnt one, each judged by weights that were fitted without it."""
    weights: Json | None
    """None if learning does not help."""
    joined: Change
    """The documents that would become duplicates."""
    separated: Change


def preview(store: Store, settings: Settings, limit: int = DEFAULT_LIMIT) -> Preview:
    """It reads the first `limit` documents, and those that an editor decided on."""
    if settings.fingerprint_field:
        raise UsageError("weights are learnt from texts, and this index has only fingerprints")
    overrides = [one for one in store.overrides() if one.action != "promote"]
    if len(overrides) < ENOUGH_DECISIONS:
        raise UsageError(f"learning takes {ENOUGH_DECISIONS} decided pairs; decide some more")
    named = {id for override in overrides for id in override.ids}
    items = _items(store, settings, limit, named)
    story_rule = replace(settings, match=STORY, min_similarity=None, max_distance=None)
    with Corpus.of(items, replace(settings, match=None), Batching()) as corpus:
        decisions, everyone = Decisions.within(corpus, overrides, True), np.arange(len(corpus))
        now = then = corpus.duplicates(everyone, settings)
        before, learning = decisions.agreeing(now), learn(corpus, story_rule, decisions)
        after = learning.after if learning.is_changed else learning.before
        helps = after > before or (after == before and learning.is_changed)
        if helps:
            then = corpus.duplicates(everyone, replace(story_rule, weights=learning.weights))
    return Preview(
        len(corpus),
        len(decisions.is_merge),
        before,
        after,
        learning.weights if helps else None,
        _only_in(then, now, decisions, corpus.ids),
        _only_in(now, then, decisions, corpus.ids),
    )


def _items(store: Store, settings: Settings, limit: int, named: set[str]) -> Iterator[Item]:
    def item(stored: Stored) -> Item:
        return Item(stored.address.id, Record({}), stored_content(stored, settings))

    unread = set(named)
    with closing(store.scan(all_of(), settings.source_fields)) as documents:
        for stored in islice(documents, limit):
            unread.discard(stored.address.id)
            yield item(stored)
    yield from map(item, store.fetch(with_ids(unread), settings.source_fields))


def _only_in(matches: Array, others: Array, decisions: Decisions, ids: list[str]) -> Change:
    own = matches[~np.isin(matches["position"], np.append(others["position"], decisions.positions))]
    pairs = own[["keeper", "position"]][:_EXAMPLES].tolist()
    return Change(len(own), [(ids[keeper], ids[position]) for keeper, position in pairs])
