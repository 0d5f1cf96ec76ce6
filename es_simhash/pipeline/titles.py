"""Tells a writer, once, that a title which is not compared speaks against a verdict."""

from collections.abc import Sequence

from es_simhash.core.documents import Document, Stored
from es_simhash.core.titles import TITLE_FIELDS, tell_apart, unread_title, warn_of_titles
from es_simhash.pipeline.batch_writer import Result
from es_simhash.pipeline.recent import Recent
from es_simhash.stores.protocol import Store


class TitleCheck:
    def __init__(self, store: Store) -> None:
        self._store, self._has_warned = store, False

    def of_batch(
        self,
        documents: Sequence[Document],
        results: Sequence[Result],
        found: Sequence[Stored],
        recent: Recent,
    ) -> None:
        """`found` is what the batch's look-up gave."""
        settings = recent.settings
        titled = [
            (document, title, keeper)
            for document, result in zip(documents, results, strict=True)
            if result.is_new and (keeper := result.verdict.duplicate_of) and not self._has_warned
            if (title := unread_title(document.source, settings))
        ]
        if not titled:
            return
        sources = {document.address.id: document.source for document in documents}
        lacking = {keeper for _, _, keeper in titled} - sources.keys()
        addresses = {stored.address for stored in found if stored.address.id in lacking}
        addresses.update(address for id in lacking for address in recent.with_id(id))
        stored = self._store.get([address for address in addresses if address.index], TITLE_FIELDS)
        sources.update((keeper.address.id, keeper.source) for keeper in stored if keeper)
        for document, title, keeper in titled:
            its_title = unread_title(sources.get(keeper, {}), settings)
            if tell_apart(title, its_title, document.content.text):
                self._has_warned = True
                warn_of_titles(document.address.id, title, keeper, its_title)
                return
