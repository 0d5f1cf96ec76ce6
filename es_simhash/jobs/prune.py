"""Deletes duplicates, after backing them up."""

from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, cast

from es_simhash.core.documents import Address, Change, Stored
from es_simhash.core.filters import Select, all_of, none_of
from es_simhash.core.jsontext import Json
from es_simhash.core.removal import GroupMember, Present, Removal, require_remove
from es_simhash.core.settings import Settings
from es_simhash.core.verdicts import Remove
from es_simhash.errors import StoreError
from es_simhash.jobs.backup import Backup, new_backup
from es_simhash.jobs.keeping import keepers_of
from es_simhash.jobs.rereading import in_batches, reread
from es_simhash.jobs.scanning import OnProgress, pages, repeat_or_fail, write_all
from es_simhash.pipeline.documents import is_as_judged
from es_simhash.pipeline.members import duplicates_beside, present
from es_simhash.pipeline.pipeline import Pipeline
from es_simhash.stores.protocol import AS_WRITTEN


@dataclass
class PruneSummary:
    """What became of the duplicates. All but the `deleted` are still there."""

    dry_run: bool
    deleted: int = 0
    """In a dry run, how many would be."""
    near_copies: int = 0
    """They say something that no document that stays says. `remove="all"` deletes them too."""
    edited: int = 0
    """Edited since their verdict. `repair` judges them anew."""
    orphans: int = 0
    """Their keeper is gone or has changed. `repair` judges them anew."""
    put_back: int = 0
    """Deleted, and then put back because what covered them went or changed in that moment."""
    parents: int = 0
    """Parents in a `join` field, whose children would be left without one."""
    overridden: int = 0
    """An editor has promoted them, or set them apart from another document."""


def prune(
    pipeline: Pipeline,
    settings: Settings,
    query: Json | None,
    backup: Path | None,
    remove: Remove,
    on_progress: OnProgress | None,
) -> PruneSummary:
    """Without a backup file, a dry run."""
    require_remove(remove)
    store = pipeline.store
    where = all_of(Select(store.target, settings).duplicates, query)
    store.require_updatable(where)
    with new_backup(backup, store.target) if backup else nullcontext() as file:
        pruning = _Pruning(pipeline, settings, query, file, remove)
        repeat_or_fail(lambda: pruning.one_pass(where, on_progress))
    store.refresh()
    return pruning.summary


class _Covered(NamedTuple):
    duplicate: Stored
    cover: Address
    was: Present | None
    """What the cover said when it was read."""


