"""The methods of `Index` that write new documents."""

import warnings
import weakref
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import Future
from typing import Any

from es_simhash.core.verdicts import Remove, Verdict
from es_simhash.errors import SimhashWarning
from es_simhash.index.base import IndexBase
from es_simhash.jobs import annotate, ingest
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, Batching
from es_simhash.pipeline.documents import Policy, require_policy
from es_simhash.pipeline.intake import DEFAULT_ID_FIELD, Documents, take_in


class Writing(IndexBase):
    def setup(self) -> None:
        """Create the index, or add our mapping and settings to it. No document is touched."""
        self._pipeline.view.install(self.settings, thorough=True)

    def add(
        self,
        document: Any,
        on_duplicate: Policy = "tag",
        *,
        remove: Remove = "covered",
        id_field: str = DEFAULT_ID_FIELD,
    ) -> Verdict:
        """Index one document, and return its verdict once it is stored.

        Concurrent callers are batched together, and see each other's documents.
        """
        return self._submit(document, on_duplicate, remove, id_field, waits=True).result()

    def _submit(
        self,
        document: Any,
        on_duplicate: Policy,
        remove: Remove,
        id_field: str,
        waits: bool = False,
    ) -> Future[Verdict]:
        require_policy(on_duplicate, remove)
        return ingest.add(self._pipeline, document, on_duplicate, remove, id_field, waits)

    def verdict(self, document: Any, *, id_field: str = DEFAULT_ID_FIELD) -> Verdict:
        """The verdict that the match rule would give this document now. Nothing is written."""
        return ingest.verdict(self._pipeline, self._stored_settings(), document, id_field)

    def ingest(
        self,
        documents: Documents,
        on_duplicate: Policy = "tag",
        *,
        remove: Remove = "covered",
        id_field: str = DEFAULT_ID_FIELD,
        batch_size: int = DEFAULT_BATCH_SIZE,
        workers: int = 1,
        max_wait: float | None = None,
    ) -> Generator[Verdict, None, None]:
        """Index documents, and yield one verdict each, in order. The work is done as you iterate.

        A duplicate is indexed and marked. Under `skip` it is left out if it says nothing new, or
        in any case with `remove="all"`. For a slow feed, `max_wait` is how many seconds a record
        may wait for its batch to fill; the input is then read in a thread of ours.
        """
        require_policy(on_duplicate, remove)
        settings, batching = self.settings, Batching(batch_size, workers, max_wait)
        items = take_in(documents, settings, id_field)
        return _to_be_iterated(
            ingest.ingest(self._pipeline, settings, items, on_duplicate, remove, batching)
        )

    def annotate(
        self, actions: Iterable[Any], *, batch_size: int = DEFAULT_BATCH_SIZE, workers: int = 1
    ) -> Iterator[Any]:
        """Tag the actions of a bulk helper: `helpers.bulk(client, index.annotate(actions))`.

        It cannot see whether the writes succeed, so it never drops one; `repair` mends the groups.
        """
        store, batching = self._server("annotate"), Batching(batch_size, workers)
        return annotate.annotate(self._pipeline, store, self.settings, actions, batching)


def _to_be_iterated(verdicts: Generator[Verdict, None, None]) -> Generator[Verdict, None, None]:
    """Warn if the caller drops the generator unstarted, believing the documents are indexed."""

    def started() -> Generator[Verdict, None, None]:
        reminder.detach()
        yield from verdicts

    generator = started()
    message = "nothing was ingested: ingest() does its work as you iterate over its verdicts"
    reminder = weakref.finalize(generator, warnings.warn, message, SimhashWarning)
    return generator
