"""Does one thing to every page of documents, in this process or on workers."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

from es_simhash.core.documents import Address, Stored
from es_simhash.core.filters import all_of, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.jobs.scanning import Listeners, Selection, pages, read_page
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.pipeline.workers import Workers

T = TypeVar("T")
OnPage = Callable[[Pipeline, Settings, list[Stored]], T]
"""It may be pickled, and run twice."""

_LISTED_AT_ONCE = 10_000


@dataclass(frozen=True)
class Sweep:
    pipeline: Pipeline
    settings: Settings
    selection: Selection
    listeners: Listeners
    workers: Workers | None

    def over(self, where: Json, fields: Sequence[str], on_page: OnPage[T]) -> Iterator[T]:
        """What `on_page` returns for each page of the selected documents, in order."""
        store, order = self.pipeline.store, self.selection.order
        where, on_progress = all_of(where, self.selection.query), self.listeners.on_progress
        store.refresh()
        if self.workers is None:
            for page in pages(store, where, fields, order, on_progress):
                yield on_page(self.pipeline, self.settings, page)
            return
        done, total = 0, store.count(where)
        with closing(store.addresses(where, order, _LISTED_AT_ONCE)) as addresses:
            listed = batched(addresses, DEFAULT_BATCH_SIZE)
            tasks = (partial(_on_worker, where, fields, on_page, some) for some in listed)
            for results in self.workers.map(tasks):
                yield from results
                done = min(done + DEFAULT_BATCH_SIZE, total)
                if on_progress:
                    on_progress(done, total)


def _on_worker(
    where: Json,
    fields: Sequence[str],
    on_page: OnPage[T],
    addresses: list[Address],
    pipeline: Pipeline,
    settings: Settings,
) -> list[T]:
    store = pipeline.store
    found = store.fetch(all_of(where, with_ids({address.id for address in addresses})), fields=[])
    by_address = {stored.address: stored for stored in found}
    page = [by_address[address] for address in addresses if address in by_address]
    return [on_page(pipeline, settings, part) for part in read_page(store, page, fields)]
