"""Looks, without writing, for what `repair` would mend."""

import math
from collections.abc import Iterator
from contextlib import closing
from itertools import islice

from es_simhash.core.documents import Stored
from es_simhash.core.filters import Select
from es_simhash.core.format.marks import UNJUDGED
from es_simhash.core.jsontext import Json
from es_simhash.core.records import values_at
from es_simhash.core.settings import Settings
from es_simhash.inspection.evidence import whole_keepers
from es_simhash.jobs.scanning import OnProgress, pages
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched, weight
from es_simhash.pipeline.documents import is_as_judged
from es_simhash.pipeline.double_keepers import matching_keepers
from es_simhash.pipeline.groups import GroupReader
from es_simhash.pipeline.triggers import unmet_overrides
from es_simhash.stores.protocol import Order, Store

_PROBES = 20


class Checks:
    """Where there are more than `sample` keepers or duplicates, it estimates from that many."""

    def __init__(self, store: Store, settings: Settings, sample: int) -> None:
        self._store, self._settings, self._sample = store, settings, sample
        self._select = Select(store.target, settings)
        some = store.fetch(self._select.keepers, settings.content_fields, limit=_PROBES)
        self.sees_texts = not some or any(map(self._has_text, some))
        """False for an index that leaves the texts out of `_source`."""

    def orphans(self, on_progress: OnProgress | None) -> int:
        """Among all the duplicates. Keepers are read as they are now, refreshed or not."""
        orphans = 0
        for page in pages(self._store, self._select.duplicates, [], on_progress=on_progress):
            keepers = whole_keepers(self._store, self._settings, page)
            distinct = {keeper.address: keeper for keeper in keepers if keeper}
            standing = {address for address, one in distinct.items() if self._stands(one)}
            orphans += sum(not keeper or keeper.address not in standing for keeper in keepers)
        return orphans

    def edited(self, where: Json, total: int) -> int:
        """How many of these `total` documents no longer say what they were judged by."""
        if not (self.sees_texts and total):
            return 0
        documents = (stored for page in self._sampled(where) for stored in page)
        found = sum(not is_as_judged(stored, self._settings) for stored in documents)
        return self._scaled(found, total)

    def double_keepers(self, total: int) -> int:
        """How many keepers there are too many. Of n that match each other, one would stay."""
        overrides, surplus = self._store.overrides(), 0.0
        for page in self._sampled(self._select.keepers):
            page = [d for d in page if not overrides.sets_apart(d.address.id, d.marks.group)]
            for others in matching_keepers(self._store, self._settings, page):
                count = sum(not overrides.sets_apart(at.id, group) for at, group in others.items())
                surplus += count / (count + 1)
        return self._scaled(surplus, total)

    def waiting_overrides(self) -> int:
        """Those not in effect, leaving out any on a document that is gone or has no verdict."""
        overrides = self._store.overrides()
        reader = GroupReader(self._store, self._settings)
        return len(unmet_overrides(reader, overrides, overrides.ids))

    def _sampled(self, where: Json) -> Iterator[list[Stored]]:
        """Group ids are digests, so the first few by group are stories chosen as if at random."""
        order = [Order(self._select.field("group"))]
        with closing(self._store.scan(where, self._settings.source_fields, order)) as documents:
            sample = islice(documents, self._sample)
            yield from batched(sample, DEFAULT_BATCH_SIZE, lambda stored: weight(stored.source))

    def _scaled(self, found: float, total: int) -> int:
        """Anything found counts for at least one."""
        return math.ceil(round(found * max(1, total / self._sample), 6))

    def _stands(self, keeper: Stored) -> bool:
        marks = keeper.marks
        if not marks.is_keeper:
            return False
        is_unreadable = not self.sees_texts or marks.stamp == UNJUDGED
        return is_unreadable or is_as_judged(keeper, self._settings)

    def _has_text(self, stored: Stored) -> bool:
        return any(list(values_at(stored.source, name)) for name in self._settings.content_fields)