class _Pruning:
    def __init__(
        self,
        pipeline: Pipeline,
        settings: Settings,
        query: Json | None,
        backup: Backup | None,
        remove: Remove,
    ) -> None:
        self._pipeline, self._store = pipeline, pipeline.store
        self._settings, self._query, self._backup, self._remove = settings, query, backup, remove
        self._overrides = self._store.overrides()
        self.summary = PruneSummary(dry_run=backup is None)
        self._backed_up: set[Address] = set()
        """Backed up, but perhaps still there. A backup holds one version of each document."""
        self._put_back: set[Address] = set()

    def one_pass(self, where: Json, on_progress: OnProgress | None) -> bool:
        """A pass that lost its place is repeated, and meets again all that was not deleted."""
        deleted = self.summary.deleted if self._backup else 0
        self.summary = PruneSummary(self.summary.dry_run, deleted, put_back=self.summary.put_back)
        self._removal = Removal(self._settings)
        self._store.refresh()
        for scanned in pages(self._store, where, [], [AS_WRITTEN], on_progress):
            page = [stored for stored in scanned if stored.address not in self._put_back]
            with self._pipeline.turn():
                self._note_those_outside_the_query(page)
                found = zip(page, keepers_of(self._store, self._settings, page), strict=True)
                keepers = {duplicate.address: keeper for duplicate, keeper in found if keeper}
                for batch in in_batches(self._unedited(page)):
                    covered = list(self._covered(batch, keepers))
                    if self._backup and covered:
                        self._backup.add([one.duplicate for one in covered])
                        self._delete(covered)
                    else:
                        self.summary.deleted += len(covered)
        return True

    def _note_those_outside_the_query(self, page: list[Stored]) -> None:
        if self._query and self._remove == "covered":
            marks, outside = [stored.marks for stored in page], none_of(self._query)
            for stored in duplicates_beside(self._store, self._settings, marks, outside):
                self._removal.keep(_member(stored))

    def _unedited(self, page: list[Stored]) -> Iterator[Stored]:
        """Counts the others. The scan may be minutes old, so every document is read afresh."""
        for scanned, now in zip(page, reread(self._store, [d.address for d in page]), strict=True):
            if now is None:
                continue
            is_edited = now.marks != scanned.marks or now.address in self._backed_up
            if is_edited or not is_as_judged(now, self._settings):
                self.summary.edited += 1
            else:
                yield now

    def _covered(self, batch: list[Stored], keepers: dict[Address, Stored]) -> Iterator[_Covered]:
        """Counts the others."""
        summary, removal = self.summary, self._removal
        its_keepers = {keepers[d.address].address for d in batch if d.address in keepers}
        others = {other.identity for d in batch for other in removal.may_cover(_member(d))}
        now, groups = {}, {}
        for read in filter(None, reread(self._store, cast(list[Address], [*its_keepers, *others]))):
            now[read.address] = present(read, self._settings)
            if is_as_judged(read, self._settings) and not read.marks.is_duplicate:
                groups[read.address] = read.marks.group
        for stored in batch:
            duplicate, keeper = _member(stored), keepers.get(stored.address)
            own = cast(Present, present(stored, self._settings))
            if keeper is None or groups.get(keeper.address) != duplicate.group:
                summary.orphans += 1
            elif self._overrides.sets_apart(duplicate.id):
                summary.overridden += 1
            elif self._store.parents([stored]):
                summary.parents += 1
            elif cover := removal.cover(duplicate, own, _member(keeper), now.get, self._remove):
                address = cast(Address, cover.identity)
                yield _Covered(stored, address, now[address])
                continue
            else:
                summary.near_copies += 1
            removal.keep(duplicate)
            now[stored.address] = own

    def _delete(self, batch: list[_Covered]) -> None:
        """No server locks a cover. But of two prunes that take each other's covers, the one that
        deletes last sees so afterwards."""
        deletions = [Change("delete", d.address, version=d.version) for d, _, _ in batch]
        try:
            deleted = write_all(self._store, deletions).applied
            put_back = self._put_back_uncovered(batch)
        except BaseException:  # Ctrl-C too: any of them may be gone
            self._put_back_uncovered_or_say_how(batch)
            raise
        if deleted < len(batch):
            self._backed_up.update(one.duplicate.address for one in batch)
        self.summary.deleted += max(0, deleted - put_back)
        self.summary.put_back += put_back
        self.summary.edited += len(batch) - deleted

    def _put_back_uncovered(self, batch: list[_Covered]) -> int:
        before = {one.cover: one.was for one in batch}
        now = (present(stored, self._settings) for stored in reread(self._store, list(before)))
        lost = {cover for cover, says in zip(before, now, strict=True) if says != before[cover]}
        uncovered = [one.duplicate for one in batch if one.cover in lost]
        if not uncovered:
            return 0
        self._store.refresh()  # or a data stream would still find their ids in use
        self._put_back.update(stored.address for stored in uncovered)
        changes = [Change("create", d.address, d.source, d.marks) for d in uncovered]
        return write_all(self._store, changes).applied

    def _put_back_uncovered_or_say_how(self, batch: list[_Covered]) -> None:
        try:
            self._put_back_uncovered(batch)
        except StoreError as error:
            raise StoreError(
                f"{error}. The last duplicates may have been deleted without a second look at "
                "what covers them; if anything else was deleting documents, `restore` the backup",
                error.status,
            ) from None


def _member(stored: Stored) -> GroupMember:
    return GroupMember.at(stored.address, stored.marks)
