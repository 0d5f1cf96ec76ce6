"""Confirms that a stored document covers each duplicate that `skip` is to leave out."""

from collections.abc import Sequence
from typing import NamedTuple, cast

from es_simhash.core.documents import Address, Document, Stored
from es_simhash.core.judging import Decision
from es_simhash.core.marks import Marks
from es_simhash.core.removal import GroupMember, Present, Removal, text_to_prove
from es_simhash.core.titles import unread_title
from es_simhash.pipeline.members import duplicates_beside, present
from es_simhash.pipeline.recent import Recent
from es_simhash.stores.protocol import Store


class Skips(NamedTuple):
    covers: dict[int, Address]
    """For each position that is to be left out, the document that stays in its place."""
    deleted: set[Address]
    """Keepers that searches still show, though they are gone."""


class Skipping:
    """Serves one batch, and reads each document once however often the batch is judged."""

    def __init__(self, store: Store, recent: Recent) -> None:
        self._store, self._recent, self._settings = store, recent, recent.settings
        self._searched: set[tuple[str, str]] = set()
        self._duplicates: dict[Address, Stored] = {}
        self._present: dict[Address, Present | None] = {}

    def confirm(self, documents: Sequence[Document], decisions: Sequence[Decision]) -> Skips:
        skips, judged = Skips({}, set()), list(zip(documents, decisions, strict=True))
        if not (leaving := [(d, decision) for d, decision in judged if decision.may_skip]):
            return skips
        removal = self._stored_members(leaving)
        now = dict(self._present)
        for position, (document, decision) in enumerate(judged):
            member = GroupMember.at(document.address, decision.marks)
            text = text_to_prove(document.source, document.content, self._settings)
            says = Present(text, title=unread_title(document.source, self._settings))
            is_new = not self._present.get(document.address)
            if decision.may_skip and is_new and (address := decision.keeper):
                if not now.get(address):
                    skips.deleted.add(address)
                keeper = GroupMember(address.id, address, member.group)
                if cover := removal.cover(member, says, keeper, now.get, document.remove):
                    skips.covers[position] = cast(Address, cover.identity)
                    continue
            now[document.address] = says
            if decision.keeper:
                removal.keep(member)
        return skips

    def _stored_members(self, leaving: list[tuple[Document, Decision]]) -> Removal:
        to_prove = [(d.address, new.marks) for d, new in leaving if d.remove == "covered"]
        self._search([marks for _, marks in to_prove])
        removal = Removal(self._settings)
        for stored in self._duplicates.values():
            removal.keep(GroupMember.at(stored.address, stored.marks))
        wanted = [cast(Address, decision.keeper) for _, decision in leaving]
        # Another gateway may have stored that id a moment ago, and its text must be replaced.
        wanted += (document.address for document, _ in leaving if document.relay)
        for address, marks in to_prove:
            others = removal.may_cover(GroupMember.at(address, marks))
            wanted += (cast(Address, other.identity) for other in others)
        # A document with no index is a new one of this batch.
        unread = [at for at in dict.fromkeys(wanted) if at.index and at not in self._present]
        for address, found in zip(unread, self._store.get(unread), strict=True):
            self._present[address] = present(found, self._settings)
        return removal

    def _search(self, marks: list[Marks]) -> None:
        if marks := [one for one in marks if (one.group, one.digest) not in self._searched]:
            self._searched.update((one.group, one.digest) for one in marks)
            found = duplicates_beside(self._store, self._settings, marks)
            found = [stored for stored in found if not self._recent.has(stored.address)]
            found += self._recent.duplicates_beside(marks)
            self._duplicates.update((stored.address, stored) for stored in found)
