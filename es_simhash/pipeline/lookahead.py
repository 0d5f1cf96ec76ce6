"""Works on the next batch while the server writes the present one."""

from collections.abc import Iterator, Sequence
from concurrent.futures import wait
from contextlib import contextmanager

from es_simhash.core.arrays import Array
from es_simhash.core.documents import Document
from es_simhash.core.judging import Decision
from es_simhash.pipeline.batches import Batch
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.settling import Settling, look_up
from es_simhash.pipeline.threads import in_background
from es_simhash.stores.protocol import Store


class LookAhead:
    """Its search is whole only together with `recent`, so it is void once that is forgotten."""

    def __init__(self, store: Store, recent: Recent, batch: Batch[Document]) -> None:
        self.recent = recent
        self._store, self._batch = store, batch
        self.found = in_background(
            lambda: look_up(store, recent.settings, batch.members, batch.signatures.result())
        )
        self.decisions: list[Decision] | None = None
        """They hold if all of the present batch is stored, and nothing else is written."""
        self.writes = 0
        """The pipeline's count of writes when that batch was done."""

    @contextmanager
    def judging(
        self, documents: Sequence[Document], signatures: Array, decisions: list[Decision]
    ) -> Iterator[None]:
        """Judge the next batch beside the writing of these, during which `recent` stands still."""

        def foresee() -> None:
            expected = Recent(self.recent.settings)
            Settling(self._store, expected, [], None).pretend(documents, signatures, decisions)
            settling = Settling(self._store, self.recent, self.found.result(), None)
            batch = self._batch
            self.decisions = settling.foresee(batch.members, batch.signatures.result(), expected)

        if any(document.stored and document.mode != "in_place" for document in documents):
            yield  # it may replace keepers, which is too rare to be worth foreseeing
            return
        work = in_background(foresee)
        yield
        wait([work])  # if it failed, the batch meets that fault in its own turn
