"""The few ways in which stored documents move between stories. Each is safe to stop anywhere."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from es_simhash.core.content import digest_of, signatures_of
from es_simhash.core.documents import Address, Change, Document, Stored
from es_simhash.core.filters import Select, all_of, term, with_ids
from es_simhash.core.jsontext import Json
from es_simhash.core.judging import merged_marks
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import stored_verdict
from es_simhash.errors import InputError
from es_simhash.pipeline.batches import DEFAULT_BATCH_SIZE, batched, weight
from es_simhash.pipeline.documents import in_place
from es_simhash.pipeline.recent import Recent
from es_simhash.pipeline.settling import Result, Settling, Write, look_up
from es_simhash.stores.protocol import Store

_READ_AT_ONCE = 200


@dataclass
class Regrouping:
    """Every step searches afresh, so it suits the rare change and not the common path."""

    store: Store
    settings: Settings
    write: Write
    show_writes: Callable[[], None]
    results: dict[Address, Result] = field(default_factory=dict)
    """The latest verdict of each document that was moved."""

    @property
    def select(self) -> Select:
        return Select(self.store.target, self.settings)

    def keepers(self, groups: Iterable[str]) -> dict[str, list[Document]]:
        """A group has none if its keeper was deleted, and two in the middle of a takeover."""
        select, found = self.select, defaultdict(list)
        is_first = term(select.field("duplicate"), False)
        for keeper in self.read(self._search(all_of(select.in_groups(groups), is_first))):
            if not marks_of(keeper)["duplicate"]:
                found[marks_of(keeper)["group"]].append(keeper)
        return found

    def members(self, groups: Iterable[str]) -> list[Stored]:
        """The marks of the groups' duplicates."""
        return self._search(all_of(self.select.in_groups(groups), self.select.duplicates))

    def named(self, ids: Iterable[str]) -> dict[str, Document]:
        return {d.address.id: d for d in self.read(self._search(with_ids(ids)))}

    def read(self, found: Iterable[Stored]) -> list[Document]:
        return self.at([stored.address for stored in found])

    def at(self, addresses: Sequence[Address]) -> list[Document]:
        """The documents as they are now, less those that are gone or have lost their verdict."""
        documents, settings = [], self.settings
        for start in range(0, len(addresses), _READ_AT_ONCE):
            for now in self.store.get(addresses[start : start + _READ_AT_ONCE]):
                if now and now.marks.get("settings") == settings.stamp:
                    with suppress(InputError):
                        documents.append(in_place(now, settings, self.store.target))
        return documents

    def is_writable(self, address: Address) -> bool:
        return self.store.indices().get(address.index, True)

    def rehearse(self, documents: list[Document], without: Collection[Address]) -> list[Result]:
        """The verdicts that they would get if those keepers were not there."""
        return self._settle(documents, without, None)

    def judge(self, documents: list[Document], without: Collection[Address] = ()) -> list[Result]:
        documents = [document for document in documents if self.is_writable(document.address)]
        return self._note(documents, self._settle(documents, without, self.write))

    def make_keeper(self, document: Document, group: str) -> bool:
        """Whatever it matches. Returns whether that was written."""
        documents = [replace(document, group=group)]
        signatures = signatures_of([document.content], self.settings)
        settling = Settling(self.store, Recent(self.settings), [], self.write)
        return bool(self._note(documents, settling.settle(documents, signatures))[0].marks)

    def attach(self, documents: list[Document], keeper: Document) -> bool:
        """Make them the keeper's duplicates, match or not. False if a write met another's."""
        documents = [document for document in documents if self.is_writable(document.address)]
        changes = [
            Change("mark", d.address, marks=marks, version=d.stored.version if d.stored else None)
            for d, marks in zip(
                documents, merged_marks(documents, keeper, self.settings), strict=True
            )
        ]
        outcomes = self.write(changes)
        for document, change, outcome in zip(documents, changes, outcomes, strict=True):
            if not outcome.error:
                marks = marks_of(document) | (change.marks or {})
                verdict = stored_verdict(document.address.id, marks)
                self.results[document.address] = Result(verdict, document.address, marks, True)
        return not any(outcome.is_conflict for outcome in outcomes)

    def _search(self, where: Json) -> list[Stored]:
        self.show_writes()
        return self.store.fetch(all_of(where, self.select.judged), fields=[])

    def _settle(
        self, documents: list[Document], without: Collection[Address], write: Write | None
    ) -> list[Result]:
        store, settings, results = self.store, self.settings, []
        for batch in batched(documents, DEFAULT_BATCH_SIZE, lambda d: weight(d.source)):
            self.show_writes()
            signatures = signatures_of([document.content for document in batch], settings)
            found = [
                d for d in look_up(store, settings, batch, signatures) if d.address not in without
            ]
            results += Settling(store, Recent(settings), found, write).settle(batch, signatures)
        return results

    def _note(self, documents: list[Document], results: list[Result]) -> list[Result]:
        for document, result in zip(documents, results, strict=True):
            if result.is_written:
                self.results[document.address] = result
        return results


def marks_of(document: Document) -> Json:
    return document.stored.marks if document.stored else {}


def group_apart(document: Document) -> str:
    """A group for one that leaves its story, whose text may be the very one that founded it."""
    first, second = groups_apart(document)
    return second if marks_of(document).get("group") == first else first


def groups_apart(document: Document) -> tuple[str, str]:
    """Two, since it may have to leave a story that began when it left another."""
    first = digest_of(f"apart\n{document.address.id}\n{document.content.digest}")
    return first, digest_of(first)
