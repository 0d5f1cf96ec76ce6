"""Judges a stream of stored documents in place, at a bounded rate."""

import math
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import dataclass, field, replace

from es_simhash.core.arrays import Array
from es_simhash.core.content import Content
from es_simhash.core.documents import Document, Stored
from es_simhash.core.settings import Settings
from es_simhash.errors import InputError, UsageError
from es_simhash.pipeline.batches import Batching
from es_simhash.pipeline.documents import in_place
from es_simhash.pipeline.pipeline import Pipeline, Results
from es_simhash.pipeline.recent import Recent


@dataclass(frozen=True)
class InPlace:
    """The same code serves a backfill in one process, and each share of one that is spread."""

    batching: Batching = field(default_factory=Batching)
    rate: float | None = None
    """Documents a second."""

    def __post_init__(self) -> None:
        if self.rate is not None and not self.rate > 0:
            raise UsageError(f"rate is a number of documents a second above 0, not {self.rate}")

    @property
    def batch_size(self) -> int:
        return math.ceil(min(self.batching.batch_size, self.rate or math.inf))

    def judge(
        self,
        pipeline: Pipeline,
        settings: Settings,
        stored: Iterable[Stored],
        dry_run: Recent | None = None,
        known: Callable[[list[Document]], Array] | None = None,
    ) -> Results:
        documents = (self._document(one, settings, pipeline.store.target) for one in stored)
        batching = replace(self.batching, batch_size=self.batch_size)
        due = time.monotonic()
        with closing(pipeline.run(documents, settings, batching, dry_run, known=known)) as batches:
            for results in batches:
                yield results
                if self.rate:
                    due += len(results) / self.rate
                    time.sleep(max(0, due - time.monotonic()))
                    due = max(due, time.monotonic())  # a stall earns no burst afterwards

    def _document(self, stored: Stored, settings: Settings, target: str) -> Document:
        try:
            return in_place(stored, settings, target)
        except InputError as error:
            return Document(stored.address, {}, Content(), "in_place", stored, str(error))
