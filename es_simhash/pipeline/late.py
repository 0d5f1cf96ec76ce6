"""Judges again what a writer stored after its turn had run out."""

from contextlib import suppress

from es_simhash.core.content import signatures_of
from es_simhash.core.documents import Document
from es_simhash.core.filters import Select, all_of
from es_simhash.core.jsontext import Json
from es_simhash.core.settings import Settings
from es_simhash.errors import InputError
from es_simhash.pipeline.documents import in_place
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.settling import Result, Settling, Write, look_up
from es_simhash.stores.protocol import Store


class LateWrites:
    """The next turn can run out too, so no document or group that was in doubt is ever dropped."""

    def __init__(self, store: Store, results: list[Result]) -> None:
        self._store = store
        self.results = {result.address: result for result in results if result.is_written}
        """The latest of each document."""
        self.is_settled = not self.results
        self._groups: set[str] = set()

    def judge_again(self, recent: Recent, write: Write) -> None:
        """One pass, in a turn and on a refreshed index."""
        store, settings = self._store, recent.settings
        documents = self._in_doubt(settings)
        signatures = signatures_of([document.content for document in documents], settings)
        found = look_up(store, settings, documents, signatures)
        results = Settling(store, recent, found, write).settle(documents, signatures)
        self.is_settled = not any(result.is_conflict for result in results)
        for document, result in zip(documents, results, strict=True):
            if result.marks:
                self.results[result.address] = result
            elif not result.is_conflict:  # a conflict can hide a write whose reply was lost
                continue
            before = document.stored.marks if document.stored else {}
            if _keeps(before) and not _keeps(result.marks):
                # Its copies come in the next pass, as this one may just have added to them.
                self._groups.add(before["group"])
                self.is_settled = False

    def _in_doubt(self, settings: Settings) -> list[Document]:
        """The late documents as they are now, and the copies of those that gave up keeping."""
        store, select = self._store, Select(self._store.target, settings)
        in_groups = all_of(select.duplicates, select.in_groups(self._groups))
        copies = store.fetch(in_groups, fields=[]) if self._groups else []
        addresses = list(dict.fromkeys([*self.results, *(copy.address for copy in copies)]))
        documents = []
        for stored in filter(None, store.get(addresses)):
            with suppress(InputError):
                documents.append(in_place(stored, settings, store.target))
        return documents


def _keeps(marks: Json | None) -> bool:
    return marks is not None and marks.get("duplicate") is False
